"""Finds the rows that a run was trained on among a job's rows, so that their labels still hold."""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kmatch.matching.records.rules import Labels, connected
from kmatch.store.labels import StoredLabels
from kmatch.tables.records import Records
from kmatch.text.words import text_key

_ABSENT = -1


def remember(tables: Sequence[Records], labels: Labels, classes: np.ndarray) -> StoredLabels:
    """`classes` has a number from 1 for each row that the user put in a cluster, and else 0."""
    keys = np.concatenate([_keys(table) for table in tables])
    rows = np.union1d(labels.pairs, np.flatnonzero(classes))
    matches, non_matches = (np.searchsorted(rows, x) for x in (labels.matches, labels.non_matches))
    return StoredLabels(keys[rows], rows >= len(tables[0]), classes[rows], matches, non_matches)


def recall(stored: StoredLabels, tables: Sequence[Records]) -> tuple[Labels, np.ndarray | None]:
    """The labels between these tables' rows, and in one table each row's class if there are any."""
    places = [_places(stored.keys, _keys(table)) for table in tables]
    if len(tables) == 2:
        return _labels_across(stored, places[0], places[1], len(tables[0])), None
    (rows,) = places
    found = np.flatnonzero(rows != _ABSENT)
    # Two rows still match if the row that connected them is gone.
    entities = connected(len(rows), stored.matches)[found]
    _, firsts, inverse = np.unique(entities, return_index=True, return_inverse=True)
    matches = np.c_[rows[found[firsts[inverse]]], rows[found]]
    classes = np.zeros(len(tables[0]), np.int64)
    classes[rows[found]] = stored.classes[found]
    labels = Labels(_usable(matches), _usable(rows[stored.non_matches]))
    return labels, classes if classes.any() else None


def _labels_across(stored: StoredLabels, left: np.ndarray, right: np.ndarray, size: int) -> Labels:
    """`left` and `right` are each stored row's place in either table. `size` is the left's."""
    right = np.where(right == _ABSENT, _ABSENT, right + size)
    pairs = np.r_[stored.matches, stored.non_matches]
    are_matches = np.arange(len(pairs)) < len(stored.matches)
    straight, swapped = (np.c_[left[x[:, 0]], right[x[:, 1]]] for x in (pairs, pairs[:, ::-1]))
    if stored.is_right.any():
        # Both tables may have a row of the same id and text, so only one way round is right.
        found = max(straight, swapped, key=lambda each: len(_usable(each)))
    else:
        found, are_matches = np.r_[straight, swapped], np.tile(are_matches, 2)
    return Labels(_usable(found[are_matches]), _usable(found[~are_matches]))


def _usable(pairs: np.ndarray) -> np.ndarray:
    return pairs[(pairs != _ABSENT).all(axis=1) & np.not_equal(*pairs.T)]


def _keys(table: Records) -> np.ndarray:
    """As in `StoredLabels`. The second key is 0 where several rows have the same fields."""
    rows = zip(*map(table.field, table.fields), strict=True)
    contents = ["\n".join(sorted(filter(None, map(text_key, cells)))) for cells in rows]
    counts = Counter(contents)
    keys = [
        (_hash(f"{row_id}\n\n{content}"), _hash(content) if counts[content] == 1 else 0)
        for row_id, content in zip(table.ids, contents, strict=True)
    ]
    return np.array(keys, np.uint64).reshape(-1, 2)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _places(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each wanted row's place. A row whose id has changed is known by its fields alone."""
    rows = {key: row for row, both in enumerate(keys.tolist()) for key in both if key}
    found = [rows.get(with_id, rows.get(alone, _ABSENT)) for with_id, alone in wanted.tolist()]
    return np.array(found, np.int64)
