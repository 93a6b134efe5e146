"""Texts as sparse sets of terms, and how much two of them share."""

import dataclasses
import itertools
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

BUCKETS = 1 << 22

_TERMS_AT_ONCE = 2_000_000


def trigrams(texts: Sequence[str]) -> sparse.csr_array:
    """`[texts, BUCKETS]`: 1 for each run of three characters, the text's two ends included."""
    padded = [f" {text} " if text else "" for text in texts]
    points = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in padded])
    hashes = points[:-2] * np.uint32(0x9E3779B1) + points[1:-1]
    hashes = (hashes * np.uint32(0x85EBCA6B) + points[2:]) * np.uint32(0xC2B2AE35) >> 10
    is_whole = owners[:-2] == owners[2:]
    return from_places(owners[:-2][is_whole], hashes[is_whole], len(texts))


def tokens(lists: Iterable[Sequence[str]]) -> sparse.csr_array:
    """`[lists, BUCKETS]`: 1 for each token of a list."""
    hashes, lengths = [], []
    for each in lists:
        hashes += [zlib.crc32(token.encode(errors="replace")) % BUCKETS for token in each]
        lengths.append(len(each))
    return from_places(np.repeat(np.arange(len(lengths)), lengths), np.array(hashes), len(lengths))


def union(sets: Sequence[sparse.csr_array]) -> sparse.csr_array:
    """Row by row, the terms that any of the sets has."""
    return sum(sets[1:], sets[0]).sign()


def weighted(sets: sparse.csr_array) -> sparse.csr_array:
    """Each term weighted by its rarity among the rows (IDF)."""
    counts = np.bincount(sets.indices)[sets.indices]
    # In a table of a few rows, a term of two rows is not yet a common one.
    weights = np.log((sets.shape[0] + 50) / np.maximum(counts, 2), dtype=np.float32)
    return sparse.csr_array((weights, sets.indices, sets.indptr), sets.shape)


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
    """Weighted terms, a row for each text."""

    def __init__(self, weights: sparse.csr_array) -> None:
        self.weights = weights
        self._squares = (weights * weights).sum(axis=1)

    def overlap(self, rows: np.ndarray, others: np.ndarray) -> Overlap:
        """Compares each of `rows` with the same place of `others`, in bounded memory."""
        shared = np.zeros(len(rows), np.float32)
        lengths = np.diff(self.weights.indptr)
        for part in parts(lengths[rows] + lengths[others], _TERMS_AT_ONCE):
            shared[part] = (self.weights[rows[part]] * self.weights[others[part]]).sum(axis=1)
        return Overlap(shared, self._squares[rows], self._squares[others])


def of_records(fields: Sequence[sparse.csr_array]) -> TermWeights:
    """Each record's terms, in whichever of its fields."""
    return TermWeights(weighted(union(fields)))


def parts(costs: np.ndarray, budget: int) -> list[slice]:
    """Consecutive slices, each of which costs about `budget`."""
    ends = np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1
    bounds = [0, *ends.tolist(), len(costs)]
    return [slice(start, end) for start, end in itertools.pairwise(bounds) if end > start]


def from_places(rows: np.ndarray, columns: np.ndarray, size: int) -> sparse.csr_array:
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), places), (size, BUCKETS)).sign()
