"""Chooses a soft-matching model's pieces, vectors and IDFs from training text."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.hub import pretrained
from kmatch.text.rarity import WordCounts
from kmatch.text.rules import TextRules
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer
from kmatch.tokenizers.splitter import Splitter
from kmatch.tokenizers.vocabulary import Vocabulary, count_words, tell_coverage

_LEAST_COVERAGE = 0.05


def build_soft_vocabulary(
    texts: Sequence[str],
    vectors: str | os.PathLike[str] | None,
    max_words: int,
    filter_symbols: bool | None,
    width: int | None,
) -> Vocabulary:
    """The arguments are those of `WordEncoder.from_pairs`. `vectors` has a row for each piece."""
    source, rules, pieces = pretrained.subwords_for(texts, vectors, filter_symbols, width)
    tokens, counts = count_words(texts, Splitter(rules))
    if vectors is not None and pretrained.is_file(vectors):
        common = counts.common(max_words)
        pieces = pretrained.read_pieces(vectors, rules, width, set(common), max_words - len(common))
    if pieces is not None:
        tokenizer, idfs = tokenizer_for(counts, rules, pieces.names, pieces.subwords, max_words)
        tokenizer.source = str(source)
        share = _coverage(tokenizer, tokens)
        if share >= _LEAST_COVERAGE:
            tell_coverage(source, share)
            return Vocabulary(tokenizer, np.pad(pieces.vectors, [(1, 0), (0, 0)]), idfs)
        console.warn(
            f"{source} covers only {share:.1%} of the text, so it is left out, and training goes "
            "on with spelling alone. --vectors takes vectors for this language."
        )
    tokenizer, idfs = tokenizer_for(counts, rules, [], False, max_words)
    padding = np.zeros((1, width or pretrained.DEFAULT_WIDTH), np.float16)
    return Vocabulary(tokenizer, padding, idfs)


def tokenizer_for(
    counts: WordCounts,
    rules: TextRules,
    pieces: Sequence[str],
    subwords: bool,
    max_words: int = 100_000,
) -> tuple[SoftMatchTokenizer, np.ndarray]:
    """A tokenizer that lists the common words among `pieces`, and an IDF for each of its ids."""
    is_pretrained = set(pieces).__contains__
    vocabulary = list(filter(is_pretrained, counts.common(max_words)))
    listed = set(vocabulary)
    buckets = counts.buckets(listed, max_words)
    tokenizer = SoftMatchTokenizer(rules, vocabulary, pieces, subwords, buckets)
    words = counts.counted(listed)
    ids = tokenizer.ids(tf.constant(words, tf.string)).numpy()
    return tokenizer, counts.idf_by_id(words, ids, tokenizer.size)


def _coverage(tokenizer: SoftMatchTokenizer, tokens: Counter[str]) -> float:
    """The share of the tokens with a letter that have a vector.

    A word that falls apart into single letters has none to speak of, and any language has numbers.
    """
    words = [word for word, _ in tokens.most_common(20_000) if any(map(str.isalpha, word))]
    if not words:
        return 0.0
    rows = tokenizer.piece_rows(tf.constant(words)).numpy()
    counts, lengths = np.count_nonzero(rows, axis=1), np.array([len(word) for word in words])
    covered = (counts > 0) & (counts <= np.maximum(lengths * 0.6, 1)) & (rows[:, :2].any(axis=1))
    return float(np.average(covered, weights=[tokens[word] for word in words]))
