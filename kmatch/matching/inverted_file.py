"""Approximate nearest neighbours, in a time that stops growing with the number of vectors.

A query takes three steps. It picks the k-means partitions that lie nearest. Among their rows it
picks a shortlist by the Hamming distance of short binary codes (SimHash). Then it compares the
shortlist's own vectors.

This uses NumPy and SciPy alone. OpenMP, which libraries for this job bring, hangs after a fork,
and crashes on macOS beside scikit-learn's copy of it.
"""

import functools
import warnings
from collections.abc import Callable

import numpy as np
from scipy.cluster import vq

from kmatch import console

# Texts that share one rare word lie far apart in most ways, so partitions lose many neighbours.
# A query is therefore compared with the codes of this many rows.
COMPARED_ROWS = 300_000
# This many will do where a search by words finds those neighbours.
_ROWS_COMPARED_ROUGHLY = 30_000

_ROWS_PER_PARTITION = 1024
_TRAINING_ROWS, _KMEANS_STEPS = 20_000, 8
_CODE_BITS, _WORD_BITS = 512, 64
_SHORTLIST, _SHORTLIST_PER_NEIGHBOUR = 200, 60
_ROWS_AT_ONCE = 8192
# Vectors are kept in int16: NumPy converts it far faster than float16, and it is as precise.
_SCALE = np.float32(np.iinfo(np.int16).max)


