"""Scores a result against the truth, beside character TF-IDF."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from kmatch.matching.records import assignment
from kmatch.matching.records.rules import connected
from kmatch.matching.records.solution import Clustering, Linking, Solution

_BASELINE_THRESHOLDS = np.arange(4, 40) / 40


@dataclasses.dataclass(frozen=True)
class Accuracy:
    """Over pairs of rows."""

    precision: float
    recall: float
    f1: float


@dataclasses.dataclass(frozen=True)
class Partnered:
    """A result, as each row's group or as `[n, 2]` links between rows."""

    groups: np.ndarray | None = None
    links: np.ndarray | None = None

    @classmethod
    def of(cls, solution: Solution) -> "Partnered":
        """What a job found."""
        if isinstance(solution, Clustering):
            return cls(groups=solution.clusters)
        assert isinstance(solution, Linking)
        return cls(links=solution.links)

    def counts(self, entities: np.ndarray, is_right: np.ndarray) -> np.ndarray:
        """`[3, rows]`: each row's right partners, all that it was given, and all that are due."""
        if self.links is None:
            assert self.groups is not None
            both = np.unique(self.groups << 32 | entities, return_inverse=True)[1]
            return np.stack([np.bincount(x)[x] - 1 for x in (both, self.groups, entities)])
        right = self.links[np.equal(*entities[self.links.T])]
        ends = [np.bincount(x.ravel(), minlength=len(entities)) for x in (right, self.links)]
        sizes = np.bincount(2 * entities + is_right, minlength=2 * entities.max() + 2)
        return np.stack([*ends, sizes[2 * entities + ~is_right]])


def accuracy(solution: Solution, entities: np.ndarray) -> Accuracy:
    """`entities` has a number for each row, which the rows of one thing share."""
    return _accuracy(Partnered.of(solution), entities, right_rows(solution))


def best_baseline(solution: Solution, entities: np.ndarray) -> Accuracy:
    """Character TF-IDF on the same candidates, at the threshold that suits this truth best."""
    is_right = right_rows(solution)
    found = (_accuracy(each, entities, is_right) for each in baselines(solution))
    return max(found, key=lambda each: each.f1)


def baselines(solution: Solution) -> Iterator[Partnered]:
    """The result of the trigrams' cosine alone, at each of many thresholds."""
    data, pairs = solution.data, solution.found.pairs
    cosines = data.trigrams.cosines(pairs)
    for threshold in _BASELINE_THRESHOLDS:
        kept = cosines >= threshold
        if not isinstance(solution, Linking):
            yield Partnered(groups=connected(len(data), pairs[kept])[data.record_of])
        elif solution.one_to_one:
            yield Partnered(links=assignment.one_to_one(data, pairs[kept], cosines[kept])[0])
        elif data.copies[pairs[kept]].prod(axis=1).sum() <= assignment.MAX_LINKS:
            yield Partnered(links=assignment.all_links(data, pairs[kept])[0])


def right_rows(solution: Solution) -> np.ndarray:
    """Whether each row is in the right table."""
    return solution.data.record_of >= solution.data.left_size


def _accuracy(result: Partnered, entities: np.ndarray, is_right: np.ndarray) -> Accuracy:
    right, given, due = result.counts(entities, is_right).sum(axis=1).tolist()
    return Accuracy(
        right / given if given else 1.0,
        right / due if due else 1.0,
        2 * right / (given + due) if given + due else 1.0,
    )
