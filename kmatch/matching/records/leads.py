"""In a table whose rows seldom have two duplicates, a pair counts by its lead over the next best.

Only known matches can show that a table is like this, so only a trained run has these weights.
"""

from collections.abc import Mapping

import numpy as np

# Beyond these log odds, one pair is no better than another. So near copies are not rivals, and a
# row with no other candidate gets no greater lead than in a large table.
_HOPELESS, _SURE = -6.0, 4.0
_KEYS = ("lead", "score beside the lead", "bias beside the lead")


def lead_features(pairs: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
    """For each of a table's candidates, what can have a weight once all of them are scored."""
    # Each pair appears twice: once for each of its records.
    ends, own = pairs.ravel(), np.clip(scores, _HOPELESS, _SURE).repeat(2)
    order = np.lexsort((-own, ends))
    ranks = np.arange(len(ends)) - np.searchsorted(ends[order], ends[order])
    best, second = np.full((2, ends.max(initial=0) + 1), _HOPELESS)
    for top, rank in ((best, 0), (second, 1)):
        top[ends[order[ranks == rank]]] = own[order[ranks == rank]]
    best_other = np.where(own < best[ends], best[ends], second[ends])
    leads = (own - best_other).reshape(-1, 2)
    return dict(zip(_KEYS, (leads.min(axis=1), own[::2], np.ones(len(pairs))), strict=True))


def has_leads(weights: Mapping[str, float]) -> bool:
    """Whether a pair's score depends on the other candidates."""
    return _KEYS[0] in weights


def with_leads(pairs: np.ndarray, scores: np.ndarray, weights: Mapping[str, float]) -> np.ndarray:
    """The candidates' log odds, in view of each other."""
    if not has_leads(weights):
        return scores
    return scores + sum(weights[key] * x for key, x in lead_features(pairs, scores).items())


def without_leads(weights: Mapping[str, float]) -> dict[str, float]:
    """The weights that score each pair on its own."""
    return {key: weight for key, weight in weights.items() if key not in _KEYS}
