"""Draws the wrong answers that a set of matches lacks."""

from collections.abc import Sequence

import numpy as np

from kmatch.data.neighbours import WordIndex, entry_rows, largest
from kmatch.text.words import text_key

_ROUNDS = 20
_NEIGHBOURS = 8
_TEXTS_PER_WORD = 64


def text_ids(*columns: Sequence[str]) -> list[np.ndarray]:
    """Numbers the texts of all columns together. Letter case and spacing make no difference."""
    # Hashes stand in for the texts, which would otherwise be held twice.
    hashes = np.concatenate(
        [np.fromiter((hash(text_key(text)) for text in column), np.int64) for column in columns]
    )
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    # A text's number is where it first occurs, since `hash` differs between processes.
    return np.split(first[inverse], np.cumsum([len(column) for column in columns])[:-1])


def pair_ids(ids1: np.ndarray, ids2: np.ndarray) -> np.ndarray:
    """One number for two text ids, the same in either order."""
    return np.minimum(ids1, ids2) << 32 | np.maximum(ids1, ids2)


class NegativeSampler:
    """For each match, picks another row whose `text2` is not known to match its `text1`."""

    def __init__(self, texts1: Sequence[str], texts2: Sequence[str], hard: bool) -> None:
        self._ids1, self._ids2 = text_ids(texts1, texts2)
        self._matches = np.unique(pair_ids(self._ids1, self._ids2))
        self._nearest = self._find_nearest(texts1, texts2) if hard and texts1 else None

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A row number for each row, or -1 where every `text2` matches."""
        size = len(self._ids1)
        rows = np.arange(size)
        # A permutation uses each text once as right and once as wrong: one side tells nothing.
        drawn = rng.permutation(size)
        if self._nearest is not None:
            found = (self._nearest >= 0).sum(axis=1)
            near = self._nearest[rows, rng.integers(np.maximum(found, 1))]
            drawn = np.where(found > 0, near, drawn)
        for _ in range(_ROUNDS):
            rows = rows[self._known(rows, drawn[rows])]
            drawn[rows] = rng.integers(max(size, 1), size=len(rows))
        rows = rows[self._known(rows, drawn[rows])]
        for text in np.unique(self._ids1[rows]):
            stuck = rows[self._ids1[rows] == text]
            allowed = np.flatnonzero(~self._known(stuck[:1], np.arange(size)))
            drawn[stuck] = rng.choice(allowed, len(stuck)) if len(allowed) else -1
        return drawn

    def _known(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        ids1, ids2 = self._ids1[rows], self._ids2[others]
        pairs = pair_ids(ids1, ids2)
        places = np.searchsorted(self._matches, pairs).clip(max=len(self._matches) - 1)
        return (self._matches[places] == pairs) | (ids1 == ids2)

    def _find_nearest(self, texts1: Sequence[str], texts2: Sequence[str]) -> np.ndarray:
        """`[rows, _NEIGHBOURS]` row numbers by TF-IDF overlap, padded with -1."""
        candidates = np.unique(self._ids2, return_index=True)[1]
        index = WordIndex((texts2[row] for row in candidates), _TEXTS_PER_WORD)
        nearest = np.full((len(texts1), _NEIGHBOURS), -1, np.int32)
        for start, scores in index.search(texts1, 4 * _NEIGHBOURS):
            scores.data[self._known(start + entry_rows(scores), candidates[scores.indices])] = 0
            best = largest(scores, _NEIGHBOURS)
            rows = entry_rows(best)
            nearest[start + rows, np.arange(best.nnz) - best.indptr[rows]] = candidates[
                best.indices
            ]
        return nearest
