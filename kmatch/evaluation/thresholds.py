"""The threshold that gives a required precision or recall on new pairs, and not just on these."""

import dataclasses
import math
from typing import Literal

import numpy as np
from scipy import special

from kmatch.errors import InputError
from kmatch.evaluation.calibration import MIN_GAP

CONFIDENCE = 0.9


@dataclasses.dataclass(frozen=True)
class Requirement:
    """The least precision or recall that decisions must have."""

    metric: Literal["precision", "recall"]
    minimum: float

    def __post_init__(self) -> None:
        if not (isinstance(self.minimum, float | np.floating) and 0 < self.minimum < 1):
            raise InputError(
                f"--min-{self.metric} is a share between 0 and 1, such as 0.95, not "
                f"{self.minimum!r}.{' No data can show 100%.' * (self.minimum in (1, 100))}"
            )

    def __str__(self) -> str:
        return f"a {self.metric} of {100 * self.minimum:g}%"

    def check_evidence(self, is_match: np.ndarray) -> None:
        """Refuses labels on which not even a perfect model could show it."""
        fewest = math.ceil(math.log(1 - CONFIDENCE) / math.log(self.minimum))
        if (matches := int(is_match.sum())) < fewest:
            raise InputError(
                f"Too few matches to tell: showing {self} takes at least {fewest:,}, and the data "
                f"has {matches:,}. Label more pairs, or ask for less."
            )
        if is_match.all():
            raise InputError("Every pair is a match, so precision is unknown. Add non-matches.")


def threshold_for(
    requirement: Requirement, probabilities: np.ndarray, is_match: np.ndarray
) -> float:
    """The threshold that meets `requirement` with `CONFIDENCE`, at the least cost to the other.

    The cut that just reaches a figure on a sample misses it about half the time on new pairs. So
    what must reach it is the figure's lower confidence bound. Raises `InputError` if none does."""
    order = np.argsort(-np.asarray(probabilities, np.float64), kind="stable")
    scores, is_match = np.asarray(probabilities, np.float64)[order], np.asarray(is_match)[order]
    requirement.check_evidence(is_match)
    matches = int(is_match.sum())
    below = np.append(scores[1:], 0.0)
    cuts = np.append(np.flatnonzero(-np.diff(scores) >= MIN_GAP), len(scores) - 1)
    accepted, found = cuts + 1, np.cumsum(is_match)[cuts]
    trials = accepted if requirement.metric == "precision" else np.full(len(cuts), matches)
    bounds = _lower_bound(found, trials)
    if not len(fit := np.flatnonzero(bounds >= requirement.minimum)):
        raise _out_of_reach(requirement, found, trials, bounds)
    # Of two cuts that cost the same, the one that is better on the required figure wins.
    costs = (accepted - found)[fit], -found[fit]
    cut = cuts[fit[np.lexsort(costs if requirement.metric == "precision" else costs[::-1])[0]]]
    return float(np.float32((scores[cut] + below[cut]) / 2))


def _lower_bound(right: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Clopper and Pearson's one-sided bound on a share."""
    bounds = special.betaincinv(np.maximum(right, 1), trials - right + 1, 1 - CONFIDENCE)
    return np.where(right > 0, bounds, 0.0)


def _out_of_reach(
    requirement: Requirement, right: np.ndarray, trials: np.ndarray, bounds: np.ndarray
) -> InputError:
    best = int(bounds.argmax())
    is_near = right[best] >= requirement.minimum * trials[best]
    return InputError(
        f"No threshold reaches {requirement}{' with enough evidence' * int(is_near)}. At the best "
        f"one, {right[best]:,} of {trials[best]:,} accepted pairs are matches, which supports "
        f"{math.floor(1000 * bounds[best]) / 1000:.1%}. Ask for that or less, or "
        f"{'label more pairs' if is_near else 'improve the model'}."
    )
