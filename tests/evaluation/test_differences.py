"""Simulated comparisons. `python -m tests.evaluation.test_differences` prints the rates."""

import itertools

import numpy as np
import pytest
from scipy import stats

from kmatch.data import Pairs
from kmatch.evaluation.differences import contributions, paired_difference
from kmatch.evaluation.metrics import Outcomes

# The SD of a run's luck, and of what an example is to one arm. Each answer's own noise has SD 1.
REGIMES = {
    "residual only": (0.0, 0.0),
    "seeds dominate": (0.4, 0.0),
    "examples dominate": (0.0, 3.0),
    "both": (0.15, 1.5),
}
ROWS, GROUPS, CANDIDATES = 750, 250, 4


def simulated_arms(random, metric, regime, seeds, lift=0.0):
    """Two arms' `[seeds, units]`, on new examples. The first has `lift` more skill."""
    by_seed, by_example = REGIMES[regime]
    units = GROUPS if metric == "map" else ROWS
    skill = (
        random.normal(1, 1, units)
        + random.normal(0, by_seed, (2, seeds, 1))
        + random.normal(0, by_example, (2, 1, units))
        + np.array([lift, 0])[:, None, None]
    )
    if metric == "accuracy":
        return (skill + random.normal(size=skill.shape) > 0).astype(float)
    if metric == "map":
        scores = random.normal(size=(skill.size, CANDIDATES))
        scores[:, 0] += skill.ravel()
        return 1 / (scores >= scores[:, :1]).sum(axis=1).reshape(skill.shape)
    truth = random.choice(3, units, p=[0.6, 0.3, 0.1])
    wrong = (truth + random.integers(1, 3, skill.shape)) % 3
    predicted = np.where(skill + random.normal(size=skill.shape) > 0, truth, wrong)
    pairs = Pairs(map(str, range(units)), ["b"] * units, truth)
    runs = [outcomes_of(pairs, run) for run in predicted.reshape(-1, units)]
    return np.reshape([contributions(run, False)[metric] for run in runs], skill.shape)


def outcomes_of(pairs, predicted):
    return Outcomes(pairs, ["0", "1", "2"], np.eye(3)[predicted], predicted, None)


def trials(count, *case, lift=0.0):
    random = np.random.default_rng(0)
    return [paired_difference(*simulated_arms(random, *case, lift)) for _ in range(count)]


def share(found, *outcomes):
    return np.mean([each["outcome"] in outcomes for each in found])


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize("metric", ["accuracy", "map"])
@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_equal_arms_are_called_different_about_one_time_in_twenty(metric, regime, seeds):
    assert 0.02 <= share(trials(600, metric, regime, seeds), "better", "worse") <= 0.08


@pytest.mark.parametrize("regime", ["residual only", "examples dominate"])
def test_one_seed_is_calibrated_where_seeds_do_not_matter(regime):
    assert 0.03 <= share(trials(2000, "accuracy", regime, 1), "better", "worse") <= 0.07


@pytest.mark.parametrize("metric", ["accuracy", "map"])
def test_a_planted_gain_is_found_and_its_interval_holds_the_truth(metric):
    found = trials(400, metric, "both", 3, lift=1.5)
    truth = np.mean([each["difference"] for each in found])
    assert share(found, "better") > 0.8 and share(found, "worse") == 0
    assert np.mean([low <= truth <= high for low, high in (f["interval"] for f in found)]) > 0.92


def test_where_only_seeds_or_only_examples_vary_it_is_a_t_interval():
    gains = np.random.default_rng(0).normal(0.1, 0.2, 2000)
    for table, sample in (
        (np.tile(gains[:3, None] / 2, 2000), gains[:3] / 2),
        (np.tile(gains, (3, 1)), gains),
        (gains[None], gains),
    ):
        expected = stats.ttest_1samp(sample, 0).confidence_interval()
        assert paired_difference(table, 0 * table)["interval"] == pytest.approx(list(expected))


@pytest.mark.parametrize(("gain", "fragile"), [(0.005, True), (0.1, False)])
def test_a_gain_that_rests_on_seeds_agreeing_by_luck_is_marked(gain, fragile):
    noise = np.random.default_rng(0).normal(0, 0.5, (3, 2000))
    found = paired_difference(noise - noise.mean(axis=1, keepdims=True) + gain, 0 * noise)
    assert (found["outcome"], found["fragile"]) == ("better", fragile)


@pytest.mark.parametrize("units", [1, 3])
def test_a_few_examples_that_all_agree_prove_nothing(units):
    assert paired_difference(np.ones((3, units)), np.zeros((3, units)))["outcome"] == "unclear"


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
@pytest.mark.parametrize("by_group", [False, True])
def test_contributions_are_the_jackknifes_pseudo_values(metric, by_group):
    random = np.random.default_rng(0)
    truth, groups = (
        random.choice(3, 900, p=[0.6, 0.3, 0.1]),
        np.sort(random.integers(300, size=900)),
    )
    predicted = np.where(random.random(900) < 0.7, truth, random.integers(3, size=900))
    pairs = Pairs(["a"] * 900, ["b"] * 900, truth, groups)
    whole = outcomes_of(pairs, predicted)
    found, figure = contributions(whole, by_group)[metric], whole.figures()[metric]
    assert found.mean() == pytest.approx(figure)
    for unit in range(20):
        kept = (whole.groups if by_group else np.arange(900)) != unit
        without = outcomes_of(pairs.take(kept), predicted[kept]).figures()[metric]
        pseudo = len(found) * figure - (len(found) - 1) * without
        assert found[unit] == pytest.approx(pseudo, abs=0.06)


def test_ranking_goes_by_the_groups_that_have_a_right_answer():
    pairs = Pairs(list("aabbcc"), list("uvwxyz"), [1, 0, 0, 0, 0, 1])
    scores = np.array([0.9, 0.1, 0.5, 0.4, 0.8, 0.3])
    outcomes = Outcomes(pairs, ["0", "1"], np.stack([1 - scores, scores], 1), np.zeros(6, int), 1)
    assert contributions(outcomes, True)["map"].tolist() == [1, 0.5]


if __name__ == "__main__":
    for metric, regime in itertools.product(["accuracy", "macro_f1", "map"], REGIMES):
        count = 1000 if metric == "macro_f1" else 4000
        equal = [share(trials(count, metric, regime, n), "better", "worse") for n in (1, 2, 3, 5)]
        planted = [trials(300, metric, regime, n, lift=1.0) for n in (2, 3, 5)]
        gain = np.mean([each["difference"] for each in planted[-1]])
        print(f"{metric}, {regime}: equal, 1 2 3 5 seeds:", *map("{:.1%}".format, equal), end="; ")
        print(f"gain {gain:.3f}, 2 3 5 seeds:", *(f"{share(f, 'better'):.0%}" for f in planted))
