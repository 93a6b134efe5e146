"""Active learning: picks the pairs whose labels would improve a result most."""

import numpy as np
from scipy.special import expit, logit

from kmatch.matching.records.pair_numbers import pair_keys
from kmatch.matching.records.regression import Design
from kmatch.matching.records.rules import no_pairs
from kmatch.matching.records.solution import Clustering, Solution

_POOL = 4000
# No label-free decision is taken to be surer than this.
_LEAST_DOUBT = 0.03


def questions(solution: Solution, count: int, skipped: np.ndarray | None = None) -> np.ndarray:
    """Up to `count` pairs of rows, best first. None is decided by a label, or among `skipped`.

    They take turns: a pair that teaches the model most, and one that settles most by itself.
    """
    data, found = solution.data, solution.found
    is_open = solution.rules.verdicts(found.pairs) == 0
    asked = data.record_of[no_pairs() if skipped is None else skipped]
    is_open &= ~np.isin(pair_keys(found.pairs), pair_keys(asked))
    lists = _teaching(solution, is_open, count), _settling(solution, is_open)
    turns = np.concatenate([np.arange(len(each)) for each in lists])
    places = np.concatenate(lists)[np.argsort(turns, kind="stable")]
    # If few pairs are in doubt, the others follow by their nearness to the threshold.
    distances = np.abs(expit(solution.scores) - solution.threshold)
    rest = np.flatnonzero(is_open)[np.argsort(distances[is_open], kind="stable")[:count]]
    places = np.r_[_one_for_each_merge(solution, places), rest]
    firsts = np.sort(np.unique(places, return_index=True)[1])
    return data.first_rows[found.pairs[places[firsts[:count]]]]


def _teaching(solution: Solution, is_open: np.ndarray, count: int) -> np.ndarray:
    """The candidates that would most narrow the doubt about the others' scores (A-optimality)."""
    rng = np.random.default_rng(len(solution.rules.labels))
    weights = np.exp(-np.abs(solution.scores) / 2) * is_open
    size = min(_POOL, int(np.count_nonzero(weights)))
    if not size:
        return np.zeros(0, np.int64)
    pool = np.argsort(rng.exponential(size=len(weights)) / np.maximum(weights, 1e-30))[:size]
    scores = solution.scores[pool]
    x = Design.of(solution.model, solution.found.take(pool)).matrix

    places = np.searchsorted(
        pair_keys(solution.found.pairs), pair_keys(solution.rules.labels.pairs)
    )
    known = Design.of(solution.model, solution.found.take(places))
    information = (known.matrix.T * _variance(known.scores)) @ known.matrix
    covariance = np.linalg.inv(information + np.eye(x.shape[1]))
    # A wrong model is most often wrong in what it accepts, however sure it is.
    doubt = _variance(np.where(scores > 0, scores / 2, scores))
    at_stake = (x.T * doubt) @ x

    chosen = []
    directions = x @ covariance
    for _ in range(min(count // 2 + 1, size, 200)):
        spread = (directions * x).sum(axis=1)
        gains = doubt * ((directions @ at_stake) * directions).sum(axis=1) / (1 + doubt * spread)
        chosen.append(best := int(gains.argmax()))
        shrink = doubt[best] / (1 + doubt[best] * spread[best])
        directions = directions - shrink * np.outer(x @ directions[best], directions[best])
        doubt[best] = 0
    return pool[chosen]


def _settling(solution: Solution, is_open: np.ndarray) -> np.ndarray:
    """The candidates behind the decisions that are expected to get most pairs of rows wrong."""
    decisions = solution.decisions()
    right = np.where(decisions.are_accepted, decisions.probabilities, 1 - decisions.probabilities)
    wrong = np.maximum(expit(-logit(right) / 2), _LEAST_DOUBT * (right < 1))
    places = np.searchsorted(pair_keys(solution.found.pairs), pair_keys(decisions.pairs))
    order = np.argsort(-wrong * decisions.sizes, kind="stable")
    return places[order][is_open[places[order]] & (wrong[order] > _LEAST_DOUBT)]


def _one_for_each_merge(solution: Solution, places: np.ndarray) -> np.ndarray:
    """Drops the pairs between two clusters that an earlier pair already asks about."""
    if not isinstance(solution, Clustering):
        return places
    ends = solution.clusters[solution.data.first_rows[solution.found.pairs[places]]]
    return places[np.sort(np.unique(pair_keys(ends), return_index=True)[1])]


def _variance(scores: np.ndarray) -> np.ndarray:
    return expit(scores) * expit(-scores)
