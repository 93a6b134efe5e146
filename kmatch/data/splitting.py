"""Splits pairs so that nothing held out has been seen in training."""

import zlib
from collections.abc import Sequence

import numpy as np

from kmatch import console
from kmatch.data.negatives import pair_ids, text_ids
from kmatch.data.pairs import Pairs
from kmatch.errors import InputError

# More than this would slow each evaluation and hardly narrow its interval.
MOST_HELD_OUT = 10_000
FEWEST_FOR_TEST = 10
# With more rare classes than this, a row of each in every split would starve training.
_MOST_RARE_CLASSES = 20


def split_rows(
    pairs: Pairs, share: float, parts: int, seed: int, are_scores: bool = False
) -> list[np.ndarray]:
    """Row numbers for training, then for each of `parts` held-out sets of about `share`.

    Rows that belong together stay together, and each class is shared out evenly. With too few
    rows for two held-out sets there is one. Rows line up by a hash of their content, so adding
    or removing some moves hardly any of the others.
    """
    names = () if are_scores else tuple(pairs.label_counts())
    classes = np.isfinite(pairs.scores()) - 1 if are_scores else pairs.label_ids(names)
    units = tied_rows(pairs, may_rank=len(names) <= 2)
    sizes, strata = np.bincount(units), _strata(classes, units)
    order = np.argsort(_lots(pairs, units, seed), kind="stable")
    order = order[strata[order] >= 0]
    needed = check_enough(pairs, len(order))
    parts = parts if len(order) >= FEWEST_FOR_TEST else 1
    share = min(share, MOST_HELD_OUT / len(pairs))
    # A unit too large for a held-out set trains.
    must_train = sizes > max(2 * share * len(pairs), np.median(sizes[order]))
    rare = order[np.bincount(strata[order])[strata[order]] < FEWEST_FOR_TEST]
    _, first_of_class = np.unique(strata[rare], return_index=True)
    if len(first_of_class) > _MOST_RARE_CLASSES:
        must_train[rare[first_of_class]], strata[rare] = True, strata.max() + 1

    part_of = np.zeros(len(sizes), np.int8)
    by_stratum = order[np.argsort(strata[order], kind="stable")]
    for stratum in np.split(by_stratum, np.flatnonzero(np.diff(strata[by_stratum])) + 1):
        members = stratum[~must_train[stratum]]
        wanted = min(share * sizes[stratum].sum(), sizes[members].sum() / 3)
        for part in range(1, parts + 1):
            count = np.searchsorted(np.cumsum(sizes[members]) - sizes[members] / 2, wanted)
            count = min(max(count, len(members) > 2), len(members) - 1)
            # Dev and test take from opposite ends, so that neither shifts the other.
            part_of[members[:count]], members = part, members[count:][::-1]

    # Negatives are drawn inside a set, which takes two units.
    fewest = 2 if pairs.negatives and len(order) > needed else 1
    for part in range(1, parts + 1):
        spare = order[part_of[order] == 0]
        # Taking from the commonest class leaves every class in training when that can be done.
        spare = spare[np.lexsort((-np.bincount(strata[spare])[strata[spare]], must_train[spare]))]
        part_of[spare[: max(fewest - (part_of == part).sum(), 0)]] = part
    return [np.flatnonzero(part_of[units] == part) for part in range(parts + 1)]


def check_enough(pairs: Pairs, units: int) -> int:
    """The number of units that a dev set takes, having checked that there are so many."""
    needed = 3 if pairs.negatives else 2
    if units < needed:
        raise InputError(
            f"{pairs.source or 'The data'}: too small to hold out a dev set. That takes at least "
            f"{needed} rows that are not the same pair or group, and it has {units}. "
            "Add rows, or give a dev file with --dev."
        )
    return needed


def tied_rows(pairs: Pairs, may_rank: bool) -> np.ndarray:
    """Numbers the units: the sets of rows that have to stay together."""
    ids1, ids2 = text_ids(pairs.texts1, pairs.texts2)
    always = [pair_ids(ids1, ids2)]
    if pairs.groups is not None:
        numbers = {name: number for number, name in enumerate(dict.fromkeys(pairs.groups))}
        always.append(np.fromiter(map(numbers.__getitem__, pairs.groups), np.int64))
    loosest = _components(always)

    stricter = []
    if pairs.negatives:
        stricter.append(("text", np.stack([ids1, ids2])))
    # With two classes or scores, a repeated text1 is the query of a ranking task.
    if pairs.negatives or (pairs.groups is None and may_rank):
        stricter.append(("text1", ids1))
    for name, key in stricter:
        units = _components([*always, key])
        sizes = np.bincount(units)
        small = sizes[sizes <= max(10, len(pairs) / 10)]
        if np.array_equal(units, loosest) or (len(small) > 2 and small.sum() >= len(pairs) / 3):
            return units
        console.caution(
            f"So many rows share a {name} that the same {name} may be in several splits."
        )
    return loosest


def _components(keys: Sequence[np.ndarray]) -> np.ndarray:
    """Joins rows that share a value of any key. A key is `[rows]`, or `[values a row, rows]`."""
    size = keys[0].shape[-1]
    starts, ends = [], []
    for key in keys:
        _, first, inverse = np.unique(key.ravel(), return_index=True, return_inverse=True)
        starts.append(np.arange(key.size) % max(size, 1))
        ends.append(first[inverse] % max(size, 1))
    return connected(size, np.stack([np.concatenate(starts), np.concatenate(ends)], axis=1))


def connected(size: int, links: np.ndarray) -> np.ndarray:
    """Numbers the sets of rows that the `[n, 2]` links join."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(size, size))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def _strata(classes: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit's class; one more number for all that mix classes, and -1 for no label."""
    strata, labelled = np.full(units.max() + 1, -1), classes >= 0
    np.maximum.at(strata, units, classes)
    strata[units[labelled & (classes != strata[units])]] = classes.max() + 1
    return strata


def _lots(pairs: Pairs, units: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each unit, which depends only on its content and the seed."""
    if pairs.groups:
        return lots_of(text_hashes(pairs.groups), units, seed)
    return lots_of(text_hashes(pairs.texts1) + text_hashes(pairs.texts2), units, seed)


def lots_of(keys: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each unit, from the seed and the least of its rows' `text_hashes`."""
    least = np.full(units.max() + 1, np.iinfo(np.uint64).max)
    np.minimum.at(least, units, keys)
    # Mixed again, since a large unit's least key tends to be small.
    return _mixed(least ^ _mixed(np.array([seed % 2**64], np.uint64)))


def text_hashes(texts: Sequence[str]) -> np.ndarray:
    """64 bits for each text, the same in every process."""
    checksums = (zlib.crc32(text.encode(errors="surrogatepass")) for text in texts)
    return _mixed(np.fromiter(checksums, np.uint64, len(texts)))


def _mixed(values: np.ndarray) -> np.ndarray:
    """SplitMix64's scrambling of 64 bits."""
    values = (values ^ values >> 30) * 0xBF58476D1CE4E5B9
    values = (values ^ values >> 27) * 0x94D049BB133111EB
    return values ^ values >> 31
