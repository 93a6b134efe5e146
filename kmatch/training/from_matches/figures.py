"""The figures of a search, counted for each held-out row that has a known match."""

import dataclasses
from typing import Any

import numpy as np

from kmatch.evaluation.intervals import widened
from kmatch.training.from_matches.entities import Entities
from kmatch.training.from_matches.simulations import Simulation

_RESAMPLES = 1000


@dataclasses.dataclass(frozen=True)
class AnswerCounts:
    """For each entity: how many answers were `right`, how many were `given`, and how many `due`."""

    right: np.ndarray
    given: np.ndarray
    due: np.ndarray

    @property
    def f1(self) -> float:
        """With one answer given and due for each query, this is accuracy."""
        return float(2 * self.right.sum() / max(self.given.sum() + self.due.sum(), 1))

    def resampled(self) -> np.ndarray:
        """`f1` with entities drawn again, alike for all tallies of the same rows."""
        size = len(self.due)
        draws = np.random.default_rng(0).integers(size, size=(_RESAMPLES, size))
        return 2 * self.right[draws].sum(1) / np.maximum((self.given + self.due)[draws].sum(1), 1)


def answers(simulation: Simulation, scores: np.ndarray) -> np.ndarray:
    """`[3, askers]`: the right, given and due answers of a search that has these scores."""
    rows = simulation.found.rows
    order = np.lexsort((-scores, rows))
    firsts = order[np.diff(rows[order], prepend=-1) != 0]
    right = np.bincount(rows[firsts], simulation.are_matches[firsts], len(simulation.askers))
    return np.stack([right, simulation.partners, simulation.partners])


def retrieved(simulation: Simulation) -> np.ndarray:
    """As `answers`, for whether a row that has a match finds one among its candidates."""
    can = simulation.partners > 0
    found = np.bincount(simulation.found.rows[simulation.are_matches], minlength=len(can))
    return np.stack([found > 0, can, can])


def tally(
    entities: Entities, part: int, simulation: Simulation, counts: np.ndarray
) -> AnswerCounts:
    """Sums the `counts` over the known rows of one split."""
    is_counted = entities.known_in(part)
    # Large clusters are in every split, and their rows are then the units.
    is_whole = np.isin(entities.numbers, entities.numbers[entities.parts != part], invert=True)
    keys = np.where(is_whole, entities.numbers, -1 - np.arange(len(entities)))
    units = np.zeros(len(entities), int)
    distinct, units[is_counted] = np.unique(keys[is_counted], return_inverse=True)
    sums = np.zeros((max(len(distinct), 1), 3))
    kept = is_counted[simulation.askers]
    np.add.at(sums, units[simulation.askers[kept]], counts.T[kept])
    return AnswerCounts(*sums.T)


def with_interval(counted: AnswerCounts) -> dict[str, Any]:
    """A figure and its 95% interval, for a report."""
    low, high = np.quantile(counted.resampled(), [0.025, 0.975])
    return {"figure": counted.f1, "interval": widened(low, high, counted.f1, len(counted.due), 0)}
