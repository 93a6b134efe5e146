"""Nearest neighbours by cosine: exact in a small collection, and by faiss in a large one."""

from collections.abc import Callable
from typing import IO, Any

import numpy as np

from kmatch import console

EXACT_ROWS = 20_000
# Texts that share one rare word lie far apart in most ways, so partitions lose many neighbours.
# A query is therefore compared with this many short codes, and only more rows are partitioned.
COMPARED_ROWS = 500_000
MAX_NEIGHBOURS = 1000

_FEW_QUERIES = 1000  # These take less time than building would.
_BLOCK_CELLS, _CHUNK = 1 << 23, 8192
_DIMENSIONS_PER_CODE, _SHORTLIST, _PARTITIONS = 4, 200, 512
_TRAINING_ROWS = 20_000
_NUMPY_START = b"\x93NUMPY"

Found = tuple[np.ndarray, np.ndarray]


def nearest(queries: np.ndarray, vectors: np.ndarray, k: int) -> Found:
    """The positions and cosines of each query's `k` nearest vectors, the nearest first.

    Both are float32 rows of length 1. The results have shape `[queries, min(k, vectors)]`, and `k`
    is at most `MAX_NEIGHBOURS`.
    """
    is_small = len(queries) <= _FEW_QUERIES
    return (Neighbours(vectors) if is_small else Neighbours.of(vectors)).search(queries, k)


def exact(queries: np.ndarray, vectors: np.ndarray, k: int) -> Found:
    """As `nearest`, by comparing every pair."""
    return Neighbours(vectors).search(queries, k)


class Neighbours:
    """Vectors that can be searched, saved and loaded. `store` is an array or a faiss index."""

    def __init__(self, store: Any) -> None:
        self._store = store
        is_exact = isinstance(store, np.ndarray)
        self.size: int = len(store) if is_exact else store.ntotal
        self._block = max(1, _BLOCK_CELLS // max(1, self.size)) if is_exact else _CHUNK // 8

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Neighbours":
        """Prepares vectors that are in memory."""
        if len(vectors) <= EXACT_ROWS:
            return cls(vectors)
        return cls.build(len(vectors), vectors.__getitem__)

    @classmethod
    def build(cls, size: int, vectors_at: Callable[[np.ndarray], np.ndarray]) -> "Neighbours":
        """Prepares `size` vectors, asking for a few thousand positions at a time."""
        if size <= EXACT_ROWS:
            return cls(vectors_at(np.arange(size)))
        with console.progress("Indexing", size) as advance:
            sample = np.random.default_rng(0).permutation(size)[:_TRAINING_ROWS]
            index = _trained_index(_padded(vectors_at(sample)), size)
            for start in range(0, size, _CHUNK):
                positions = np.arange(start, min(start + _CHUNK, size))
                index.add(_padded(vectors_at(positions)))
                advance(len(positions))
        return cls(index)

    def search(self, queries: np.ndarray, k: int) -> Found:
        """As `nearest`."""
        k = min(k, self.size)
        positions = np.empty((len(queries), k), np.int64)
        cosines = np.empty((len(queries), k), np.float32)
        is_long = len(queries) > self._block
        with console.progress("Finding candidates", len(queries), shown=is_long) as advance:
            for start in range(0, len(queries) if k else 0, self._block):
                block = slice(start, start + self._block)
                found, scores = self._unordered(queries[block], k)
                order = np.lexsort((found, -scores))
                positions[block] = np.take_along_axis(found, order, 1)
                cosines[block] = np.take_along_axis(scores, order, 1)
                advance(len(found))
        return positions, cosines

    def save(self, file: IO[bytes]) -> None:
        """Writes to an open file."""
        if isinstance(self._store, np.ndarray):
            np.save(file, self._store, allow_pickle=False)
        else:
            import faiss

            faiss.write_index(self._store, faiss.PyCallbackIOWriter(file.write))

    @classmethod
    def load(cls, file: IO[bytes]) -> "Neighbours":
        """Reads what `save` wrote. The caller checks that it is undamaged: faiss may not."""
        is_exact = file.read(len(_NUMPY_START)) == _NUMPY_START
        file.seek(0)
        if is_exact:
            return cls(np.lib.format.read_array(file, allow_pickle=False))
        import faiss

        return cls(faiss.read_index(faiss.PyCallbackIOReader(file.read)))

    def width_fits(self, width: int) -> bool:
        """Whether queries of this width can be searched."""
        if isinstance(self._store, np.ndarray):
            return self._store.shape[1:] == (width,)
        return bool(self._store.d == width + -width % _DIMENSIONS_PER_CODE)

    def _unordered(self, queries: np.ndarray, k: int) -> Found:
        if isinstance(self._store, np.ndarray):
            cosines = queries @ self._store.T
            positions = np.argpartition(cosines, -k)[:, -k:]
            return positions, np.take_along_axis(cosines, positions, 1)
        import faiss

        shortlist = min(_SHORTLIST + 5 * k, self.size)
        settings = faiss.IndexRefineSearchParameters(k_factor=max(1, shortlist // k))
        cosines, positions = self._store.search(_padded(queries), k, params=settings)
        return positions, cosines


def _trained_index(sample: np.ndarray, size: int) -> Any:
    """Codes of a bit a dimension pick a shortlist, and the vectors in float16 put it in order."""
    import faiss

    width = sample.shape[1]
    partitions = f"IVF{_PARTITIONS}," if size > COMPARED_ROWS else ""
    recipe = f"{partitions}PQ{width // _DIMENSIONS_PER_CODE}x4fs,Refine(SQfp16)"
    index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
    if partitions:
        faiss.extract_index_ivf(index).nprobe = _PARTITIONS * COMPARED_ROWS // size
    index.train(sample)
    # Growing by doubling would need twice the memory at the last step.
    vectors = faiss.downcast_index(index.refine_index)
    vectors.codes.resize(size * vectors.code_size)
    vectors.codes.resize(0)
    return index


def _padded(vectors: np.ndarray) -> np.ndarray:
    return np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % _DIMENSIONS_PER_CODE)))