class InvertedFile:
    """Unit vectors, with a code and a partition for each. No row depends on another.

    Args:
        vectors: `[rows, width]` int16.
        codes: `[rows, words]` uint64, with a bit for each side of a hyperplane.
        partitions: `[rows]`, the position of each row's nearest centroid.
        centroids: `[partitions, width]`.
        centre: `[width]`, the point that the hyperplanes pass through.
        normals: `[width, bits]`, their directions.
    """

    queries_at_once = 256

    def __init__(
        self,
        vectors: np.ndarray,
        codes: np.ndarray,
        partitions: np.ndarray,
        centroids: np.ndarray,
        centre: np.ndarray,
        normals: np.ndarray,
    ) -> None:
        self.vectors, self._codes, self._partitions = vectors, codes, partitions
        self._centroids, self.centre, self._normals = centroids, centre, normals
        self._check_arrays()
        self._sizes = np.bincount(partitions, minlength=len(centroids))
        self._half_squares = np.square(centroids).sum(axis=1) / 2

    @classmethod
    def build(cls, size: int, vectors_at: Callable[[np.ndarray], np.ndarray]) -> "InvertedFile":
        """Prepares `size` vectors, asking for a few thousand positions at a time."""
        rng = np.random.default_rng(0)
        sample = vectors_at(rng.permutation(size)[:_TRAINING_ROWS])
        width = sample.shape[1]
        empty = cls(
            np.empty((0, width), np.int16),
            np.empty((0, _CODE_BITS // _WORD_BITS), np.uint64),
            np.empty(0, np.int32),
            _kmeans(sample, -(-size // _ROWS_PER_PARTITION)),
            sample.mean(axis=0),
            _random_normals(width, rng),
        )
        return empty.adding(size, vectors_at)

    def adding(self, size: int, vectors_at: Callable[[np.ndarray], np.ndarray]) -> "InvertedFile":
        """A copy with `size` more vectors at its end, in the partitions that there are."""
        vectors, codes, partitions = (
            _extended(each, size) for each in (self.vectors, self._codes, self._partitions)
        )
        with console.progress("Indexing", size) as advance:
            for start in range(0, size, _ROWS_AT_ONCE):
                positions = np.arange(start, min(start + _ROWS_AT_ONCE, size))
                some, rows = vectors_at(positions), len(self.vectors) + positions
                vectors[rows] = np.rint(some * _SCALE)
                codes[rows] = _binary_codes(some, self.centre, self._normals)
                partitions[rows] = vq.vq(some, self._centroids)[0]
                advance(len(rows))
        return self._with_rows(vectors, codes, partitions)

    def take(self, positions: np.ndarray) -> "InvertedFile":
        """A copy with these vectors alone."""
        own = self.vectors, self._codes, self._partitions
        return self._with_rows(*(each[positions] for each in own))

    def arrays(self) -> dict[str, np.ndarray]:
        """The arguments that it was made of."""
        return {
            "vectors": self.vectors,
            "codes": self._codes,
            "partitions": self._partitions,
            "centroids": self._centroids,
            "centre": self.centre,
            "normals": self._normals,
        }

    def vectors_at(self, positions: np.ndarray) -> np.ndarray:
        """Some of the vectors, in float32."""
        return self.vectors[positions] / _SCALE

    def best(self, queries: np.ndarray, k: int, roughly: bool) -> tuple[np.ndarray, np.ndarray]:
        """The positions and cosines of each query's `k` nearest vectors, in any order."""
        positions = np.empty((len(queries), k), np.int64)
        cosines = np.empty((len(queries), k), np.float32)
        codes = _binary_codes(queries, self.centre, self._normals)
        compared = _ROWS_COMPARED_ROUGHLY if roughly else COMPARED_ROWS
        length = _SHORTLIST + k * (2 if roughly else _SHORTLIST_PER_NEIGHBOUR)
        for number, (query, code) in enumerate(zip(queries, codes, strict=True)):
            shortlist = self._shortlist(code, self._nearest_partitions(query, compared), length)
            scores = np.einsum("ij,j->i", self.vectors[shortlist], query / _SCALE)
            kept = np.argpartition(scores, -k)[-k:]
            positions[number], cosines[number] = shortlist[kept], scores[kept]
        return positions, cosines

    def _with_rows(
        self, vectors: np.ndarray, codes: np.ndarray, partitions: np.ndarray
    ) -> "InvertedFile":
        shared = self._centroids, self.centre, self._normals
        return InvertedFile(vectors, codes, partitions, *shared)

    @functools.cached_property
    def _members(self) -> list[np.ndarray]:
        return np.split(np.argsort(self._partitions, kind="stable"), self._sizes.cumsum()[:-1])

    @functools.cached_property
    def _member_codes(self) -> list[np.ndarray]:
        # With one row for each word of the code, NumPy's inner loops run along the members.
        return [np.ascontiguousarray(self._codes[rows].T) for rows in self._members]

    def _nearest_partitions(self, query: np.ndarray, rows: int) -> np.ndarray:
        """As many as it takes to hold so many rows."""
        order = np.argsort(self._half_squares - self._centroids @ query)
        return order[: np.searchsorted(self._sizes[order].cumsum(), rows) + 1]

    def _shortlist(self, code: np.ndarray, partitions: np.ndarray, length: int) -> np.ndarray:
        """The rows of these partitions whose codes differ from `code` in the fewest bits."""
        rows = np.concatenate([self._members[each] for each in partitions])
        if len(rows) <= length:
            return rows
        distances = [_hamming_distances(self._member_codes[each], code) for each in partitions]
        return rows[_smallest(np.concatenate(distances), length)]

    def _check_arrays(self) -> None:
        rows, width = self.vectors.shape
        bits = self._normals.shape[1]
        shapes_fit = (
            self._codes.shape == (rows, bits / _WORD_BITS)
            and self._partitions.shape == (rows,)
            and self._centroids.shape[1:] == self.centre.shape == (width,)
            and len(self._normals) == width
        )
        types_fit = self.vectors.dtype == np.int16 and self._codes.dtype == np.uint64
        if not (shapes_fit and types_fit and (self._partitions < len(self._centroids)).all()):
            raise ValueError("the arrays of its vectors do not belong together")


def _extended(array: np.ndarray, rows: int) -> np.ndarray:
    """A copy with room for more rows."""
    longer = np.empty((len(array) + rows, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _kmeans(sample: np.ndarray, count: int) -> np.ndarray:
    """Centroids. The sample is in random order, so its first rows are the start."""
    with warnings.catch_warnings(action="ignore"):  # An empty partition does no harm.
        return vq.kmeans2(sample, sample[:count], _KMEANS_STEPS, minit="matrix")[0]


def _random_normals(width: int, rng: np.random.Generator) -> np.ndarray:
    """`[width, bits]`. At right angles to each other, they tell more than independent ones."""
    size = max(width, _CODE_BITS)
    rotation, _ = np.linalg.qr(rng.normal(size=(size, size)))
    return rotation[:width, :_CODE_BITS].astype(np.float32)


def _binary_codes(vectors: np.ndarray, centre: np.ndarray, normals: np.ndarray) -> np.ndarray:
    return np.packbits((vectors - centre) @ normals > 0, axis=1).view("<u8")


def _hamming_distances(codes: np.ndarray, code: np.ndarray) -> np.ndarray:
    """From `[words, rows]` and `[words]` to `[rows]`."""
    return np.bitwise_count(codes ^ code[:, None]).sum(axis=0, dtype=np.uint16)


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Their positions. On small integers this is several times as fast as `np.argpartition`."""
    cutoff = np.partition(values, count)[count]
    below, level = np.flatnonzero(values < cutoff), np.flatnonzero(values == cutoff)
    return np.concatenate([below, level])[:count]
