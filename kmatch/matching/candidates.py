"""The pairs that are worth scoring: each text with its nearest neighbours."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kmatch.matching.neighbours import nearest

NEIGHBOURS = 10
SEARCH_DEPTH = 30

Encode = Callable[[Sequence[str]], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Candidates:
    """Distinct pairs, as positions in two sequences of texts, with the first stage's cosines."""

    texts1: Any
    texts2: Any
    rows: np.ndarray
    columns: np.ndarray
    cosines: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def texts(self, chosen: np.ndarray) -> tuple[list[str], list[str]]:
        """Both texts of the chosen pairs."""
        return (
            [self.texts1[at] for at in self.rows[chosen].tolist()],
            [self.texts2[at] for at in self.columns[chosen].tolist()],
        )


def between(encode: Encode, texts1: Sequence[str], texts2: Sequence[str]) -> Candidates:
    """Pairs each text of either table with its neighbours in the other."""
    return Candidates(texts1, texts2, *pairs_between(encode(texts1), encode(texts2)))


def within(encode: Encode, texts: Sequence[str]) -> Candidates:
    """Pairs each text with its neighbours, the earlier text first."""
    return Candidates(texts, texts, *pairs_within(encode(texts)))


def pairs_between(vectors1: np.ndarray, vectors2: np.ndarray) -> tuple[np.ndarray, ...]:
    """`between`'s rows, columns and cosines."""
    rows, columns, cosines = _edges(vectors1, vectors2, NEIGHBOURS)
    more_columns, more_rows, more = _edges(vectors2, vectors1, NEIGHBOURS)
    return _distinct(np.r_[rows, more_rows], np.r_[columns, more_columns], np.r_[cosines, more])


def pairs_within(vectors: np.ndarray) -> tuple[np.ndarray, ...]:
    """`within`'s rows, columns and cosines."""
    rows, columns, cosines = _edges(vectors, vectors, NEIGHBOURS + 1)
    ends = np.sort([rows, columns], axis=0)[:, rows != columns]
    return _distinct(ends[0], ends[1], cosines[rows != columns])


def _edges(queries: np.ndarray, vectors: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    positions, cosines = nearest(queries, vectors, count)
    rows, places = np.nonzero(positions >= 0)
    return rows, positions[rows, places], cosines[rows, places]


def _distinct(rows: np.ndarray, columns: np.ndarray, cosines: np.ndarray) -> tuple[np.ndarray, ...]:
    _, first = np.unique(rows << 32 | columns, return_index=True)
    return rows[first], columns[first], cosines[first]
