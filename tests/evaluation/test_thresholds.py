import numpy as np
import pytest
from scipy import special, stats

from kmatch import InputError
from kmatch.evaluation.thresholds import Requirement, threshold_for


def ranked(pattern):
    """Pairs from the most probable down, as `1` for a match and `0` for none."""
    return np.linspace(0.99, 0.01, len(pattern)), np.array(list(pattern)) == "1"


def accepted(metric, minimum, pattern):
    chances, is_match = ranked(pattern)
    return int(np.sum(chances >= threshold_for(Requirement(metric, minimum), chances, is_match)))


@pytest.mark.parametrize(
    ("minimum", "needed"), [(0.9, (22, 37, 86)), (0.95, (45, 76, 179)), (0.99, (230, 387, 921))]
)
def test_the_matches_that_it_takes_are_those_of_a_binomial_test(minimum, needed):
    for errors, matches in zip((0, 1, 5), needed, strict=True):
        chances = stats.binom.cdf(errors, [matches + errors, matches + errors - 1], 1 - minimum)
        assert chances[0] <= 0.1 < chances[1]
        assert (
            accepted("precision", minimum, "0" * errors + "1" * matches + "00") == errors + matches
        )
        with pytest.raises(InputError, match="enough evidence" if errors else "Too few matches"):
            accepted("precision", minimum, "0" * errors + "1" * (matches - 1) + "00")


def test_nothing_is_given_up_for_no_gain():
    assert accepted("precision", 0.9, "1" * 100 + "0" * 50) == 100
    assert accepted("recall", 0.5, "1" * 100 + "0" * 50) == 100
    assert accepted("recall", 0.9, "1" * 36 + "001" + "0" * 20 + "1") == 39


def test_tied_pairs_stay_together():
    chances, is_match = np.repeat([0.9, 0.2], [60, 40]), np.arange(100) < 50
    with pytest.raises(InputError, match=r"No threshold reaches a precision of 90%\. .* 50 of 60"):
        threshold_for(Requirement("precision", 0.9), chances, is_match)


@pytest.mark.parametrize("minimum", [0, 1, 1.0, 95, float("nan"), "0.9"])
def test_a_requirement_is_a_share(minimum):
    with pytest.raises(InputError, match="between 0 and 1"):
        Requirement("recall", minimum)


@pytest.mark.parametrize("metric", ["precision", "recall"])
def test_the_requirement_holds_in_the_population_nine_times_in_ten(metric):
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        is_match = random.random(2000) < 0.1
        chances = special.expit(random.normal(4.0 * is_match) - 2)
        cut = special.logit(threshold_for(Requirement(metric, 0.95), chances, is_match)) + 2
        found, false = 0.1 * stats.norm.sf(cut - 4), 0.9 * stats.norm.sf(cut)
        held.append(found / (found + false if metric == "precision" else 0.1) >= 0.95)
    assert 0.87 < np.mean(held) < 0.99
