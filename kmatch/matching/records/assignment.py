"""From accepted pairs of records to links between the rows that they stand for."""

import numpy as np

from kmatch.errors import InputError
from kmatch.matching.records.clustering import members_of, repeated
from kmatch.matching.records.fields import Dataset

MAX_LINKS = 20_000_000


def all_links(data: Dataset, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[n, 2]` rows, every copy of one record with every copy of the other, and each one's pair."""
    rows, starts, copies = members_of(data.record_of)
    counts = copies[pairs].prod(axis=1)
    if counts.sum() > MAX_LINKS:
        raise InputError(
            f"The tables repeat rows so often that they have {counts.sum():,} links, and the limit "
            f"is {MAX_LINKS:,}. Use --one-to-one or remove the repeats."
        )
    owners, turns = repeated(counts)
    copy = np.stack(np.divmod(turns, copies[pairs[owners, 1]]), axis=1)
    return rows[starts[pairs[owners]] + copy], owners


def one_to_one(
    data: Dataset, pairs: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `all_links`, but the best pairs come first, and no row gets a second link."""
    rows, starts, copies = members_of(data.record_of)
    free, ends = starts.tolist(), (starts + copies).tolist()
    order = np.argsort(-scores, kind="stable")
    links, owners = [], []
    for owner, (one, other) in zip(order.tolist(), pairs[order].tolist(), strict=True):
        while free[one] < ends[one] and free[other] < ends[other]:
            links.append((free[one], free[other]))
            owners.append(owner)
            free[one] += 1
            free[other] += 1
    return rows[np.array(links, np.int64).reshape(-1, 2)], np.array(owners, np.int64)
