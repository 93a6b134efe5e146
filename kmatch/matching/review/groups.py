"""A result's clusters or links, least sure first."""

import dataclasses
from collections.abc import Container

import numpy as np
from scipy.special import expit

from kmatch.matching.records.clustering import members_of
from kmatch.matching.records.pair_numbers import pair_keys
from kmatch.matching.records.solution import Clustering, Linking, Solution

# A row outside a group is shown with it from this probability on.
_NEAR = 0.1


@dataclasses.dataclass(frozen=True)
class NearMiss:
    """The row outside a group that comes closest to one of its `member`s."""

    row: int
    member: int
    probability: float


@dataclasses.dataclass(frozen=True)
class RowGroup:
    """A cluster, a link, or a row that has no link.

    Attributes:
        rows: The least sure first.
        probabilities: How surely each belongs there.
    """

    rows: list[int]
    probabilities: list[float]
    near_miss: NearMiss | None

    def first(self, count: int, wanted: Container[int]) -> list[tuple[int, float]]:
        """Some rows, each with its probability. In a larger group, the `wanted` ones come first."""
        rows = list(zip(self.rows, self.probabilities, strict=True))
        if len(rows) > count:
            rows.sort(key=lambda each: each[0] not in wanted)
        return rows[:count]


class Groups:
    """All the groups of a result. Making it does the slow work, so that reading it is quick."""

    def __init__(self, solution: Solution) -> None:
        data = solution.data
        self._nearest, self._nearness = _near_misses(solution)
        if isinstance(solution, Clustering):
            owners, self._rows = solution.clusters - 1, np.arange(len(data.record_of))
            self._probabilities = solution.confidence
        else:
            assert isinstance(solution, Linking)
            links = solution.links
            alone = np.setdiff1d(np.arange(len(data.record_of)), links)
            owners = np.r_[np.arange(len(links)).repeat(2), len(links) + np.arange(len(alone))]
            self._rows = np.r_[links.ravel(), alone]
            self._probabilities = np.r_[solution.probabilities.repeat(2), 1 - self._nearness[alone]]
        self._owners = owners
        self._members, self._starts, _ = members_of(owners)
        self.sizes = np.bincount(owners)
        self._lowest = np.ones(len(self.sizes))
        np.minimum.at(self._lowest, owners, self._probabilities)

    def least_sure(self, rows: list[int] | None = None) -> np.ndarray:
        """The numbers of the groups of several rows, or else of all that hold any of `rows`."""
        if rows is None:
            chosen = np.flatnonzero(self.sizes > 1)
        else:
            chosen = np.unique(self._owners[np.isin(self._rows, rows)])
        return chosen[np.argsort(self._lowest[chosen], kind="stable")]

    def holding(self, rows: list[int]) -> list[int]:
        """The numbers of the groups that hold some rows, in the order of the rows."""
        places = np.flatnonzero(np.isin(self._rows, rows))
        found = (self._owners[places[self._rows[places] == row]] for row in rows)
        return list(dict.fromkeys(number for numbers in found for number in numbers.tolist()))

    def __getitem__(self, number: int) -> RowGroup:
        places = self._members[self._starts[number] :][: self.sizes[number]]
        places = places[np.argsort(self._probabilities[places], kind="stable")]
        rows = self._rows[places]
        member = int(rows[self._nearness[rows].argmax()])
        miss = NearMiss(int(self._nearest[member]), member, float(self._nearness[member]))
        probabilities = self._probabilities[places].tolist()
        return RowGroup(rows.tolist(), probabilities, miss if miss.probability else None)


def _near_misses(solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the likeliest that the result keeps apart from it, and the probability or 0."""
    data, probabilities = solution.data, expit(solution.scores)
    near = np.flatnonzero(probabilities >= _NEAR)
    pairs = solution.found.pairs[near]
    if isinstance(solution, Linking):
        is_apart = ~np.isin(pair_keys(pairs), pair_keys(data.record_of[solution.links]))
    else:
        is_apart = ~solution.are_together(data.first_rows[pairs])
    pairs, probabilities = pairs[is_apart], probabilities[near][is_apart].repeat(2)
    order = np.argsort(-probabilities, kind="stable")
    records, firsts = np.unique(pairs.ravel()[order], return_index=True)
    nearest, nearness = np.zeros(len(data), np.int64), np.zeros(len(data))
    nearest[records] = data.first_rows[pairs[:, ::-1].ravel()[order[firsts]]]
    nearness[records] = probabilities[order[firsts]]
    return nearest[data.record_of], nearness[data.record_of]
