"""How good a result probably is, when its truth is not known."""

import dataclasses
import math

import numpy as np
from scipy.special import expit, logit

from kmatch.matching.records.field_comparing import DIFFERENT, MISSING
from kmatch.matching.records.rules import Labels
from kmatch.matching.records.solution import Decisions, Solution

DRAWS = 2000
FEWEST_MATCHES = 10

# A model's log odds may be off by about this much throughout. Labels of both kinds narrow it.
_SHIFT, _LABELS_TO_HALVE = 1.5, 100
# Some errors are those that the model is sure of: about this share, with a long tail.
_UNFORESEEN = (0.6, 16.0)
# The probabilities of single pairs understate how sure a cluster or a link is, by up to this.
_SLOPES = (1.0, 4.0)
_DOUBTFUL = 0.2


@dataclasses.dataclass(frozen=True)
class Figure:
    """An estimate from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: np.ndarray) -> "Figure":
        """The median of some draws, and their spread, widened to whole per cents."""
        value, low, high = np.quantile(draws, [0.5, 0.025, 0.975]).tolist()
        return cls(value, math.floor(low * 100) / 100, min(math.ceil(high * 100) / 100, 1.0))


@dataclasses.dataclass(frozen=True)
class AccuracyEstimate:
    """Of the pairs of rows in a whole result.

    Attributes:
        doubtful: How many decisions have a probability from 0.2 to 0.8.
        disputed_field: A telling field in which many accepted pairs differ, and their share.
    """

    precision: Figure
    recall: Figure
    f1: Figure
    doubtful: int
    disputed_field: tuple[str, float] | None


def estimate(solution: Solution, found: np.ndarray | None = None) -> AccuracyEstimate | None:
    """From the model's own probabilities. None if it accepted too few pairs to say.

    Args:
        found: Whether a result that was not told of them has each of some random matches. If it
            is given, recall is measured on them.
    """
    decisions = solution.decisions()
    if decisions.are_accepted.sum() + np.sum(solution.data.copies > 1) < FEWEST_MATCHES:
        return None
    precision, recall = draws(solution, decisions)
    doubtful = int(np.sum(np.abs(decisions.probabilities - 0.5) <= 0.5 - _DOUBTFUL))
    rng = np.random.default_rng(1)
    disputed = None if len(solution.rules.labels.non_matches) else _disputed_field(solution)
    if disputed:  # Either nearly all those pairs are right, or nearly none.
        precision = precision * (1 - np.minimum(1.2 * disputed[1], 1) * rng.beta(0.3, 0.3, DRAWS))
    if found is not None:
        recall = rng.beta(found.sum() + 0.5, (~found).sum() + 0.1, DRAWS)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    return AccuracyEstimate(
        Figure.of(precision), Figure.of(recall), Figure.of(f1), doubtful, disputed
    )


def are_a_sample(labels: Labels) -> bool:
    """Whether labels can measure recall. Those that say no too were picked for being hard."""
    return len(labels.matches) >= FEWEST_MATCHES and not len(labels.non_matches)


def draws(solution: Solution, decisions: Decisions) -> tuple[np.ndarray, np.ndarray]:
    """`DRAWS` plausible values of the precision, and of the recall."""
    rng, data = np.random.default_rng(0), solution.data
    told = min(len(solution.rules.labels.non_matches), len(solution.rules.labels.matches)) * 2
    shifts = rng.normal(0, _SHIFT / (1 + told / _LABELS_TO_HALVE), DRAWS)
    grid = np.linspace(-20, 20, 161)
    places = np.rint((np.clip(logit(decisions.probabilities), -20, 20) + 20) * 4).astype(int)
    accepted, refused = (
        np.bincount(places, decisions.sizes * (decisions.are_accepted == side), len(grid))
        for side in (True, False)
    )
    if not data.has_two_tables:
        accepted[-1] += data.copies @ (data.copies - 1) / 2
    chances = expit(rng.uniform(*_SLOPES, (DRAWS, 1)) * grid + shifts[:, None])
    right, missed = chances @ accepted + 1e-9, chances @ refused
    unforeseen = np.maximum(rng.beta(*_UNFORESEEN, (2, DRAWS)) - 0.01, 0)
    precision = right / (accepted.sum() + 1e-9) * (1 - unforeseen[0])
    recall = right / (right + missed) * (1 - unforeseen[1])
    return precision, recall


def _disputed_field(solution: Solution) -> tuple[str, float] | None:
    """Only labels can say whether such pairs are one thing that changed, or two related things."""
    found = solution.found
    is_accepted = expit(solution.scores) >= solution.threshold
    is_accepted &= solution.rules.verdicts(found.pairs) == 0
    shares = {}
    for field in solution.data.main_fields:
        levels = found.fields[field.name].level[is_accepted]
        is_telling = field.kind.has_words and len(field.values) > np.count_nonzero(field.codes) / 3
        if is_telling and np.sum(levels != MISSING) >= FEWEST_MATCHES:
            shares[field.name] = float(np.mean(levels[levels != MISSING] == DIFFERENT))
    worst = max(shares.items(), key=lambda each: each[1], default=None)
    return worst if worst and 0.3 <= worst[1] <= 0.9 else None
