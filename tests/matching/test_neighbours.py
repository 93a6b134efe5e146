import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from kmatch.matching import inverted_file, neighbours
from kmatch.matching.neighbours import Neighbours, nearest


def unit_rows(count, seed):
    """Rows round 40 centres."""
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


def built(vectors):
    return Neighbours.build(len(vectors), vectors.__getitem__)


@pytest.fixture
def approximate(monkeypatch):
    """Makes 3,000 rows a large collection, of 15 partitions."""
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 100)
    sizes = {"_ROWS_PER_PARTITION": 200, "_ROWS_AT_ONCE": 1024, "_SHORTLIST_PER_NEIGHBOUR": 5}
    for name, value in (sizes | {"_SHORTLIST": 50}).items():
        monkeypatch.setattr(inverted_file, name, value)


@pytest.mark.parametrize("compared", [5000, 1500])
def test_a_large_collection_keeps_the_neighbours_and_is_stored_whole(
    approximate, monkeypatch, compared
):
    monkeypatch.setattr(inverted_file, "COMPARED_ROWS", compared)
    queries, vectors = unit_rows(200, 1), unit_rows(3000, 2)
    positions, cosines = built(vectors).search(queries, 10)
    expected, _ = reference(queries, vectors, 10)
    assert (positions[:, :, None] == expected[:, None]).any(1).mean() >= 0.98
    np.testing.assert_allclose(cosines, (vectors[positions] * queries[:, None]).sum(2), atol=1e-4)

    loaded = Neighbours.from_arrays(built(vectors).arrays())
    np.testing.assert_array_equal(loaded.search(queries, 10)[0], positions)


def test_a_query_meets_no_more_codes_in_a_larger_collection(approximate, monkeypatch):
    met, distances = [], inverted_file._hamming_distances
    monkeypatch.setattr(inverted_file, "COMPARED_ROWS", 1000)
    monkeypatch.setattr(
        inverted_file,
        "_hamming_distances",
        lambda codes, code: met.append(codes.shape[1]) or distances(codes, code),
    )
    built(unit_rows(12_000, 2)).search(unit_rows(1, 1), 10)
    assert 1000 <= sum(met) < 2000


def test_zero_vectors_have_real_neighbours_at_a_cosine_of_zero(approximate):
    vectors = np.r_[np.zeros((1, 62), "float32"), unit_rows(3000, 2)]
    positions, cosines = built(vectors).search(vectors[:1], 5)
    assert (positions >= 0).all() and not cosines.any()


@pytest.mark.parametrize("name", ["vectors", "codes", "partitions", "centroids", "normals"])
def test_arrays_that_do_not_belong_together_are_refused(approximate, name):
    arrays = built(unit_rows(3000, 2)).arrays()
    with pytest.raises(ValueError, match="do not belong together"):
        Neighbours.from_arrays(arrays | {name: arrays[name][:-1]})
