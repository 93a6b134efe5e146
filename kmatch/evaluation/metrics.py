"""Accuracy, F1, log loss and ranking metrics of one split."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kmatch.data import Pairs
from kmatch.errors import InputError, KmatchError
from kmatch.evaluation.ranking import RANKING_METRICS, rank_groups

MATCH_METRICS = ("f1", "precision", "recall")
_TINY = float(np.finfo(np.float32).tiny)


def measure(
    pairs: Pairs,
    labels: Sequence[str],
    probabilities: np.ndarray,
    predicted: np.ndarray,
    positive: int | None,
) -> dict[str, Any]:
    """The figures of one split, ready for JSON. Rows with no label are counted and left out.

    Macro F1 is the mean over the classes that occur or are predicted. With two classes, `f1`,
    `precision` and `recall` are the positive one's. With groups as well, `map`, `mrr` and `ndcg`
    are means over the groups that have a right answer.

    Args:
        pairs: The labelled pairs.
        labels: Class names, in the order of the probabilities' columns.
        probabilities: `[rows, classes]`.
        predicted: The decided label id of each row.
        positive: Index of the positive class, or None for more than two classes.
    """
    return Outcomes(pairs, labels, probabilities, predicted, positive).figures()


class Outcomes:
    """What happened on each labelled row and in each group. Arguments are those of `measure`."""

    def __init__(
        self,
        pairs: Pairs,
        labels: Sequence[str],
        probabilities: np.ndarray,
        predicted: np.ndarray,
        positive: int | None,
    ) -> None:
        truth = np.asarray(pairs.label_ids(labels))
        self.labels, self.positive = list(labels), positive
        self.rows = np.flatnonzero(truth >= 0)
        if not len(self.rows):
            raise InputError("No pair has a label, so there is nothing to measure. Add labels.")
        self.unlabelled = len(truth) - len(self.rows)
        self.truth, self.predicted = truth[self.rows], np.asarray(predicted)[self.rows]
        self.probabilities = np.asarray(probabilities, np.float64)[self.rows]
        if (broken := ~np.isfinite(self.probabilities).all(axis=1)).any():
            where = pairs.where(self.rows[broken.argmax()])
            raise KmatchError(f"{where}: the model's score is not a number. Train it again.")

        self.grouped_by = "group" if pairs.groups is not None else "text1"
        keys = pairs.texts1 if pairs.groups is None else pairs.groups
        self.groups = _number(keys[row] for row in self.rows.tolist())
        self.grouped = pairs.groups is not None or self.groups.max() + 1 < len(self.rows)
        self.by_group: dict[str, np.ndarray] = {}
        if positive is not None and self.grouped:
            # Odds, since the smaller probability keeps its digits when the larger rounds to 1.
            odds = self.probabilities[:, positive] / (self.probabilities[:, 1 - positive] + _TINY)
            self.by_group = rank_groups(self.groups, odds, self.truth == positive)

    def figures(self) -> dict[str, Any]:
        """What `measure` returns."""
        classes = len(self.labels)
        cells = self.truth * classes + self.predicted
        confusion = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
        right, actual, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
        likelihoods = self.probabilities[np.arange(len(self.truth)), self.truth]
        shares = {
            name: (part / np.maximum(whole, 1)).tolist()
            for name, (part, whole) in ratios(right, actual, called).items()
        }
        per_class = [
            {"rows": int(actual[i]), **{name: share[i] for name, share in shares.items()}}
            for i in range(classes)
        ]
        of_matches = {} if self.positive is None else per_class[self.positive]
        return {
            "rows": len(self.rows),
            "unlabelled_rows": self.unlabelled,
            "accuracy": float(right.sum() / actual.sum()),
            "macro_f1": float(macro_f1(right, actual, called)),
            **{name: of_matches[name] for name in MATCH_METRICS if of_matches},
            "log_loss": float(-np.log(np.maximum(likelihoods, _TINY)).mean()),
            "per_class": dict(zip(self.labels, per_class, strict=True)),
            "confusion": confusion.tolist(),
            **self._ranking_figures(),
        }

    def match_counts(self, owners: np.ndarray) -> list[np.ndarray]:
        """Each unit's right, actual and predicted matches. `owners` gives each row's unit."""
        actual, called = self.truth == self.positive, self.predicted == self.positive
        return [np.bincount(owners, rows) for rows in (actual & called, actual, called)]

    def _ranking_figures(self) -> dict[str, Any]:
        if not self.by_group:
            return {}
        used = ~np.isnan(self.by_group["map"])
        all_right = np.bincount(self.groups, self.truth != self.positive) == 0
        groups = {
            "by": self.grouped_by,
            "used": int(used.sum()),
            "left_out": int((~used).sum()),
            "all_right": int(all_right.sum()),  # Used, though any order scores 1 on them.
        }
        if not used.any():
            return {"groups": groups}
        means = {name: float(self.by_group[name][used].mean()) for name in RANKING_METRICS}
        return {**means, "groups": groups}


def ratios(
    right: np.ndarray, actual: np.ndarray, called: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The numerator and denominator of each figure of a class, from its counts of rows."""
    return {
        "precision": (right, called),
        "recall": (right, actual),
        "f1": (2 * right, actual + called),
    }


def macro_f1(right: np.ndarray, actual: np.ndarray, called: np.ndarray) -> np.ndarray:
    """From counts of right, actual and predicted rows, with the classes on the last axis."""
    total = actual + called
    return (2 * right / np.where(total > 0, total, 1)).sum(axis=-1) / (total > 0).sum(axis=-1)


def _number(keys: Iterable[object]) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
