"""What no score can overrule: the user's labels, and the fields that must agree."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array, csgraph

from kmatch.matching.records.pair_numbers import pair_keys


def no_pairs() -> np.ndarray:
    """`[0, 2]` positions."""
    return np.zeros((0, 2), np.int64)


@dataclasses.dataclass(frozen=True)
class Labels:
    """`[n, 2]` pairs that the user says do match, and that do not. Any other pair may be either."""

    matches: np.ndarray = dataclasses.field(default_factory=no_pairs)
    non_matches: np.ndarray = dataclasses.field(default_factory=no_pairs)

    def __len__(self) -> int:
        return len(self.matches) + len(self.non_matches)

    def __add__(self, more: "Labels") -> "Labels":
        return Labels(np.r_[self.matches, more.matches], np.r_[self.non_matches, more.non_matches])

    @classmethod
    def of(cls, pairs: np.ndarray, are_matches: np.ndarray) -> "Labels":
        """From `[n, 2]` pairs and the label of each."""
        return cls(pairs[are_matches], pairs[~are_matches])

    @property
    def pairs(self) -> np.ndarray:
        """The matches, and then the non-matches."""
        return np.r_[self.matches, self.non_matches]

    @property
    def are_matches(self) -> np.ndarray:
        """The label of each of `pairs`."""
        return np.arange(len(self)) < len(self.matches)


class Rules:
    """The hard rules of a job on `size` records.

    Attributes:
        labels: As pairs of records.
        must_agree: For some fields, a code for each record's value, which is 0 if it is missing.
        groups: For each record, the first of those that labelled matches connect it to.
    """

    def __init__(self, size: int, labels: Labels, must_agree: Sequence[np.ndarray] = ()) -> None:
        self.labels, self.must_agree = labels, must_agree
        self.groups = connected(size, labels.matches)

    def broken_by_matches(self) -> np.ndarray:
        """`[n, 2]` records that labelled matches connect, though a rule keeps them apart."""
        apart = [self.labels.non_matches]
        for codes in self.must_agree:
            filled = np.flatnonzero(codes)
            speaker = np.zeros(len(codes), np.int64)
            speaker[self.groups[filled]] = filled
            pairs = np.c_[filled, speaker[self.groups[filled]]]
            apart.append(pairs[np.not_equal(*codes[pairs.T])])
        pairs = np.concatenate(apart)
        return pairs[np.equal(*self.groups[pairs.T])]

    def chain(self, one: int, other: int) -> list[int]:
        """The records along the fewest labelled matches from one to another of its group."""
        graph = _graph(len(self.groups), self.labels.matches)
        _, before = csgraph.breadth_first_order(graph, other, directed=False)
        found = [one]
        while found[-1] != other:
            found.append(int(before[found[-1]]))
        return found

    def allow(self, clusters: np.ndarray, merges: np.ndarray) -> np.ndarray:
        """Whether each of `[n, 2]` pairs of clusters may become one."""
        allowed = ~np.isin(pair_keys(merges), pair_keys(clusters[self.labels.non_matches]))
        for codes in self.must_agree:
            one, other = _of_clusters(codes, clusters)[merges.T]
            allowed &= (one == other) | (one == 0) | (other == 0)
        return allowed

    def add_nothing(self, clusters: np.ndarray, merges: np.ndarray) -> np.ndarray:
        """Whether the second of each two clusters brings the first no rule that it lacks."""
        is_free = ~np.isin(merges[:, 1], clusters[self.labels.non_matches])
        for codes in self.must_agree:
            one, other = _of_clusters(codes, clusters)[merges.T]
            is_free &= (one == other) | (other == 0)
        return is_free

    def verdicts(self, pairs: np.ndarray) -> np.ndarray:
        """For pairs of records: 1 if they must match, -1 if they must not, and otherwise 0."""
        ends = self.groups[pairs]
        return np.where(ends[:, 0] == ends[:, 1], 1, self.allow(self.groups, ends) - 1)


def connected(size: int, pairs: np.ndarray) -> np.ndarray:
    """For each of `size` positions, the first that `pairs` connect it to."""
    parts = csgraph.connected_components(_graph(size, pairs), directed=False)[1]
    return np.unique(parts, return_index=True)[1][parts]


def _of_clusters(codes: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The one value that each cluster's records have, or 0."""
    values = np.zeros(len(clusters), np.int64)
    np.maximum.at(values, clusters, codes)
    return values


def _graph(size: int, pairs: np.ndarray) -> coo_array:
    return coo_array((np.ones(len(pairs), bool), tuple(pairs.astype(np.int32).T)), (size, size))
