"""The precision and recall of a whole link or dedupe job, from known matches that may be few."""

from typing import Any

import numpy as np

from kmatch.matching.records import estimates
from kmatch.matching.records.estimates import DRAWS, Figure
from kmatch.training.from_matches.record_weights import Outcome

# Units are resampled in at most this many groups, which bounds the memory.
_MOST_GROUPS = 500


def job_figures(outcome: Outcome) -> dict[str, Any]:
    """Each with its 95% interval, for a report.

    An unlisted pair may be right, so the labels only bound the precision: it is at least the share
    that they confirm, and at most the share that they do not rule out. Between those bounds, the
    model's own probabilities decide.
    """
    found, missed, wrong, given = _resampled(outcome)
    precision, recall = estimates.draws(outcome.solution, outcome.solution.decisions())
    # Half a pair of doubt keeps a few flawless results from giving an interval of no width.
    doubt = np.random.default_rng(1).gamma(0.5, 2, (2, DRAWS))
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
    }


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
