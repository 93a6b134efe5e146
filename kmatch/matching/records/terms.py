"""Texts as sparse sets of terms, and how much two of them share."""

import dataclasses
import functools
import itertools
import zlib
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy import sparse

from kmatch.matching.records import parallel

BUCKETS = 1 << 22

_TERMS_AT_ONCE = 2_000_000
# So many bytes stay in a core's cache.
_MARKS = 1 << 20


def trigrams(texts: Sequence[str] | np.ndarray) -> sparse.csr_array:
    """`[texts, BUCKETS]`: each text's runs of three characters, its two ends included."""
    padded = [f" {text} " if text else "" for text in texts]
    points = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in padded])
    hashes = points[:-2] * np.uint32(0x9E3779B1) + points[1:-1]
    hashes = (hashes * np.uint32(0x85EBCA6B) + points[2:]) * np.uint32(0xC2B2AE35) >> 10
    is_whole = owners[:-2] == owners[2:]
    return _from_places(owners[:-2][is_whole], hashes[is_whole], len(texts))


def tokens(lists: Iterable[Sequence[str]]) -> sparse.csr_array:
    """`[lists, BUCKETS]`: each list's tokens. No token holds a line break."""
    found: list[str] = []
    lengths = []
    for each in lists:
        found += each
        lengths.append(len(each))
    encoded = "\n".join(found).encode(errors="replace").split(b"\n")
    hashes = np.fromiter(map(zlib.crc32, encoded), np.int64, len(found)) % BUCKETS
    return _from_places(np.repeat(np.arange(len(lengths)), lengths), hashes, len(lengths))


def tokens_of(split: Callable[[str], Sequence[str]], texts: np.ndarray) -> sparse.csr_array:
    """The `tokens` that `split` finds in each text."""
    return parallel.map_rows(functools.partial(_tokens_of, split), texts, holds_lock=True)


def _tokens_of(split: Callable[[str], Sequence[str]], texts: np.ndarray) -> sparse.csr_array:
    return tokens(map(split, texts))


