"""Nearest neighbours by cosine: exact in a small collection, and approximate in a large one."""

import functools
from collections.abc import Callable, Mapping

import numpy as np

from kmatch import console
from kmatch.matching.inverted_file import InvertedFile

EXACT_ROWS = 20_000
MAX_NEIGHBOURS = 1000

# Many queries at once are one matrix product, which stays the faster way for this many rows.
_EXACT_ROWS_IN_BULK = 80_000
_FEW_QUERIES = 1000  # These take less time than building an inverted file would.
_BLOCK_CELLS = 1 << 23

Found = tuple[np.ndarray, np.ndarray]


def nearest(queries: np.ndarray, vectors: np.ndarray, k: int) -> Found:
    """The positions and cosines of each query's `k` nearest vectors, the nearest first.

    Both are float32 rows of length 1. The results have shape `[queries, min(k, vectors)]`, and `k`
    is at most `MAX_NEIGHBOURS`.
    """
    if len(queries) <= _FEW_QUERIES or len(vectors) <= _EXACT_ROWS_IN_BULK:
        return exact(queries, vectors, k)
    return Neighbours.build(len(vectors), vectors.__getitem__).search(queries, k)


def exact(queries: np.ndarray, vectors: np.ndarray, k: int) -> Found:
    """As `nearest`, by comparing every pair."""
    return Neighbours(ExactVectors(vectors)).search(queries, k)


class ExactVectors:
    """Compares a query with every vector."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self.queries_at_once = max(1, _BLOCK_CELLS // max(1, len(vectors)))

    @functools.cached_property
    def centre(self) -> np.ndarray:
        return self.vectors.mean(axis=0)

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        return self.vectors[positions]

    def best(self, queries: np.ndarray, k: int, roughly: bool) -> Found:
        """Each query's `k` nearest vectors, in any order."""
        cosines = queries @ self.vectors.T
        positions = np.argpartition(cosines, -k)[:, -k:]
        return positions, np.take_along_axis(cosines, positions, 1)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"vectors": self.vectors}


class Neighbours:
    """Unit vectors that can be searched, and stored as plain arrays."""

    def __init__(self, method: ExactVectors | InvertedFile) -> None:
        self._method = method
        self.size, self.width = method.vectors.shape

    @classmethod
    def build(cls, size: int, vectors_at: Callable[[np.ndarray], np.ndarray]) -> "Neighbours":
        """Prepares `size` vectors, asking for a few thousand positions at a time."""
        if size <= EXACT_ROWS:
            return cls(ExactVectors(vectors_at(np.arange(size))))
        return cls(InvertedFile.build(size, vectors_at))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Neighbours":
        """The reverse of `arrays`. Raises `ValueError` for arrays that do not belong together."""
        if "centroids" in arrays:
            return cls(InvertedFile(**arrays))
        vectors = arrays["vectors"]
        return cls.build(len(vectors), lambda positions: vectors[positions].astype(np.float32))

    @property
    def centre(self) -> np.ndarray:
        """The mean of the vectors, or of a sample."""
        return self._method.centre

    def arrays(self) -> dict[str, np.ndarray]:
        """All that there is to store."""
        return self._method.arrays()

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        """Some of the vectors, in float32."""
        return self._method.vectors_at(positions)

    def adding(self, size: int, vectors_at: Callable[[np.ndarray], np.ndarray]) -> "Neighbours":
        """A copy with `size` more vectors at its end."""
        if isinstance(self._method, InvertedFile):
            return Neighbours(self._method.adding(size, vectors_at))

        def old_or_new(positions: np.ndarray) -> np.ndarray:
            vectors, is_old = (
                np.empty((len(positions), self.width), np.float32),
                positions < self.size,
            )
            vectors[is_old] = self.vectors_at(positions[is_old])
            vectors[~is_old] = vectors_at(positions[~is_old] - self.size)
            return vectors

        return Neighbours.build(self.size + size, old_or_new)

    def take(self, positions: np.ndarray) -> "Neighbours":
        """A copy with these vectors alone."""
        if isinstance(self._method, InvertedFile) and len(positions) > EXACT_ROWS:
            return Neighbours(self._method.take(positions))
        return Neighbours(ExactVectors(self.vectors_at(positions)))

    def search(self, queries: np.ndarray, k: int, roughly: bool = False) -> Found:
        """As `nearest`. `roughly`, a large collection is searched faster, and misses more."""
        k = min(k, self.size)
        positions = np.empty((len(queries), k), np.int64)
        cosines = np.empty((len(queries), k), np.float32)
        step = self._method.queries_at_once
        is_long = len(queries) > step
        with console.progress("Finding candidates", len(queries), shown=is_long) as advance:
            for start in range(0, len(queries) if k else 0, step):
                block = slice(start, start + step)
                found, scores = self._method.best(queries[block], k, roughly)
                order = np.lexsort((found, -scores))
                positions[block] = np.take_along_axis(found, order, 1)
                cosines[block] = np.take_along_axis(scores, order, 1)
                advance(len(found))
        return positions, cosines
