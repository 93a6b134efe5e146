"""Any word, known or not, as its letters and its subwords, on core TensorFlow ops."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from kmatch.text.pieces import CONTINUES
from kmatch.text.rules import LONGEST_WORD, TextRules
from kmatch.tokenizers.splitter import Splitter, code_points
from kmatch.tokenizers.tokenizer import Tokenizer, lookup_table


@keras.saving.register_keras_serializable(package="kmatch")
class SoftMatchTokenizer(Tokenizer):
    """Splits text by `rules`. A token's key is the word itself.

    Args:
        rules: How text becomes words.
        vocabulary: The words that have an id of their own, after those of padding and `buckets`.
        pieces: What has a pretrained vector, in the order of the table's rows from 1.
        subwords: Whether a word may be made of several pieces, with `##` before all but the first.
        buckets: How many ids, from 1, the other words share by a hash.

    Attributes:
        source: Where the pieces were read from, in a tokenizer that was made and not loaded.
    """

    source: str | None = None
    key_dtype = tf.string

    def __init__(
        self,
        rules: TextRules,
        vocabulary: Sequence[str],
        pieces: Sequence[str] = (),
        subwords: bool = False,
        buckets: int = 1,
    ) -> None:
        self.rules, self.subwords, self.buckets = rules, subwords, buckets
        self.vocabulary, self.pieces = list(vocabulary), list(pieces)
        self.size = 1 + buckets + len(self.vocabulary)
        self.has_vocabulary = bool(self.vocabulary or self.pieces)
        self.holds_training_words = not set(self.vocabulary) <= set(self.pieces)
        self.tables = (_numbered(self.vocabulary, 1 + buckets, -1), _numbered(self.pieces, 1, 0))
        self.splitter = Splitter(rules)
        self._longest_piece = max(map(len, self.pieces), default=1)

    def split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.splitter(texts)

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.splitter(texts)

    def ids(self, keys: tf.Tensor) -> tf.Tensor:
        listed = self.tables[0].lookup(keys)
        bucket = tf.cast(tf.strings.to_hash_bucket_fast(keys, self.buckets), tf.int32)
        return tf.where(listed >= 0, listed, 1 + bucket)

    def is_unknown(self, keys: tf.Tensor) -> tf.Tensor:
        return (self.tables[0].lookup(keys) < 0) & (self.tables[1].lookup(keys) == 0)

    def letters(self, words: tf.Tensor) -> tf.Tensor:
        """`[words, letters]`: each word's code points, then zeros. It is at least 1 wide."""
        splits, codes = code_points(words)
        places = splits[:-1, None] + tf.range(
            tf.maximum(tf.reduce_max(splits[1:] - splits[:-1]), 1)
        )
        return tf.gather(
            tf.pad(codes, [[1, 0]]), tf.where(places < splits[1:, None], places + 1, 0)
        )

    def piece_rows(self, words: tf.Tensor) -> tf.Tensor:
        """`[words, pieces]`: the rows of each word's pieces, among zeros.

        A word is cut from the left into the longest pieces there are, as by WordPiece. A character
        that starts no piece is passed over.
        """
        whole = self.tables[1].lookup(words)
        if not self.subwords:
            return whole[:, None]
        lengths = tf.range(1, min(self._longest_piece, LONGEST_WORD) + 1)[None]

        def cut(*state: tf.Tensor) -> tuple[tf.Tensor, ...]:
            found, owners, rests, mark = state
            left = tf.strings.length(rests, unit="UTF8_CHAR")
            tried = lengths[:, : tf.reduce_max(left)]
            starts = tf.strings.substr(rests[:, None], 0 * tried, tried, unit="UTF8_CHAR")
            marked = tf.strings.join([mark, starts])
            rows = self.tables[1].lookup(marked)
            longest = tf.argmax(tf.sign(rows) * tried, axis=1, output_type=tf.int32)
            column = tf.scatter_nd(owners, tf.gather(rows, longest, batch_dims=1), tf.shape(whole))
            unfinished = tf.where(longest + 1 < left)[:, 0]
            rests, taken = tf.gather(rests, unfinished), tf.gather(longest, unfinished) + 1
            return (
                tf.concat([found, column[:, None]], 1),
                tf.gather(owners, unfinished),
                tf.strings.substr(rests, taken, 0 * taken + LONGEST_WORD, unit="UTF8_CHAR"),
                tf.constant(CONTINUES),
            )

        others = tf.where((whole == 0) & (words != ""))
        return tf.while_loop(
            lambda _, owners, *__: tf.size(owners) > 0,
            cut,
            (whole[:, None], tf.cast(others, tf.int32), tf.gather(words, others[:, 0]), ""),
            shape_invariants=tuple(map(tf.TensorShape, ([None, None], [None, 1], [None], []))),
        )[0]

    def get_config(self) -> dict[str, Any]:
        # Keras walks a list item by item, which would be most of the time that saving takes.
        return {
            "rules": dataclasses.asdict(self.rules),
            "vocabulary": " ".join(self.vocabulary),
            "pieces": " ".join(self.pieces),
            "subwords": self.subwords,
            "buckets": self.buckets,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        rules = TextRules(**keras.saving.deserialize_keras_object(config["rules"]))
        vocabulary: list[str] = config["vocabulary"].split(" ") if config["vocabulary"] else []
        pieces: list[str] = config["pieces"].split(" ") if config["pieces"] else []
        return cls(rules, vocabulary, pieces, config["subwords"], config.get("buckets", 1))


def _numbered(words: list[str], first: int, other: int) -> tf.lookup.StaticHashTable:
    """Numbers `words` from `first`. The empty string, which is padding, gets 0."""
    numbers = {word: number for number, word in enumerate(words, first)}
    return lookup_table({"": 0, **numbers}, tf.int32, other)
