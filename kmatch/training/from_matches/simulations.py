"""Simulates a search on the training tables, for candidates whose truth is known.

Known matches are usually incomplete, so nothing can be learned from a row that has none: its best
candidate may be right. To show what a row with no partner looks like, some partners are hidden.
"""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from kmatch.matching.candidates import NEIGHBOURS, SEARCH_DEPTH, Candidates
from kmatch.matching.neighbours import nearest
from kmatch.training.from_matches.entities import TRAIN, Entities

MOST_ROWS = 20_000

Cosines = Callable[[np.ndarray], np.ndarray]
"""From some rows to their `[rows, all rows]` similarities."""

_HIDDEN_SHARE = 0.15
_MOST_TRAINING_QUERIES = 2000
_QUERIES_AT_ONCE = 256


@dataclasses.dataclass(frozen=True)
class Simulation:
    """A search, done on the training tables.

    Attributes:
        found: The candidates, as a search would see them.
        askers: The row at each position of `found.rows`. A row may ask twice.
        partners: For each such position, 1 if it can find a match, else 0.
        are_matches: Each candidate's truth.
    """

    found: Candidates
    askers: np.ndarray
    partners: np.ndarray
    are_matches: np.ndarray

    def is_told(self, entities: Entities, *parts: int) -> np.ndarray:
        """The candidates whose truth follows from what is known in these splits."""
        one, other = self.askers[self.found.rows], self.found.columns
        is_known = entities.known_in(*parts)
        is_refuted = entities.are_refuted(one, other) & np.isin(entities.parts[one], parts)
        return is_known[one] | is_refuted


def search_simulation(
    entities: Entities, cosines: Cosines, rng: np.random.Generator | None
) -> Simulation:
    """Known rows search the other table, or their own. Some ask again, their matches hidden.

    With no `rng`, only the held-out rows ask, once each.
    """
    asking = queries_of(entities)
    trains = entities.parts[asking] == TRAIN
    training, asking = asking[trains], asking[~trains]
    askers = asking
    if rng is not None:
        asking = np.r_[asking, rng.permutation(training)[:_MOST_TRAINING_QUERIES]]
        askers = np.r_[asking, asking[rng.random(len(asking)) < _HIDDEN_SHARE]]
    is_answerable = np.arange(len(askers)) < len(asking)

    def allowed(part: slice) -> np.ndarray:
        is_same = entities.numbers[askers[part], None] == entities.numbers
        return is_searched(entities, askers[part]) & (is_answerable[part, None] | ~is_same)

    rows, columns, found = nearest_allowed(askers, cosines, allowed, SEARCH_DEPTH)
    queries = [entities.texts[row] for row in askers.tolist()]
    return Simulation(
        Candidates(queries, entities.texts, rows, columns, found),
        askers,
        is_answerable.astype(int),
        entities.numbers[askers[rows]] == entities.numbers[columns],
    )


def queries_of(entities: Entities) -> np.ndarray:
    """The known rows of the table that has more of them, as questions outnumber their answers."""
    asks_right = entities.is_right[entities.is_known].mean() > 0.6
    return np.flatnonzero(entities.is_known & (entities.is_right == asks_right))


def is_searched(entities: Entities, queries: np.ndarray) -> np.ndarray:
    """`[queries, rows]`: the other table's rows, or with one table all other rows."""
    if entities.has_two_tables:
        return entities.is_right[queries, None] != entities.is_right
    return queries[:, None] != np.arange(len(entities))


def nearest_allowed(
    queries: np.ndarray, cosines: Cosines, allowed: Callable[[slice], np.ndarray], count: int
) -> tuple[np.ndarray, ...]:
    """Each query's `count` nearest rows among those `allowed`: its position, theirs, the cosine."""

    def blocks() -> Iterator[tuple[np.ndarray, ...]]:
        for start in range(0, max(len(queries), 1), _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            scores = np.where(allowed(part), cosines(queries[part]), -np.inf)
            best = np.argpartition(-scores, min(count, scores.shape[1]) - 1)[:, :count]
            rows, places = np.nonzero(np.take_along_axis(scores, best, 1) > -np.inf)
            yield start + rows, best[rows, places], scores[rows, best[rows, places]]

    return tuple(map(np.concatenate, zip(*blocks(), strict=True)))


def simulated_rows(entities: Entities, vectors: np.ndarray, seed: int) -> np.ndarray:
    """`MOST_ROWS` of large tables: held-out rows, others with a match, and their near misses."""
    rng = np.random.default_rng(seed)
    known = np.flatnonzero(entities.is_known)
    lots = rng.random(len(entities))
    is_held_out = np.isin(entities.numbers, entities.numbers[entities.parts != TRAIN])
    # Whole entities where they are small, and otherwise a share of each.
    is_small = np.bincount(entities.numbers)[entities.numbers] <= 4
    lots = np.where(
        is_small, lots[entities.numbers] - is_held_out, lots - (entities.parts != TRAIN)
    )
    known = known[np.argsort(lots[known], kind="stable")[: MOST_ROWS // 2]]
    neighbours, _ = nearest(vectors[known], vectors, NEIGHBOURS)
    ranked = np.r_[known, entities.non_matches.ravel(), neighbours.T.ravel()]
    firsts = np.sort(np.unique(ranked, return_index=True)[1])
    return np.sort(ranked[firsts[:MOST_ROWS]])
