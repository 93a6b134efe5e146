"""What the outcomes of every task share: the labelled rows, their groups, and ranking."""

import abc
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from kmatch.data import Pairs
from kmatch.errors import InputError, KmatchError

Resample = Callable[[Any], np.ndarray]
"""From a table of `[units, columns]` to its `[resamples, columns]` sums."""

Samples = dict[str, tuple[np.ndarray, int]]
"""For each metric its value on each resample, and the number of units that are evidence for it."""

# Batching alone moves a model's output by about this share of its range.
SAME_OUTPUT = 1e-6


class SplitOutcomes(abc.ABC):
    """What a system did on each labelled row of a split, and in each group.

    Attributes:
        by_group: For each ranking metric, its value in each group; NaN if nothing is relevant.
    """

    def __init__(self, pairs: Pairs, is_labelled: np.ndarray, outputs: np.ndarray) -> None:
        self.rows = np.flatnonzero(is_labelled)
        if not len(self.rows):
            raise InputError("No pair has a label, so there is nothing to measure. Add labels.")
        self.unlabelled = len(pairs) - len(self.rows)
        numbers = np.asarray(outputs)[self.rows].reshape(len(self.rows), -1)
        if (broken := ~np.isfinite(numbers).all(axis=1)).any():
            where = pairs.where(self.rows[broken.argmax()])
            raise KmatchError(f"{where}: the model's score is not a number. Train it again.")

        self.grouped_by = "group" if pairs.groups is not None else "text1"
        keys = pairs.texts1 if pairs.groups is None else pairs.groups
        self.groups = _number(keys[row] for row in self.rows.tolist())
        self.grouped = pairs.groups is not None or self.groups.max() + 1 < len(self.rows)
        self.by_group: dict[str, np.ndarray] = {}
        self._gains = np.zeros(len(self.rows))

    @abc.abstractmethod
    def figures(self) -> dict[str, Any]:
        """The split's figures, ready for JSON."""

    @abc.abstractmethod
    def resampled(self, owners: np.ndarray, resample: Resample) -> Samples:
        """The metrics on resamples of units, ranking aside. `owners` gives each row's unit."""

    @abc.abstractmethod
    def by_unit(self, owners: np.ndarray) -> dict[str, np.ndarray]:
        """For each metric, ranking aside, its figure plus each unit's influence on it."""

    @abc.abstractmethod
    def details(self) -> dict[str, Any]:
        """What a report draws and checks, beyond the figures."""

    @abc.abstractmethod
    def worst_errors(self, count: int) -> dict[int, dict[str, Any]]:
        """The `label` and what was `predicted`, by place in `rows`, worst first."""

    @property
    def ranking_means_something(self) -> bool:
        """Whether some order could be wrong, in groups that are more than chance repeats."""
        if not self.by_group or self._is_level().all():
            return False
        has_rivals = np.bincount(self.groups)[self.groups] > 1
        return self.grouped_by == "group" or bool(has_rivals.mean() >= 0.5)

    def _is_level(self) -> np.ndarray:
        """Whether all of a group's rows are equally relevant."""
        firsts = self._gains[np.unique(self.groups, return_index=True)[1]]
        return np.bincount(self.groups, self._gains != firsts[self.groups]) == 0

    def _counts(self) -> dict[str, int]:
        return {"rows": len(self.rows), "unlabelled_rows": self.unlabelled}

    def _ranking_figures(self) -> dict[str, Any]:
        if not self.by_group:
            return {}
        used = ~np.isnan(self.by_group["ndcg"])
        groups = {
            "by": self.grouped_by,
            "used": int(used.sum()),
            "left_out": int((~used).sum()),
            "all_right": int((used & self._is_level()).sum()),  # Any order scores 1 on them.
        }
        if not used.any():
            return {"groups": groups}
        means = {name: float(values[used].mean()) for name, values in self.by_group.items()}
        return {**means, "groups": groups}


def linearised(figure: float, influences: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """A value for each unit, whose mean is `figure`, given each row's influence on that."""
    return figure + (owners.max() + 1) * np.bincount(owners, influences)


def _number(keys: Iterable[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
