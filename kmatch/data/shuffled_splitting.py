"""Splits by a seeded shuffle, so that one more row moves all. Its results may not change.

Named sets keep the split that their figures come from, and runs of format 1 the one they had.
"""

import numpy as np

from kmatch.data.pairs import Pairs
from kmatch.data.splitting import FEWEST_FOR_TEST, MOST_HELD_OUT, check_enough, tied_rows


def split_rows(pairs: Pairs, share: float, parts: int, seed: int) -> list[np.ndarray]:
    """As `splitting.split_rows`, for classes."""
    units = tied_rows(pairs, may_rank=len(pairs.label_counts()) == 2)
    sizes = np.bincount(units)
    needed = check_enough(pairs, len(sizes))
    if len(sizes) < FEWEST_FOR_TEST:
        parts = 1
    share = min(share, MOST_HELD_OUT / len(pairs))
    order = np.random.default_rng(seed % 2**64).permutation(len(sizes))
    # A unit too large for a held-out set goes last, and so to training.
    order = order[np.argsort(sizes[order] > 2 * share * len(pairs), kind="stable")]
    strata = _rarest_label(pairs, units)
    part_of = np.zeros(len(sizes), np.int8)
    for stratum in np.unique(strata[strata >= 0]):
        members = order[strata[order] == stratum]
        wanted = share * sizes[members].sum()
        for part in range(1, parts + 1):
            count = np.searchsorted(np.cumsum(sizes[members]) - sizes[members] / 2, wanted)
            count = min(max(count, len(members) > 2), len(members) - 1)
            part_of[members[:count]], members = part, members[count:]

    # Negatives are drawn inside a set, which takes two units.
    fewest = 2 if pairs.negatives and len(sizes) > needed else 1
    for part in range(1, parts + 1):
        spare = order[(part_of[order] == 0) & (strata[order] >= 0)]
        # Taking from the commonest class leaves every class in training when that can be done.
        spare = spare[np.argsort(-np.bincount(strata[spare])[strata[spare]], kind="stable")]
        part_of[spare[: max(fewest - (part_of == part).sum(), 0)]] = part
    return [np.flatnonzero(part_of[units] == part) for part in range(parts + 1)]


def _rarest_label(pairs: Pairs, units: np.ndarray) -> np.ndarray:
    """For each unit, its rarest class, counted from the commonest; -1 if it has no label."""
    counts = pairs.label_counts()
    ranks = pairs.label_ids(sorted(counts, key=lambda name: -counts[name]))
    rarest = np.full(units.max() + 1, -1)
    np.maximum.at(rarest, units, ranks)
    return rarest
