"""The best links that give no row two partners."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


def one_to_one(
    rows: np.ndarray, columns: np.ndarray, probabilities: np.ndarray, threshold: float
) -> np.ndarray:
    """Which distinct pairs to link, for the greatest sum of their margins over `threshold`."""
    chosen = np.zeros(len(rows), bool)
    kept = np.flatnonzero(probabilities >= threshold)
    lefts, rights = (np.unique(side[kept], return_inverse=True)[1] for side in (rows, columns))
    if not len(kept):
        return chosen
    height, width = lefts.max() + 1, rights.max() + 1
    # Each row also gets a column of its own, which stands for no link and so loses only a tie.
    alone = np.arange(height)
    gains = np.r_[1 + 1e-9 + (probabilities[kept].astype(float) - threshold), np.ones(height)]
    graph = sparse.csr_array((gains, (np.r_[lefts, alone], np.r_[rights, width + alone])))
    _, partners = csgraph.min_weight_full_bipartite_matching(graph, maximize=True)
    chosen[kept] = partners[lefts] == rights
    return chosen
