"""The figures of a whole job, counted for each held-out row that has a known match."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmatch.evaluation.intervals import widened
from kmatch.matching.assignment import one_to_one
from kmatch.matching.clustering import clusters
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


def answers(
    entities: Entities, simulation: Simulation, scores: np.ndarray, threshold: float
) -> np.ndarray:
    """`[3, askers]`: the right, given and due answers of a job that has these scores."""
    found, size = simulation.found, len(simulation.askers)
    if simulation.job == "search":
        order = np.lexsort((-scores, found.rows))
        firsts = order[np.diff(found.rows[order], prepend=-1) != 0]
        right = np.bincount(found.rows[firsts], simulation.are_matches[firsts], size)
        return np.stack([right, simulation.partners, simulation.partners])
    if simulation.job == "dedupe":
        numbers = clusters(size, found.rows, found.columns, scores, threshold)
        both = np.unique(numbers << 32 | entities.numbers, return_inverse=True)[1]
        return np.stack([*(np.bincount(x)[x] - 1 for x in (both, numbers)), simulation.partners])
    links = scores >= threshold
    if entities.is_one_to_one:
        links = one_to_one(found.rows, found.columns, scores, threshold)
    return of_pairs(simulation, links)


def of_pairs(simulation: Simulation, chosen: np.ndarray) -> np.ndarray:
    """As `answers`, when the `chosen` candidates are the answers."""
    right, given = _ends(simulation, chosen & simulation.are_matches), _ends(simulation, chosen)
    return np.stack([right, given, simulation.partners])


def retrieved(simulation: Simulation) -> np.ndarray:
    """As `answers`, for whether a row that has a match finds one among its candidates."""
    can = simulation.partners > 0
    return np.stack([_ends(simulation, simulation.are_matches) > 0, can, can])


def tally(
    entities: Entities, part: int, simulations: Sequence[Simulation], counts: Sequence[np.ndarray]
) -> AnswerCounts:
    """Sums each simulation's `counts` over the known rows of one split."""
    is_counted = entities.known_in(part)
    # Large clusters are in every split, and their rows are then the units.
    is_whole = np.isin(entities.numbers, entities.numbers[entities.parts != part], invert=True)
    keys = np.where(is_whole, entities.numbers, -1 - np.arange(len(entities)))
    units = np.zeros(len(entities), int)
    distinct, units[is_counted] = np.unique(keys[is_counted], return_inverse=True)
    sums = np.zeros((max(len(distinct), 1), 3))
    for simulation, each in zip(simulations, counts, strict=True):
        kept = is_counted[simulation.askers] & (simulation.partners >= 0)
        np.add.at(sums, units[simulation.askers[kept]], each.T[kept])
    return AnswerCounts(*sums.T)


def with_interval(counted: AnswerCounts) -> dict[str, Any]:
    """A figure and its 95% interval, for a report."""
    low, high = np.quantile(counted.resampled(), [0.025, 0.975])
    return {"figure": counted.f1, "interval": widened(low, high, counted.f1, len(counted.due), 0)}


def _ends(simulation: Simulation, chosen: np.ndarray) -> np.ndarray:
    """How many of the chosen candidates each asker is in."""
    ends = [simulation.found.rows[chosen]] + [simulation.found.columns[chosen]] * (
        simulation.job != "search"
    )
    return np.bincount(np.concatenate(ends), minlength=len(simulation.askers))
