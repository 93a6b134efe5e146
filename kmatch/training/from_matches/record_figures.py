"""The precision and recall of a whole link or dedupe job, from known matches that may be few."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

from kmatch.matching.records import estimates
from kmatch.matching.records.estimates import DRAWS, Figure
from kmatch.training.from_matches.record_weights import Outcome

# Units are resampled in at most this many groups, which bounds the memory.
_MOST_GROUPS = 500
_SHORT_REACH = 0.85


def job_figures(outcome: Outcome) -> dict[str, Any]:
    """Each with its 95% interval, for a report.

    An unlisted pair may be right, so the labels only bound the precision: it is at least the share
    that they confirm, and at most the share that they do not rule out. Between those bounds, the
    model's own probabilities decide.
    """
    found, missed, wrong, given = _resampled(outcome)
    precision, recall = estimates.draws(outcome.solution, outcome.solution.decisions())
    rng = np.random.default_rng(1)
    if reach := _reach_of_list(outcome):
        # Either the list has only the easy matches, or the precision is at most its reach.
        if_random = np.minimum(precision, rng.uniform(0, reach, DRAWS))
        precision += (if_random - precision) * rng.beta(0.1, 0.3, DRAWS)
    # Half a pair of doubt keeps a few flawless results from giving an interval of no width.
    doubt = rng.gamma(0.5, 2, (2, DRAWS))
    precision = np.clip(precision, found / (given + doubt[0]), 1 - wrong / (given + doubt[0]))
    if outcome.is_sample:
        recall = found / (found + missed + doubt[1])
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    counts = outcome.counts
    return {
        "precision": _entry(precision),
        "recall": _entry(recall),
        "f1": _entry(f1),
        "known_pairs": int(np.sum(counts.found + counts.missed) // 2),
        "confirmed_share": float(counts.found.sum() / max(counts.given.sum(), 1)),
        "is_sample": outcome.is_sample,
        "reach": reach,
    }


def _reach_of_list(outcome: Outcome) -> float | None:
    """The surest share of the accepted pairs that holds the known matches.

    None if they are spread over all, as random matches are when the accepted pairs are right.
    """
    solution = outcome.solution
    accepted = solution.found.take(solution.scores > 0)
    are_listed = outcome.labelled.said_of(solution.data, accepted.pairs)[0]
    if not (outcome.is_sample and are_listed.any()):
        return None
    ranks = (rankdata(-solution.model.scores(accepted))[are_listed] - 0.5) / len(accepted)
    reach, error = 2 * float(ranks.mean()), (3 * len(ranks)) ** -0.5
    return reach if reach + 2 * error < 1 and reach < _SHORT_REACH else None


def _resampled(outcome: Outcome) -> np.ndarray:
    """`[4, DRAWS]` totals of the counts, by the Bayesian bootstrap."""
    rng = np.random.default_rng(0)
    units = np.unique(outcome.labelled.units, return_inverse=True)[1]
    groups = (rng.permutation(units.max() + 1) % _MOST_GROUPS)[units]
    sums = np.stack([np.bincount(groups, column) for column in vars(outcome.counts).values()])
    return sums @ rng.exponential(size=(sums.shape[1], DRAWS))


def _entry(draws: np.ndarray) -> dict[str, Any]:
    figure = Figure.of(draws)
    return {"figure": figure.value, "interval": [figure.low, figure.high]}
