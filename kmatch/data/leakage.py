"""Counts what the splits have in common."""

import itertools

import numpy as np

from kmatch.data.negatives import text_ids
from kmatch.data.pairs import Splits


def leakage(splits: Splits) -> dict[str, dict[str, int]]:
    """What each later split shares with each earlier one, ignoring letter case and spacing.

    The keys are `train_dev`, `train_test` and `dev_test`, for the splits that exist. Under each,
    `pairs` counts the later split's rows that the earlier one has, `swapped_pairs` those that it
    has only the other way round, and `groups` the group names in both.
    """
    named = {"train": splits.train, "dev": splits.dev, "test": splits.test}
    parts = {name: pairs for name, pairs in named.items() if pairs is not None}
    ids = text_ids(*(side for pairs in parts.values() for side in (pairs.texts1, pairs.texts2)))
    sides = dict(zip(parts, zip(ids[::2], ids[1::2], strict=True), strict=True))
    shared = {}
    for earlier, later in itertools.combinations(parts, 2):
        seen = sides[earlier][0] << 32 | sides[earlier][1]
        ids1, ids2 = sides[later]
        same = np.isin(ids1 << 32 | ids2, seen)
        groups = set(parts[later].groups or ()).intersection(parts[earlier].groups or ())
        shared[f"{earlier}_{later}"] = {
            "pairs": int(same.sum()),
            "swapped_pairs": int((np.isin(ids2 << 32 | ids1, seen) & ~same).sum()),
            "groups": len(groups),
        }
    return shared
