"""Pearson's and Spearman's correlations, with each row's influence on them.

A row's influence is the derivative of the figure by that row's weight. Intervals and comparisons
resample those, which spares ranking every resample anew. A constant correlates with nothing: 0.
"""

import numpy as np

CORRELATIONS = ("spearman", "pearson")


def pearson(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The linear correlation, and each row's influence."""
    if not (np.ptp(x) and np.ptp(y)):
        return 0.0, np.zeros(len(x))
    a, b = _standardised(x), _standardised(y)
    r = float(np.clip(np.mean(a * b), -1, 1))
    return r, (a * b - r * (a**2 + b**2) / 2) / len(x)


def spearman(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The correlation of ranks, which ties share, and each row's influence."""
    ones = np.ones(len(x))
    ranks = _sum_above(x, ones), _sum_above(y, ones)
    r, influences = pearson(*ranks)
    if np.ptp(x) and np.ptp(y):
        # A row's weight also moves the ranks of the other rows.
        for own, other in ranks, ranks[::-1]:
            slopes = (_standardised(other) - r * _standardised(own)) / (len(x) * own.std())
            influences += _sum_above(own, slopes)
    return r, influences


def shifted(r: float, changes: np.ndarray) -> np.ndarray:
    """`r + changes`, added on Fisher's scale, where a correlation's errors are symmetric."""
    if abs(r) > 1 - 1e-9:
        return np.full(len(changes), r)
    return np.tanh(np.arctanh(r) + changes / (1 - r**2))


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _sum_above(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each row, the sum of the values with a higher key, and half of those with its own."""
    places = np.unique(keys, return_inverse=True)[1]
    sums = np.bincount(places, values)
    return (sums.sum() - np.cumsum(sums) + sums / 2)[places]
