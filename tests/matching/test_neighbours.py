import io

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from kmatch.matching import neighbours
from kmatch.matching.neighbours import Neighbours, nearest


def unit_rows(count, seed):
    """Rows round 40 centres, of a width that faiss's codes do not divide."""
    draw = np.random.default_rng(seed)
    centres = np.random.default_rng(0).normal(size=(40, 62))
    rows = centres[draw.integers(40, size=count)] + draw.normal(size=(count, 62))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype("float32")


def reference(queries, vectors, k):
    distances, positions = NearestNeighbors(metric="cosine").fit(vectors).kneighbors(queries, k)
    return positions, 1 - distances


def test_a_small_collection_is_searched_exactly_in_blocks(monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK_CELLS", 700)
    queries, vectors = unit_rows(20, 1), unit_rows(100, 2)
    positions, cosines = nearest(queries, vectors, 5)
    expected = reference(queries, vectors, 5)
    np.testing.assert_array_equal(positions, expected[0])
    np.testing.assert_allclose(cosines, expected[1], atol=1e-5)


def test_there_are_no_more_neighbours_than_vectors():
    assert nearest(unit_rows(2, 1), unit_rows(3, 2), 10)[0].shape == (2, 3)
    assert nearest(unit_rows(2, 1), unit_rows(0, 2), 10)[0].shape == (2, 0)
    assert nearest(unit_rows(0, 1), unit_rows(3, 2), 2)[0].shape == (0, 2)


@pytest.mark.parametrize(("exact", "compared"), [(5000, 5000), (100, 5000), (100, 1500)])
def test_every_size_keeps_the_neighbours_and_is_stored_whole(monkeypatch, exact, compared):
    sizes = {"EXACT_ROWS": exact, "COMPARED_ROWS": compared, "_PARTITIONS": 16, "_CHUNK": 1024}
    for name, value in sizes.items():
        monkeypatch.setattr(neighbours, name, value)
    queries, vectors = unit_rows(200, 1), unit_rows(3000, 2)
    positions, cosines = Neighbours.of(vectors).search(queries, 10)
    expected, _ = reference(queries, vectors, 10)
    assert (positions[:, :, None] == expected[:, None]).any(1).mean() >= 0.98
    np.testing.assert_allclose(cosines, (vectors[positions] * queries[:, None]).sum(2), atol=1e-3)

    Neighbours.of(vectors).save(file := io.BytesIO())
    loaded = Neighbours.load(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(loaded.search(queries, 10)[0], positions)
    assert (loaded.width_fits(62), loaded.width_fits(70)) == (True, False)
