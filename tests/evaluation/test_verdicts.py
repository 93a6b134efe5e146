"""Simulated verdicts. `python -m tests.evaluation.test_verdicts` prints the rates."""

import numpy as np
import pytest
from scipy import stats

from kmatch.evaluation.verdicts import judged
from tests.evaluation.test_differences import REGIMES, simulated_arms

LOOKS = (3, 5, 8, 12, 20)
LIFT = 0.4


def verdicts(count, regime, looks, lift=0.0, margin=1e-9):
    """A user adds seeds until there is a verdict."""
    random, found = np.random.default_rng(0), []
    for _ in range(count):
        table = np.subtract(*simulated_arms(random, "accuracy", regime, looks[-1], lift))
        each = (judged(table[:n], margin, k, most_seeds=0) for k, n in enumerate(looks, 1))
        found.append(next((x["verdict"] for x in each if x["verdict"] != "undecided"), None))
    return found


def false_differences(count, regime, looks):
    return np.mean([each in ("better", "worse") for each in verdicts(count, regime, looks)])


def false_equivalences(count, regime, looks):
    """The arms differ by just the margin."""
    random = np.random.default_rng(1)
    tables = (
        np.subtract(*simulated_arms(random, "accuracy", regime, 20, LIFT)) for _ in range(300)
    )
    truth = np.mean([table.mean() for table in tables])
    return verdicts(count, regime, looks, LIFT, truth).count("equivalent") / count


@pytest.mark.parametrize("regime", REGIMES)
def test_equal_arms_are_seldom_told_apart_however_often_seeds_are_added(regime):
    assert 0.025 <= false_differences(400, regime, LOOKS) <= 0.085


@pytest.mark.parametrize("regime", REGIMES)
def test_arms_that_differ_by_the_margin_are_seldom_equivalent(regime):
    assert false_equivalences(300, regime, LOOKS) <= 0.05


def test_equal_arms_are_found_equivalent():
    assert verdicts(50, "residual only", (5, 10), margin=0.05).count("equivalent") >= 44


def test_the_seeds_that_would_decide_are_those_of_a_t_interval():
    gains = np.array([0.05, -0.01, 0.02])
    table = np.tile(gains[:, None], 5000)
    enough = next(
        n for n in range(4, 99) if stats.t.ppf(1 - 0.0125 / 2, n - 1) * 0.03 / n**0.5 < 0.02
    )
    assert judged(table, 0.01) == {"verdict": "undecided", "more_seeds": enough - 3}


def test_seeds_cannot_make_up_for_few_examples_and_one_seed_decides_nothing():
    by_example = np.tile([0.5, -0.5], (3, 50))
    assert judged(by_example, 0.01) == {"verdict": "undecided", "more_seeds": None}
    assert judged(np.ones((1, 5000)), 0.01)["verdict"] == "undecided"


@pytest.mark.parametrize(("look", "least"), [(1, 3.841 / 33.841), (2, 6.239 / 36.239)])
def test_arms_that_agree_on_few_examples_get_wilsons_bound_at_each_looks_level(look, least):
    alike = np.zeros((3, 30))
    assert judged(alike, least + 1e-3, look)["verdict"] == "equivalent"
    assert judged(alike, least - 1e-3, look)["verdict"] == "undecided"


if __name__ == "__main__":
    for regime in REGIMES:
        for rate in (false_differences, false_equivalences):
            once, often = (rate(3000, regime, looks) for looks in (LOOKS[:1], LOOKS))
            print(f"{regime}, {rate.__name__}: {once:.1%} at 3 seeds, {often:.1%} up to 20")
