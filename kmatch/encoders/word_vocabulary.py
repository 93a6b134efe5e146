"""Chooses an exact-matching model's words, vectors and IDFs from training text."""

import hashlib
import os
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from kmatch.hub.subwords import read_subwords
from kmatch.text.rarity import COMMON_TEXTS, idf
from kmatch.text.vectors import WordVectors, is_model_folder, is_on_hub, read_vectors
from kmatch.tokenizers.vocabulary import Vocabulary, count_words, in_chunks, tell_coverage
from kmatch.tokenizers.word_tokenizer import WordTokenizer

_HASHED_WIDTH = 64
# About GloVe's spread, which the layers' starting weights suit.
_SPREAD = 0.5


def build_vocabulary(
    texts: Sequence[str],
    vectors: str | os.PathLike[str] | None,
    max_words: int,
    filter_symbols: bool,
) -> Vocabulary:
    """Lists a file's first words, and any later ones that are common in `texts`."""
    if vectors is not None and (is_on_hub(vectors) or is_model_folder(vectors)):
        return _from_hub(texts, str(vectors))
    tokens, counts = count_words(texts, WordTokenizer([], 1, filter_symbols).split)
    found = WordVectors([], np.zeros((0, _HASHED_WIDTH), np.float32))
    if vectors is not None:
        common = counts.common(max_words)
        found = read_vectors(vectors, set(common), max_words - len(common))
        tell_coverage(vectors, sum(tokens[word] for word in found.words) / max(tokens.total(), 1))
    listed = set(found.words)
    buckets = counts.buckets(listed, max_words)
    tokenizer = WordTokenizer(found.words, buckets, filter_symbols, holds_training_words=False)

    width = found.table.shape[1]
    spread = (float(found.table.std()) if listed else 0.0) or _SPREAD
    hashed = [spread * _bucket_vector(number, width) for number in range(buckets)]
    table = np.concatenate([np.zeros((1, width)), found.table, hashed], dtype=np.float32)

    words = counts.counted(listed)
    ids = tokenizer.ids(tokenizer.keys(tf.constant(words, tf.string))).numpy()
    return Vocabulary(tokenizer, table, counts.idf_by_id(words, ids, tokenizer.size))


def _from_hub(texts: Sequence[str], preset: str) -> Vocabulary:
    tokenizer, table = read_subwords(preset)
    frequencies = np.zeros(tokenizer.size)
    unknown = total = 0
    for chunk in in_chunks(texts):
        keys = tokenizer.encode(chunk)
        cells = np.unique(keys.value_rowids().numpy() * tokenizer.size + keys.values.numpy())
        frequencies += np.bincount(cells % tokenizer.size, minlength=tokenizer.size)
        unknown += int(np.sum(tokenizer.is_unknown(keys.values)))
        total += len(keys.values)
    frequencies[frequencies < COMMON_TEXTS] = 0
    tell_coverage(preset, 1 - unknown / max(total, 1))
    table = table - table.mean(axis=0)
    return Vocabulary(tokenizer, table * (_SPREAD / table.std()), idf(frequencies, len(texts)))


def _bucket_vector(number: int, width: int) -> np.ndarray:
    """A vector of unit spread that depends on no seed."""
    digest = hashlib.shake_128(f"<bucket {number}>".encode()).digest(width)
    return (np.frombuffer(digest, np.uint8) - 127.5) / 73.9
