"""The split, the negatives, the figures and the scorers' regression, each alone."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from kmatch import InputError
from kmatch.data import read_known_matches
from kmatch.matching.candidates import Candidates
from kmatch.matching.first_stage import FirstStage
from kmatch.text.rules import text_rules
from kmatch.training.from_matches import contrast, figures, simulations
from kmatch.training.from_matches.entities import DEV, TEST, TRAIN, Entities, split_by_entity
from kmatch.training.from_matches.near_misses import pairs_for_reranker
from kmatch.training.from_matches.scorer_fitting import logistic_fit
from kmatch.training.trained_pairs import keys_of
from tests.training.from_matches.shops import known_matches

NOTHING = np.zeros(0, np.uint64)
UNTRAINED = FirstStage.untrained(text_rules(), None)


def split(known, seed=0, trained_on=NOTHING):
    return split_by_entity(known, seed, trained_on)


def texts_in(entities, part):
    return {text for text, at in zip(entities.texts, entities.parts, strict=True) if at == part}


def clustered(clusters, size):
    rows = [{"text": f"w{c} q{n}", "cluster": c} for c in range(clusters) for n in range(size)]
    return read_known_matches(rows, clusters=True)


def test_an_entity_lies_in_one_split_and_unknown_rows_are_never_held_out():
    entities = split(known_matches(100))
    assert len(set(zip(entities.numbers, entities.parts, strict=True))) == 100
    assert [entities.known_in(part).sum() for part in (TRAIN, DEV, TEST)] == [112, 24, 24]
    assert (entities.parts[~entities.is_known] == TRAIN).all()


def test_more_matches_move_no_row_between_dev_and_test():
    fewer, more = split(known_matches(200, slice(100))), split(known_matches(200))
    assert not texts_in(fewer, DEV) & texts_in(more, TEST)
    assert len(texts_in(fewer, TEST) & texts_in(more, TEST)) >= 24


def test_large_clusters_are_split_by_row_and_each_stays_in_training():
    entities = split(clustered(4, 20))
    assert set(entities.numbers[entities.parts == TRAIN]) == {0, 1, 2, 3}
    assert np.bincount(entities.parts).tolist() == [56, 12, 12]


def test_what_an_earlier_model_trained_on_is_not_held_out():
    first = split(known_matches(100))
    rows = np.flatnonzero(first.known_in(TRAIN))
    pairs = rows[np.argsort(first.numbers[rows], kind="stable")].reshape(-1, 2)
    second = split(known_matches(100), 1, keys_of(first.pairs(*pairs.T)))
    assert (second.parts[rows] == TRAIN).all()


@pytest.mark.parametrize(
    ("known", "cause"),
    [(lambda: known_matches(10), "at least 10 matches"), (lambda: clustered(1, 30), "1 group,")],
)
def test_too_little_to_learn_from_is_refused(known, cause):
    with pytest.raises(InputError, match=cause):
        split(known())


def test_the_rerankers_pairs_keep_held_out_rows_and_unlisted_matches_out_of_training():
    entities = split(known_matches(100))
    vectors = np.random.default_rng(0).normal(size=(len(entities), 8))
    query = np.flatnonzero(entities.known_in(TRAIN))[0]
    unlisted = np.flatnonzero(~entities.is_known & entities.is_right)[0]
    vectors[unlisted] = vectors[query]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    train = pairs_for_reranker(entities, vectors, "shops", 0).train
    assert {*train.texts1, *train.texts2} <= texts_in(entities, TRAIN)
    assert train.labels.count("1") == 56
    pairs = set(zip(train.texts1, train.texts2, strict=True))
    assert (entities.texts[query], entities.texts[unlisted]) not in pairs


def test_training_brings_together_texts_that_share_no_spelling():
    words = ["amber", "brick", "cloud", "dusty", "fjord", "gizmo", "hyena", "vixen"]
    texts = [f"{word} {filler}" for word in words for filler in ("one", "two", "six")]
    numbers = np.arange(len(texts)) // 6
    stage = contrast.trained(UNTRAINED, texts, numbers, 0)
    vectors = stage.meaning(stage.spelling.read(words))
    assert np.argsort(-vectors @ vectors.T)[:, 1].tolist() == [1, 0, 3, 2, 5, 4, 7, 6]


def test_search_accuracy_by_hand():
    # Rows 0 to 2 match rows 3 to 5. Row 0 ranks its match second, and row 1 does not find its own.
    numbers, is_right = np.tile([0, 1, 2], 2), np.arange(6) >= 3
    entities = Entities(list("abcdef"), is_right, numbers, np.full(6, TEST), np.zeros((0, 2), int))
    rows, columns = np.array([[0, 0, 1, 2], [3, 4, 5, 5]])
    found = Candidates(entities.texts, entities.texts, rows, columns, np.zeros(4))
    truth = numbers[rows] == numbers[columns]
    simulation = simulations.Simulation(found, np.arange(3), np.ones(3, int), truth)
    counts = figures.answers(simulation, np.array([0.8, 0.9, 0.7, 0.2]))
    assert figures.tally(entities, TEST, simulation, counts).f1 == pytest.approx(1 / 3)
    recall = figures.tally(entities, TEST, simulation, figures.retrieved(simulation))
    assert recall.f1 == pytest.approx(2 / 3)


def test_the_regression_is_scikit_learns_with_no_ridge_and_its_start_with_much():
    rng = np.random.default_rng(0)
    x = rng.normal(2, 3, (3000, 3))
    y = x @ [0.5, -0.3, 0] + rng.logistic(size=len(x)) > 0.5
    peer = LogisticRegression(C=1e9, tol=1e-8).fit(x, y)
    expected = [*peer.coef_[0], *peer.intercept_]
    assert logistic_fit(x, y, np.ones(3), 1e-6) == pytest.approx(expected, abs=3e-3)
    assert logistic_fit(x, y, np.ones(3), 1e9)[:3] == pytest.approx([1, 1, 1], abs=1e-3)
