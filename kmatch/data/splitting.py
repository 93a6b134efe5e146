"""Splits pairs so that nothing held out has been seen in training."""

from collections.abc import Sequence

import numpy as np

from kmatch import console
from kmatch.data.negatives import pair_ids, text_ids
from kmatch.data.pairs import Pairs
from kmatch.errors import InputError

# More than this would slow each evaluation and hardly narrow its interval.
_MOST_HELD_OUT = 10_000
_FEWEST_FOR_TEST = 10
_FEWEST_FOR_DEV = {"labelled": 2, "matches": 3}


def split_rows(pairs: Pairs, share: float, parts: int, seed: int) -> list[np.ndarray]:
    """Row numbers for training, then for each of `parts` held-out sets of about `share`.

    Rows that belong together stay together, and each class is shared out evenly. With too few
    rows for two held-out sets there is one.
    """
    units = _units(pairs)
    sizes = np.bincount(units)
    needed = _FEWEST_FOR_DEV["matches" if pairs.negatives else "labelled"]
    if len(sizes) < needed:
        raise InputError(
            f"{pairs.source or 'The data'}: too small to hold out a dev set. That takes at least "
            f"{needed} rows that are not the same pair or group, and it has {len(sizes)}. "
            "Add rows, or give a dev file with --dev."
        )
    if len(sizes) < _FEWEST_FOR_TEST:
        parts = 1
    share = min(share, _MOST_HELD_OUT / len(pairs))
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


def _units(pairs: Pairs) -> np.ndarray:
    """Numbers the sets of rows that have to stay together."""
    ids1, ids2 = text_ids(pairs.texts1, pairs.texts2)
    always = [pair_ids(ids1, ids2)]
    if pairs.groups is not None:
        numbers = {name: number for number, name in enumerate(dict.fromkeys(pairs.groups))}
        always.append(np.fromiter(map(numbers.__getitem__, pairs.groups), np.int64))
    loosest = _components(always)

    stricter = []
    if pairs.negatives:
        stricter.append(("text", np.stack([ids1, ids2])))
    # Two classes and a repeated text1 make a ranking task, whose groups are its queries.
    if pairs.negatives or (pairs.groups is None and len(pairs.label_counts()) == 2):
        stricter.append(("text1", ids1))
    for name, key in stricter:
        units = _components([*always, key])
        sizes = np.bincount(units)
        small = sizes[sizes <= max(10, len(pairs) / 10)]
        if np.array_equal(units, loosest) or (len(small) > 2 and small.sum() >= len(pairs) / 3):
            return units
        console.note(f"So many rows share a {name} that the same {name} may be in several splits.")
    return loosest


def _components(keys: Sequence[np.ndarray]) -> np.ndarray:
    """Joins rows that share a value of any key. A key is `[rows]`, or `[values a row, rows]`."""
    from scipy.sparse import coo_array, csgraph

    size = keys[0].shape[-1]
    starts, ends = [], []
    for key in keys:
        _, first, inverse = np.unique(key.ravel(), return_index=True, return_inverse=True)
        starts.append(np.arange(key.size) % max(size, 1))
        ends.append(first[inverse] % max(size, 1))
    links = np.concatenate(starts), np.concatenate(ends)
    graph = coo_array((np.ones(len(links[0]), bool), links), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1]


def _rarest_label(pairs: Pairs, units: np.ndarray) -> np.ndarray:
    """For each unit, its rarest class, counted from the commonest; -1 if it has no label."""
    counts = pairs.label_counts()
    ranks = pairs.label_ids(sorted(counts, key=lambda name: -counts[name]))
    rarest = np.full(units.max() + 1, -1)
    np.maximum.at(rarest, units, ranks)
    return rarest
