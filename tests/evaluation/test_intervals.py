import numpy as np
import pytest
from scipy import stats

from kmatch.data import Pairs
from kmatch.evaluation import intervals
from kmatch.evaluation.intervals import Bootstrap
from kmatch.evaluation.metrics import Outcomes


def resampled(right, groups=None, texts1=None):
    rows = np.arange(len(right))
    truth = rows % 2
    predicted = np.where(right, truth, 1 - truth)
    pairs = Pairs(texts1 or rows.astype(str), rows.astype(str), truth, groups)
    return Bootstrap(Outcomes(pairs, ["0", "1"], np.eye(2)[predicted], predicted, 1))


@pytest.mark.parametrize(("right", "rows"), [(800, 1000), (20, 20), (0, 20)])
def test_the_interval_of_accuracy_is_close_to_wilsons(right, rows):
    expected = stats.binomtest(right, rows).proportion_ci(method="wilson")
    found = resampled(np.arange(rows) < right).intervals()["accuracy"]
    assert found == pytest.approx(list(expected), abs=0.004)


def test_copies_within_a_group_add_no_certainty():
    right = np.random.default_rng(0).random(100) < 0.7
    alone = resampled(right).intervals()["accuracy"]
    copied = resampled(np.repeat(right, 10), groups=np.repeat(np.arange(100), 10))
    assert copied.intervals()["accuracy"] == pytest.approx(alone)


def test_the_interval_of_mrr_is_close_to_the_normal_one():
    right = np.random.default_rng(0).random(400) < 0.6
    found = resampled(np.repeat(right, 2), groups=np.repeat(np.arange(400), 2))
    ranks = np.where(right, 1, 0.5)
    expected = stats.norm.interval(0.95, ranks.mean(), stats.sem(ranks))
    assert found.intervals()["mrr"] == pytest.approx(list(expected), abs=0.003)


def test_a_few_fixed_values_of_text1_are_not_resampled_whole():
    right = np.arange(300) < 240
    found = resampled(right, texts1=list("abc") * 100)
    assert found.intervals()["accuracy"] == resampled(right).intervals()["accuracy"]


def test_a_small_consistent_gain_is_found_though_the_intervals_overlap():
    first, second = resampled(np.arange(1000) < 715), resampled(np.arange(1000) < 700)
    assert first.intervals()["accuracy"][0] < second.figures["accuracy"]
    assert first.gain_over(second, "accuracy")["difference"] == pytest.approx(0.015)
    assert first.gain_over(second, "accuracy")["outcome"] == "better"
    assert second.gain_over(first, "macro_f1")["outcome"] == "worse"
    assert first.gain_over(first, "accuracy")["outcome"] == "unclear"


def test_three_rows_prove_nothing():
    gain = resampled([True] * 3).gain_over(resampled([False] * 3), "accuracy")
    assert gain["outcome"] == "unclear"


def test_equal_systems_are_called_different_about_one_time_in_twenty(monkeypatch):
    monkeypatch.setattr(intervals, "_DRAWS", 80_000)
    random = np.random.default_rng(0)
    trials = [[resampled(random.random(200) < 0.7) for _ in range(2)] for _ in range(200)]
    different = sum(a.gain_over(b, "accuracy")["outcome"] != "unclear" for a, b in trials)
    assert 3 <= different <= 19