def _looked_up(table: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """`table[terms]`, on every core of this machine."""
    found = np.empty(len(terms), table.dtype)
    parallel.map_here(
        lambda part: table.take(terms[part], out=found[part], mode="clip"),
        parallel.slices(len(terms), _TERMS_AT_ONCE),
    )
    return found


def counts_of(terms: np.ndarray, buckets: int) -> np.ndarray:
    """As `np.bincount`, which would first copy the terms at twice their size."""
    counts = np.zeros(buckets, np.int32)
    np.add.at(counts, terms, np.int32(1))
    return counts


def _numbered(terms: np.ndarray, buckets: int) -> tuple[np.ndarray, np.ndarray]:
    """Each term's place among the distinct ones, and how often each of those occurs."""
    if buckets <= 8 * len(terms):
        counts = counts_of(terms, buckets)
        return _looked_up(np.cumsum(counts > 0, dtype=np.int32) - 1, terms), counts[counts > 0]
    _, places, counts = np.unique(terms, return_inverse=True, return_counts=True)
    return places.astype(np.int32), counts


@dataclasses.dataclass(frozen=True)
class Overlap:
    """For pairs of rows: the squared weight of the terms that they share, and of each one's."""

    shared: np.ndarray
    first: np.ndarray
    second: np.ndarray

    @property
    def cosine(self) -> np.ndarray:
        """1 for the same terms, and 0 if none is shared."""
        return self.shared / np.maximum(np.sqrt(self.first * self.second), 1e-9)

    @property
    def containment(self) -> np.ndarray:
        """How much of the lighter row the other holds."""
        return self.shared / np.maximum(np.minimum(self.first, self.second), 1e-9)

    @property
    def is_possible(self) -> np.ndarray:
        """Whether both rows have terms."""
        return np.minimum(self.first, self.second) > 0


class TermWeights:
    """The terms of some texts, each weighted by its rarity among them (IDF), or else by 1.

    Attributes:
        sets: `[texts, terms]`: whether a text has a term. Unused terms have no column.
    """

    def __init__(self, sets: sparse.csr_array, by_rarity: bool = True) -> None:
        columns, counts = _numbered(sets.indices, sets.shape[1])
        size = sets.shape[0]
        self.sets = sparse.csr_array((sets.data, columns, sets.indptr), (size, len(counts)))
        # In a table of a few rows, a term of two rows is not yet a common one.
        rarities = np.log((size + 50) / np.maximum(counts, 2), dtype=np.float32)
        self._term_squares = rarities**2 if by_rarity else np.ones_like(rarities)
        self._lengths = np.diff(sets.indptr)
        self._squares = np.concatenate(
            parallel.map_here(lambda x: self.sets[x] @ self._term_squares, parallel.slices(size))
        )

    def weights(self, rows: slice) -> sparse.csr_array:
        """`[rows, terms]`."""
        sets = self.sets[rows]
        weights = np.sqrt(self._term_squares[sets.indices])
        return sparse.csr_array((weights, sets.indices, sets.indptr), sets.shape)

    def overlap(self, rows: np.ndarray, others: np.ndarray) -> Overlap:
        """Compares each of `rows` with the same place of `others`, in bounded memory."""
        shared = self._in_parts(self._shared, np.c_[rows, others])
        return Overlap(shared, self._squares[rows], self._squares[others])

    def cosines(self, pairs: np.ndarray) -> np.ndarray:
        """For `[n, 2]` rows. It is faster than `overlap` if each first row comes in a long run."""
        return self._in_parts(self._cosines, pairs)

    def _in_parts(self, work: Callable[[np.ndarray], np.ndarray], pairs: np.ndarray) -> np.ndarray:
        costs = self._lengths[pairs[:, 0]] + self._lengths[pairs[:, 1]]
        found = parallel.map_parts(work, [pairs[part] for part in parts(costs, _TERMS_AT_ONCE)])
        return np.concatenate([np.zeros(0, np.float32), *found])

    def _shared(self, pairs: np.ndarray) -> np.ndarray:
        return (self.sets[pairs[:, 0]] * self.sets[pairs[:, 1]]) @ self._term_squares

    def _cosines(self, pairs: np.ndarray) -> np.ndarray:
        """Marks the terms of a few first rows in a table, and looks up their partners' there."""
        is_start = np.diff(pairs[:, 0], prepend=-1) != 0
        own, others = self.sets[pairs[is_start, 0]], self.sets[pairs[:, 1]]
        size, width = own.shape
        step = max(_MARKS // max(width, 1), 1)
        offsets = np.arange(size) % step * width
        marked = own.indices + offsets.repeat(np.diff(own.indptr))
        ends = others.indptr[np.r_[np.flatnonzero(is_start), len(pairs)]]
        wanted = offsets.repeat(np.diff(ends))
        wanted += others.indices

        marks, is_shared = np.zeros(step * width, bool), np.empty(len(wanted), bool)
        for few in parallel.slices(size, step):
            theirs = slice(ends[few.start], ends[few.stop])
            ours = marked[own.indptr[few.start] : own.indptr[few.stop]]
            marks[ours] = True
            marks.take(wanted[theirs], out=is_shared[theirs], mode="wrap")
            marks[ours] = False
        others.data = is_shared
        return Overlap(others @ self._term_squares, *self._squares[pairs.T]).cosine


def of_records(fields: Sequence[tuple[sparse.csr_array, np.ndarray]]) -> TermWeights:
    """Each record's terms, in whichever field. A field is its values' sets, and records' codes."""
    sets, codes = zip(*fields, strict=True)
    return TermWeights(parallel.map_rows(functools.partial(_union, sets), np.stack(codes, axis=1)))


def _union(sets: Sequence[sparse.csr_array], codes: np.ndarray) -> sparse.csr_array:
    first, *others = (each[own] for each, own in zip(sets, codes.T, strict=True))
    return sum(others, first)


def parts(costs: np.ndarray, budget: int) -> list[slice]:
    """Consecutive slices, each of which costs about `budget`."""
    ends = np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1
    bounds = [0, *ends.tolist(), len(costs)]
    return [slice(start, end) for start, end in itertools.pairwise(bounds) if end > start]


def _from_places(rows: np.ndarray, columns: np.ndarray, size: int) -> sparse.csr_array:
    """`[size, BUCKETS]`: true at each of these places."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), bool), places), (size, BUCKETS))
