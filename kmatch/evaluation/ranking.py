"""Ranking metrics in which tied scores count as a random order, never as the file's order."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

from kmatch.tables.cell_values import is_number, number

RANKING_METRICS = ("map", "mrr", "ndcg")


def rank_groups(
    groups: np.ndarray, scores: np.ndarray, relevant: np.ndarray
) -> dict[str, np.ndarray]:
    """Each group's average precision, reciprocal rank and nDCG; NaN where nothing is relevant.

    Each is the exact mean over all orders of tied rows (McSherry and Najork 2008). `groups` are
    numbered from 0 with no gaps.
    """
    order = np.lexsort((-scores, groups))
    groups, scores, relevant = groups[order], scores[order], relevant[order].astype(np.int64)
    rows = np.arange(len(groups))
    opens_group = np.concatenate([[True], groups[1:] != groups[:-1]])
    opens_tie = opens_group | np.concatenate([[True], scores[1:] != scores[:-1]])
    ties = np.cumsum(opens_tie) - 1
    group_start, tie_start = rows[opens_group][groups], rows[opens_tie][ties]

    # For each position: its rank, and about the run of equal scores that it lies in, its size,
    # the right answers inside and above it, and how many of its rows come earlier.
    rank = rows - group_start + 1
    size, hits = np.bincount(ties)[ties], np.bincount(ties, relevant)[ties]
    seen = np.cumsum(relevant) - relevant
    above, earlier = seen[tie_start] - seen[group_start], rows - tie_start

    chance = hits / size
    precision = chance * (above + 1 + earlier * (hits - 1) / np.maximum(size - 1, 1)) / rank
    first = (above == 0) & (hits > 0) & (earlier <= size - hits)
    comes_first = np.zeros(len(rows))
    comes_first[first] = np.exp(
        _log_choose((size - earlier - 1)[first], hits[first] - 1)
        - _log_choose(size[first], hits[first])
    )
    answers = np.bincount(groups, relevant)
    answered = np.where(answers > 0, 1.0, np.nan)
    return {
        "map": np.bincount(groups, precision) / (answers * answered),
        "mrr": np.bincount(groups, comes_first / rank) * answered,
        "ndcg": graded_ndcg(groups, scores, relevant),
    }


def graded_ndcg(groups: np.ndarray, scores: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each group's nDCG, where a row gains its grade; NaN where no row gains anything."""
    order, ideal = np.lexsort((-scores, groups)), np.lexsort((-gains, groups))
    groups, scores = groups[order], scores[order]
    ties = np.cumsum(np.r_[0, (groups[1:] != groups[:-1]) | (scores[1:] != scores[:-1])])
    expected = (np.bincount(ties, gains[order]) / np.bincount(ties))[ties]
    discount = 1 / np.log2(np.arange(len(groups)) - np.searchsorted(groups, groups) + 2)
    best = np.bincount(groups, gains[ideal] * discount)
    return np.bincount(groups, expected * discount) / np.where(best > 0, best, np.nan)


def grades_of(labels: Sequence[str]) -> np.ndarray | None:
    """The value of each class, if there are more than two and all are numbers."""
    if len(labels) < 3 or not all(map(is_number, labels)):
        return None
    return np.array([number(label) for label in labels])


def _log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
