"""Pairs of records as single numbers, which sort and compare many times faster."""

import numpy as np


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of two different records once, sorted, the earlier record first."""
    return pairs_of(distinct_keys(pair_keys(pairs)[pairs[:, 0] != pairs[:, 1]]))


def distinct_keys(keys: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes, and takes many times as long for numbers of pairs."""
    keys = np.sort(keys)
    return keys[np.r_[True, keys[1:] != keys[:-1]][: len(keys)]]


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each of `[n, 2]` pairs, whichever way round it stands."""
    keys = np.minimum(*pairs.T).astype(np.int64, copy=False)
    keys <<= 32
    keys |= np.maximum(*pairs.T)
    return keys


def pairs_of(keys: np.ndarray) -> np.ndarray:
    """The pairs that `pair_keys` numbered, the lower first."""
    pairs = keys[:, None] >> np.array([32, 0])
    pairs &= 0xFFFFFFFF
    return pairs
