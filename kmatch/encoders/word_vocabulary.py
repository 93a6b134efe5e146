"""Chooses an exact-matching model's words, vectors and IDFs from training text."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kmatch.hub.subwords import read_subwords
from kmatch.text.vectors import is_model_folder, is_on_hub, read_vectors
from kmatch.tokenizers.vocabulary import Vocabulary, idf, in_chunks, tell_coverage
from kmatch.tokenizers.word_tokenizer import WordTokenizer, normalize

_HASHED_WIDTH = 64
# About GloVe's spread, which the layers' starting weights suit.
_SPREAD = 0.5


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
    tell_coverage(preset, 1 - unknown / max(total, 1))
    table = table - table.mean(axis=0)
    return Vocabulary(tokenizer, table * (_SPREAD / table.std()), idf(frequencies, len(texts)))


def _hashed_vector(word: str, width: int) -> np.ndarray:
    """A vector of unit spread that depends on the word alone."""
    digest = hashlib.shake_128(word.encode()).digest(width)
    return (np.frombuffer(digest, np.uint8) - 127.5) / 73.9


def _report_coverage(source: object, tokens: Counter[bytes], covered: list[bytes]) -> None:
    share = sum(tokens[word] for word in covered) / max(tokens.total(), 1)
    tell_coverage(source, share, f" and {len(covered):,} of its {len(tokens):,} words")
