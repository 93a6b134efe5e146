"""Whole words, on core TensorFlow ops."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from kmatch.tokenizers.tokenizer import Tokenizer, lookup_table, split_at_spaces

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# Joiners, soft hyphens, direction marks and variation selectors do not end a word.
INVISIBLE = r"[\x{AD}\x{200C}-\x{200F}\x{2060}\x{20E3}\x{FE00}-\x{FE0F}\x{FEFF}]"
SYMBOL = r"[^\p{L}\p{M}\p{N} ]"
BLANK = r"[\p{Z}\p{Cc}\p{Cf}]"
# A stem is a word's first five letters, less any common ending. Crude, but it suits many languages.
STEMS = r"^(\p{L}{3,}?)(?:ing|ed|es|e|s)$", r"^([\p{L}\p{M}]{5})[\p{L}\p{M}]+$"

# A key holds the word's index (or, past the vocabulary, its hash) and above that its stem's hash.
WORD_KEYS = 2**36
STEM_KEYS = 2**26


def without_controls(texts: tf.Tensor) -> tf.Tensor:
    """Puts a space for each control character, and for what is not UTF-8."""
    return tf.strings.unicode_transcode(
        texts, "UTF-8", "UTF-8", replacement_char=ord(" "), replace_control_characters=True
    )


def normalize(texts: tf.Tensor, filter_symbols: bool = True) -> tf.Tensor:
    """Lower-cases texts and leaves spaces between their tokens."""
    texts = without_controls(texts)  # First, since `lower` stops at NUL.
    texts = tf.strings.regex_replace(tf.strings.lower(texts, "utf-8"), INVISIBLE, "")
    if filter_symbols:
        texts = tf.strings.regex_replace(texts, SYMBOL, " ")
    else:
        texts = tf.strings.regex_replace(texts, BLANK, " ")
        texts = tf.strings.regex_replace(texts, SYMBOL, r" \0 ")
    return tf.strings.regex_replace(texts, UNSPACED + r"\p{M}*", r" \0 ")


@keras.saving.register_keras_serializable(package="kmatch")
class WordTokenizer(Tokenizer):
    """Splits text into lower-case words, and scripts written without spaces into characters.

    Args:
        vocabulary: The known words. Id 0 is padding, and the words follow in order.
        buckets: How many ids the other words share, by a hash that is the same everywhere.
        filter_symbols: Whether to drop punctuation, symbols and emoji, or make tokens of them.
        holds_training_words: Whether `vocabulary` was taken from the training text.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        buckets: int = 4096,
        filter_symbols: bool = True,
        holds_training_words: bool = True,
    ) -> None:
        self.vocabulary = list(vocabulary)
        self.buckets = buckets
        self.filter_symbols = filter_symbols
        self.has_vocabulary = bool(self.vocabulary)
        self.holds_training_words = holds_training_words
        self._first_bucket = len(self.vocabulary) + 1
        self.size = self._first_bucket + buckets
        ids = {word: number for number, word in enumerate(["", *self.vocabulary])}
        self.tables = (lookup_table(ids, tf.int64, -1),)

    def split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return split_at_spaces(normalize(texts, self.filter_symbols))

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        tokens = self.split(texts)
        words, index = tf.unique(tokens.values)
        return tokens.with_values(tf.gather(self.keys(words), index))

    def keys(self, words: tf.Tensor) -> tf.Tensor:
        known = self.tables[0].lookup(words)
        hashed = tf.strings.to_hash_bucket_fast(words, WORD_KEYS - self._first_bucket)
        keys = tf.where(known >= 0, known, hashed + self._first_bucket)
        return keys + tf.strings.to_hash_bucket_fast(_stem(words), STEM_KEYS) * WORD_KEYS

    def ids(self, keys: tf.Tensor) -> tf.Tensor:
        words = keys % WORD_KEYS
        bucket = self._first_bucket + (words - self._first_bucket) % self.buckets
        return tf.cast(tf.minimum(words, bucket), tf.int32)

    def stems(self, keys: tf.Tensor) -> tf.Tensor:
        return keys // WORD_KEYS

    def is_unknown(self, keys: tf.Tensor) -> tf.Tensor:
        return keys % WORD_KEYS >= self._first_bucket

    def get_config(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary,
            "buckets": self.buckets,
            "filter_symbols": self.filter_symbols,
            "holds_training_words": self.holds_training_words,
        }


def _stem(words: tf.Tensor) -> tf.Tensor:
    for pattern in STEMS:
        words = tf.strings.regex_replace(words, pattern, r"\1")
    return words
