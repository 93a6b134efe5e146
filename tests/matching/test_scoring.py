import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer

from kmatch.matching import assignment, candidates, spelling
from kmatch.matching.assignment import one_to_one
from kmatch.matching.candidate_scorer import with_margins
from kmatch.matching.clustering import clusters
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.spelling import Spelling
from kmatch.matching.terms import KINDS, Reader
from kmatch.text.rules import text_rules

TEXTS = [
    "Sony MDR-EX55P earbuds, pink pink",
    "Ex Series Earbuds Pnk MDR EX55/PNK 23.58",
    "Canon SD1100 IS camera",
    "canon powershot sd1100is",
    "東京タワー",
    "...",
    "a",
    "a camera that has far more than twelve words to its name, such as canon and earbuds",
]


def terms_by_hand(text, kind):
    words = text_rules().words(text)
    numbered = [word for word in words if any(map(str.isdigit, word))]
    joined = "".join(words)
    return {
        "words": words,
        "codes": [word for word in numbered if len(word) >= 4 and "." not in word],
        "trigrams": [f" {w} "[i : i + 3] for w in words for i in range(len(w))],
        "digit_trigrams": [f" {w} "[i : i + 3] for w in numbered for i in range(len(w))],
        "opening_trigrams": [f" {w} "[i : i + 3] for w in words[:12] for i in range(len(w))],
        "runs": [joined[i : i + 5] for i in range(len(joined) - 4)],
    }[kind]


@pytest.mark.parametrize("at_once", [50, 10**6])
def test_similarities_equal_scikit_learns(monkeypatch, at_once):
    monkeypatch.setattr(spelling, "_CHARACTERS_AT_ONCE", at_once)
    rows, columns = np.array(list(itertools.product(range(len(TEXTS)), repeat=2))).T
    counted = Spelling(Reader(text_rules())).counting(TEXTS)
    found = counted.similarities(TEXTS, TEXTS, rows, columns)
    for place, kind in enumerate(KINDS):
        peer = TfidfVectorizer(analyzer=lambda t, k=kind: terms_by_hand(t, k), sublinear_tf=True)
        vectors = peer.fit_transform(TEXTS).toarray()
        if kind == "runs":
            vectors = (vectors > 0) * peer.idf_**2
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30
        held = vectors**2 @ (vectors > 0).T
        expected = [vectors @ vectors.T, np.maximum(held, held.T), np.minimum(held, held.T)]
        got = found[:, 3 * place : 3 * place + 3].T.reshape(3, len(TEXTS), -1)
        np.testing.assert_allclose(got, expected, atol=1e-5)


def test_a_cosine_mixes_meaning_and_spelling_by_their_shares():
    table = np.array([[1, 0], [0, 1], [3, 4]], np.float16)
    stage = FirstStage.untrained(
        text_rules(), SimpleNamespace(names=["cat", "##s", "dog"], vectors=table, subwords=True)
    )
    cats, dog, unknown, empty = stage.encode(["Cats", "dog", "qq", "..."])
    meaning = (3 + 4) / 5 / 2**0.5
    assert cats @ dog == pytest.approx((1 - stage.spelling_share) * meaning, abs=1e-6)
    assert unknown @ unknown == pytest.approx(1)
    assert not empty.any()


def test_a_text_has_the_same_vector_in_any_batch():
    stage = FirstStage.untrained(text_rules(), None)
    alone = np.concatenate([stage.encode([text]) for text in TEXTS])
    np.testing.assert_allclose(stage.encode(TEXTS), alone, atol=1e-6)


def test_candidates_are_each_rows_neighbours_from_both_sides():
    vectors = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
    cosines = vectors[:25] @ vectors[25:].T
    near = (cosines >= np.sort(cosines, 1)[:, [-10]]) | (cosines >= np.sort(cosines, 0)[-10])
    rows, columns, found = candidates.pairs_between(vectors[:25], vectors[25:])
    np.testing.assert_array_equal([rows, columns], np.nonzero(near))
    np.testing.assert_allclose(found, cosines[near], atol=1e-5)


