"""Chooses the vocabulary, its vectors and its IDFs from training text."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.errors import InputError
from kmatch.text.tokenizer import Tokenizer
from kmatch.text.vectors import is_model_folder, is_on_hub, read_vectors
from kmatch.text.word_tokenizer import WordTokenizer, normalize

_HASHED_WIDTH = 64
# About GloVe's spread, which the layers' starting weights suit.
_SPREAD = 0.5
_POOR_COVERAGE = 0.5
_UNSEEN_WEIGHT = 0.01
_CHUNK_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Vocabulary:
    """A tokenizer, its table of vectors, and an IDF for each of its ids."""

    tokenizer: Tokenizer
    vectors: np.ndarray
    idf: np.ndarray

    def narrowed(self, width: int) -> "Vocabulary":
        """With each vector's first `width` principal components, at the vectors' own spread.

        Words count by the log of how many training texts have them.
        """
        if width == self.vectors.shape[1]:
            return self
        narrow = principal_components(self.vectors, width, 1 - self.idf + _UNSEEN_WEIGHT)
        return replace(self, vectors=narrow * (self.vectors.std() / narrow.std()))


def principal_components(
    vectors: np.ndarray, width: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each vector, centred, along the `width` axes in which the vectors vary most."""
    if width > (own := vectors.shape[1]):
        raise InputError(f"vector_width is {width}, but the vectors have only {own} numbers.")
    centred = vectors - np.average(vectors, axis=0, weights=weights)
    weighted = centred.T if weights is None else centred.T * weights
    axes = np.linalg.eigh(weighted @ centred)[1][:, : -width - 1 : -1]
    # An axis's sign is arbitrary, and would differ between builds of LAPACK.
    return centred @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(width)]))


def build_vocabulary(
    texts: Sequence[str],
    vectors: str | os.PathLike[str] | None,
    max_words: int,
    filter_symbols: bool,
) -> Vocabulary:
    """Takes the words of `texts`, then the vectors' most frequent others, up to `max_words`."""
    if vectors is not None and (is_on_hub(vectors) or is_model_folder(vectors)):
        return _from_hub(texts, str(vectors))
    tokens: Counter[bytes] = Counter()
    documents: Counter[bytes] = Counter()
    for chunk in in_chunks(texts):
        for text in normalize(chunk, filter_symbols).numpy():
            words_of_text = text.split()
            tokens.update(words_of_text)
            documents.update(set(words_of_text))
    ranked = sorted(tokens, key=lambda word: (-documents[word], word))[:max_words]
    words = [word.decode() for word in ranked]
    known: dict[str, np.ndarray] = {}
    width, spread = _HASHED_WIDTH, _SPREAD
    if vectors is not None:
        found = read_vectors(vectors, set(words), max_words - len(words))
        known = dict(zip(found.words, found.table, strict=True))
        width = found.table.shape[1]
        spread = (float(found.table.std()) if known else 0.0) or _SPREAD
        _report_coverage(vectors, tokens, [word for word in ranked if word.decode() in known])
    tokenizer = WordTokenizer(list(dict.fromkeys([*words, *known])), filter_symbols=filter_symbols)
    table = np.zeros((tokenizer.size, width), np.float32)
    buckets = (f"<bucket {number}>" for number in range(tokenizer.buckets))
    for row, word in enumerate([*tokenizer.vocabulary, *buckets], start=1):
        table[row] = known[word] if word in known else spread * _hashed_vector(word, width)
    frequencies = np.zeros(tokenizer.size)
    frequencies[1 : len(ranked) + 1] = [documents[word] for word in ranked]
    return Vocabulary(tokenizer, table, idf(frequencies, len(texts)))


def in_chunks(texts: Sequence[str]) -> Iterator[tf.Tensor]:
    """Yields string tensors of bounded size."""
    start = characters = 0
    for end, text in enumerate(texts, start=1):
        characters += len(text) + 16
        if characters >= _CHUNK_CHARACTERS or end == len(texts):
            yield tf.constant([text.encode(errors="replace") for text in texts[start:end]])
            start, characters = end, 0


def _from_hub(texts: Sequence[str], preset: str) -> Vocabulary:
    from kmatch.hub.subwords import read_subwords

    tokenizer, table = read_subwords(preset)
    frequencies = np.zeros(tokenizer.size)
    unknown = total = 0
    for chunk in in_chunks(texts):
        keys = tokenizer.encode(chunk)
        cells = np.unique(keys.value_rowids().numpy() * tokenizer.size + keys.values.numpy())
        frequencies += np.bincount(cells % tokenizer.size, minlength=tokenizer.size)
        unknown += int(np.sum(tokenizer.is_unknown(keys.values)))
        total += len(keys.values)
    tell_coverage(preset, 1 - unknown / max(total, 1))
    table = table - table.mean(axis=0)
    return Vocabulary(tokenizer, table * (_SPREAD / table.std()), idf(frequencies, len(texts)))


def _hashed_vector(word: str, width: int) -> np.ndarray:
    """A vector of unit spread that depends on the word alone."""
    digest = hashlib.shake_128(word.encode()).digest(width)
    return (np.frombuffer(digest, np.uint8) - 127.5) / 73.9


def idf(frequencies: np.ndarray, documents: int) -> np.ndarray:
    """From 0, for a word in every one of `documents`, to 1 for a word in none."""
    return (np.log((documents + 2) / (frequencies + 1)) / np.log(documents + 2)).astype(np.float32)


def _report_coverage(source: object, tokens: Counter[bytes], covered: list[bytes]) -> None:
    share = sum(tokens[word] for word in covered) / max(tokens.total(), 1)
    tell_coverage(source, share, f" and {len(covered):,} of its {len(tokens):,} words")


def tell_coverage(source: object, share: float, detail: str = "") -> None:
    """Says how much of the text some vectors cover, and warns if it is little."""
    console.note(f"Vectors cover {share:.1%} of the training text's tokens{detail}.")
    if share < _POOR_COVERAGE:
        console.warn(f"{source} covers only {share:.1%} of the text. Is it for another language?")
