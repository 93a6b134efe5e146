"""The best links that give no row two partners."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

_PAIRS_AT_ONCE = 2000


def one_to_one(
    rows: np.ndarray, columns: np.ndarray, probabilities: np.ndarray, threshold: float
) -> np.ndarray:
    """Which distinct pairs to link, for the greatest sum of their margins over `threshold`."""
    chosen = np.zeros(len(rows), bool)
    kept = np.flatnonzero(probabilities >= threshold)
    for batch in _batches(rows[kept], columns[kept]) if len(kept) else ():
        some = kept[batch]
        margins = probabilities[some].astype(float) - threshold
        chosen[some] = _best(rows[some], columns[some], margins)
    return chosen


def _batches(rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """Groups of pairs that share no row, since the solver's time is quadratic in what it gets."""
    others = rows.max() + 1 + columns
    size = others.max() + 1
    graph = sparse.coo_array((np.ones(len(rows), bool), (rows, others)), shape=(size, size))
    parts = csgraph.connected_components(graph, directed=False)[1][rows]
    order = np.argsort(parts, kind="stable")
    batches = np.bincount(parts).cumsum()[parts[order]] // _PAIRS_AT_ONCE
    return np.split(order, np.flatnonzero(np.diff(batches)) + 1)


def _best(rows: np.ndarray, columns: np.ndarray, margins: np.ndarray) -> np.ndarray:
    lefts, rights = (np.unique(side, return_inverse=True)[1] for side in (rows, columns))
    height, width = lefts.max() + 1, rights.max() + 1
    # Each row also gets a column of its own, which stands for no link and so loses only a tie.
    alone = np.arange(height)
    gains = np.r_[1 + 1e-9 + margins, np.ones(height)]
    graph = sparse.csr_array((gains, (np.r_[lefts, alone], np.r_[rights, width + alone])))
    _, partners = csgraph.min_weight_full_bipartite_matching(graph, maximize=True)
    return partners[lefts] == rights