@pytest.mark.parametrize("job", ["search", "link", "dedupe"])
def test_a_margin_is_over_the_best_other_candidate(job):
    rng = np.random.default_rng(0)
    rows, columns = np.nonzero(np.triu(rng.random((9, 9)) < 0.4, 1))
    values = rng.integers(1, 5, len(rows)).astype(np.float32)  # With ties.
    found = candidates.Candidates(range(9), range(9), rows, columns, values)
    ends = [
        {("a", r), ("a" if job == "dedupe" else "b", c)} for r, c in zip(rows, columns, strict=True)
    ]
    for n, got in enumerate(with_margins(found, job, values[:, None])):
        own = {("a", rows[n])} if job == "search" else ends[n]
        others = [[v for m, v in enumerate(values) if m != n and end in ends[m]] for end in own]
        margins = [values[n] - max(each, default=0) for each in others]
        assert got.tolist() == [values[n], max(margins), min(margins)]


def test_sure_candidates_do_not_count_against_each_other():
    values = np.array([9, 8, 3], np.float32)
    found = candidates.Candidates("a", "bcd", np.zeros(3, int), np.arange(3), values)
    margins = with_margins(found, "search", values[:, None], values > 5)[:, 1]
    assert margins.tolist() == [9 - 3, 8 - 3, 3 - 9]


@pytest.mark.parametrize("seed", range(20))
def test_the_assignment_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.nonzero(rng.random((4, 3)) < 0.7)
    chances = rng.random(len(rows))

    def gain(chosen):
        is_fair = len(set(rows[chosen])) == len(set(columns[chosen])) == chosen.sum()
        return (chances[chosen] - 0.3).sum() if is_fair else -1

    best = max(gain(np.array(c, bool)) for c in itertools.product([0, 1], repeat=len(rows)))
    assert gain(one_to_one(rows, columns, chances, 0.3)) == pytest.approx(best)


def test_a_pair_at_the_threshold_is_linked_and_none_below_it():
    rows = np.arange(2)
    assert one_to_one(rows, rows, np.array([0.5, 0.49]), 0.5).tolist() == [True, False]
    assert not one_to_one(rows, rows, np.zeros(2), 0.5).any()


@pytest.mark.parametrize("seed", range(10))
def test_with_every_pair_scored_clusters_are_those_of_average_linkage(seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.triu_indices(25, 1)
    chances = np.zeros((25, 25))
    chances[rows, columns] = chances[columns, rows] = rng.random(len(rows)) ** 3
    peer = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=0.6
    )
    expected = peer.fit_predict(1 - chances)
    found = clusters(25, rows, columns, chances[rows, columns], 0.4)
    np.testing.assert_array_equal(found[:, None] == found, expected[:, None] == expected)


def test_one_link_does_not_chain_two_clusters():
    inside = [pair for group in ((0, 1, 2), (3, 4, 5)) for pair in itertools.combinations(group, 2)]
    rows, columns = np.array([*inside, (2, 3)]).T
    found = clusters(7, rows, columns, np.array([0.95] * 6 + [0.9]), 0.3)
    assert found.tolist() == [0, 0, 0, 3, 3, 3, 6]


def test_a_large_assignment_is_solved_in_small_parts_with_the_same_gain(monkeypatch):
    rng, sizes, solve = np.random.default_rng(0), [], assignment._best
    gains = np.where(rng.random((300, 300)) < 0.002, rng.random((300, 300)), 0)
    monkeypatch.setattr(assignment, "_PAIRS_AT_ONCE", 20)
    monkeypatch.setattr(assignment, "_best", lambda *x: sizes.append(len(x[0])) or solve(*x))
    rows, columns = gains.nonzero()
    chosen = one_to_one(rows, columns, gains[rows, columns], 0)
    best = gains[linear_sum_assignment(gains, maximize=True)].sum()
    assert gains[rows, columns][chosen].sum() == pytest.approx(best)
    assert max(sizes) < 50 < len(rows)
