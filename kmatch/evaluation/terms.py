"""Counts the terms of pairs of texts: words, or character n-grams."""

import collections
import dataclasses
import itertools
import re
import unicodedata
import zlib
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy import sparse

from kmatch.text.words import WORD

# Terms are hashed, so that a name seen only at test time still matches itself.
_WORD_BUCKETS = 2**21
_NGRAM_BITS = 20
_STEM_LETTERS = 4
# Enough for a record or a paragraph. Beyond that, all texts share most of their n-grams.
NGRAM_CHARACTERS = 500
_HASH_FACTOR = np.uint32(0x9E3779B1)
_INSIDE_CODES = re.compile(r"[-/.']")

TermCounter = Callable[[Sequence[str]], list[sparse.csr_array]]


@dataclasses.dataclass(frozen=True)
class PairTerms:
    """The terms of some pairs, with each distinct text counted once.

    Attributes:
        bags: For each kind of term, `[distinct texts, buckets]` counts.
        rows1: Each pair's `text1`, as a row of the bags.
        rows2: Likewise its `text2`.
    """

    bags: list[sparse.csr_array]
    rows1: np.ndarray
    rows2: np.ndarray

    @classmethod
    def count(cls, texts1: Sequence[str], texts2: Sequence[str], counter: TermCounter) -> Self:
        """Counts with `count_words` or `count_ngrams`."""
        distinct = {text: row for row, text in enumerate(dict.fromkeys([*texts1, *texts2]))}
        rows = (np.array([distinct[text] for text in side]) for side in (texts1, texts2))
        return cls(counter(list(distinct)), *rows)


def count_words(texts: Sequence[str]) -> list[sparse.csr_array]:
    """Counts of each text's words, of their first letters, and of neighbouring words."""
    vocabulary: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    ids = [
        np.fromiter(map(vocabulary.__getitem__, WORD.findall(text.casefold())), np.int32)
        for text in texts
    ]
    rows = np.repeat(np.arange(len(ids), dtype=np.int32), [len(row) for row in ids])
    flat = np.concatenate(ids)
    words, stems = (
        np.array([zlib.crc32(word[:end].encode()) for word in vocabulary], np.int64)[flat]
        for end in (None, _STEM_LETTERS)
    )
    inside = rows[1:] == rows[:-1]
    bigrams = (words[:-1] * 1_000_003 + words[1:])[inside]
    return [
        _bag(at, terms % _WORD_BUCKETS, (len(texts), _WORD_BUCKETS))
        for at, terms in ((rows, words), (rows, stems), (rows[1:][inside], bigrams))
    ]


def count_ngrams(texts: Sequence[str]) -> list[sparse.csr_array]:
    """Counts of each text's character trigrams, and of its 3-, 5- and 7-grams with a digit.

    scikit-learn's vectorizers make a Python string of each n-gram, which is many times slower.
    """
    spelled = [_spelling(text) for text in texts]
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in spelled])
    codes = np.frombuffer("".join(spelled).encode("utf-32-le", "replace"), np.uint32)
    is_digit = (codes >= ord("0")) & (codes <= ord("9"))

    def bag(size: int, needs_digit: bool) -> sparse.csr_array:
        starts = max(len(codes) - size + 1, 0)
        hashes, wanted = np.zeros(starts, np.uint32), np.full(starts, not needs_digit)
        for offset in range(size):
            hashes = (hashes ^ (hashes >> 15) ^ codes[offset:][:starts]) * _HASH_FACTOR
            wanted |= is_digit[offset:][:starts]
        wanted &= rows[:starts] == rows[size - 1 :]
        buckets = hashes[wanted] >> (32 - _NGRAM_BITS)
        return _bag(rows[:starts][wanted], buckets, (len(texts), 2**_NGRAM_BITS))

    # Model numbers, sizes and versions tell records apart, and other text would drown them.
    return [bag(3, False), *(bag(size, True) for size in (3, 5, 7))]


def _spelling(text: str) -> str:
    """The start of the text, such that `KX-TG6700B` and `kxtg6700b` are the same."""
    folded = unicodedata.normalize("NFKC", text[:NGRAM_CHARACTERS]).casefold()
    return f" {' '.join(_INSIDE_CODES.sub('', folded[:NGRAM_CHARACTERS]).split())} "


def _bag(rows: np.ndarray, buckets: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Counts, given each term's row and bucket."""
    # One sort of plain integers is several times as fast as SciPy's summing of duplicates.
    cells, counts = np.unique(rows.astype(np.int64) * shape[1] + buckets, return_counts=True)
    starts = np.searchsorted(cells, np.arange(shape[0] + 1) * shape[1]).astype(np.int32)
    columns = (cells % shape[1]).astype(np.int32)
    return sparse.csr_array((counts.astype(np.float32), columns, starts), shape)
