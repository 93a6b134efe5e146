"""Accuracy, F1, log loss and ranking metrics of one split whose labels are classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from kmatch.data import Pairs
from kmatch.evaluation.outcomes import SAME_OUTPUT, Resample, Samples, SplitOutcomes, linearised
from kmatch.evaluation.probability_curves import precision_recall, reliability
from kmatch.evaluation.ranking import graded_ndcg, grades_of, rank_groups

MATCH_METRICS = ("f1", "precision", "recall")
_TINY = float(np.finfo(np.float32).tiny)


class Outcomes(SplitOutcomes):
    """What happened on each labelled row and in each group. Rows with no label are left out.

    Macro F1 is the mean over the classes that occur or are predicted. With two classes, `f1`,
    `precision` and `recall` are those of the class `positive`. With groups as well, `map`, `mrr`
    and `ndcg` are means over the groups that have a right answer. Classes that are grades, with a
    group column, get the `ndcg` of the order by expected grade.
    """

    def __init__(
        self,
        pairs: Pairs,
        labels: Sequence[str],
        probabilities: np.ndarray,
        predicted: np.ndarray,
        positive: int | None,
    ) -> None:
        truth = np.asarray(pairs.label_ids(labels))
        super().__init__(pairs, truth >= 0, probabilities)
        self.labels, self.positive = list(labels), positive
        self.truth, self.predicted = truth[self.rows], np.asarray(predicted)[self.rows]
        self.probabilities = np.asarray(probabilities, np.float64)[self.rows]
        if positive is not None and self.grouped:
            self._gains = self.truth == positive
            self.by_group = rank_groups(
                self.groups, odds(self.probabilities, positive), self._gains
            )
        # A repeated text1 is not enough: the 0, 1 and 2 of inference data are no grades.
        elif pairs.groups is not None and (grades := grades_of(labels)) is not None:
            self._gains = grades.clip(0)[self.truth]
            expected = (self.probabilities * grades).sum(axis=1)
            self.by_group = {"ndcg": graded_ndcg(self.groups, expected, self._gains)}

    def figures(self) -> dict[str, Any]:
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
            **self._counts(),
            "accuracy": float(right.sum() / actual.sum()),
            "macro_f1": float(macro_f1(right, actual, called)),
            **{name: of_matches[name] for name in MATCH_METRICS if of_matches},
            "log_loss": float(-np.log(np.maximum(likelihoods, _TINY)).mean()),
            "per_class": dict(zip(self.labels, per_class, strict=True)),
            "confusion": confusion.tolist(),
            **self._ranking_figures(),
        }

    def resampled(self, owners: np.ndarray, resample: Resample) -> Samples:
        classes, units = len(self.labels), int(owners.max()) + 1
        truth, predicted = self.truth, self.predicted
        counted = np.concatenate([truth == predicted, np.ones(2 * len(truth))])
        columns = np.concatenate([truth, truth + classes, predicted + 2 * classes])
        tallies = sparse.csr_array((counted, (np.tile(owners, 3), columns)), (units, 3 * classes))
        right, actual, called = np.split(resample(tallies), 3, axis=1)
        found = {
            "accuracy": (right.sum(axis=1) / actual.sum(axis=1), units),
            "macro_f1": (macro_f1(right, actual, called), units),
        }
        if (positive := self.positive) is not None:
            resampled = ratios(right[:, positive], actual[:, positive], called[:, positive])
            by_unit = ratios(*self.match_counts(owners))
            for name in MATCH_METRICS:
                part, whole = resampled[name]
                # Only units with a true or predicted match are evidence, however many the rest.
                evidence = int(np.count_nonzero(by_unit[name][1]))
                found[name] = part / np.where(whole > 0, whole, np.nan), evidence
        return found

    def by_unit(self, owners: np.ndarray) -> dict[str, np.ndarray]:
        truth, predicted = self.truth, self.predicted
        is_right, classes = truth == predicted, len(self.labels)
        right = np.bincount(truth, is_right, classes)
        actual, called = (np.bincount(ids, minlength=classes) for ids in (truth, predicted))
        total = np.maximum(actual + called, 1)
        slope = 2 * right / total**2
        on_f1 = 2 * is_right / total[truth] - slope[truth] - slope[predicted]
        on_macro_f1 = on_f1 / np.count_nonzero(actual + called)
        accuracy = is_right.mean()
        found = {
            "accuracy": linearised(accuracy, (is_right - accuracy) / len(truth), owners),
            "macro_f1": linearised(float(macro_f1(right, actual, called)), on_macro_f1, owners),
        }
        if self.positive is not None:
            by_unit = ratios(*self.match_counts(owners))
            found |= {metric: _linearised_ratio(*by_unit[metric]) for metric in MATCH_METRICS}
        return found

    def details(self) -> dict[str, Any]:
        # With more than two classes, it is the top one whose probability is checked.
        column = self.predicted if self.positive is None else np.full(len(self.rows), self.positive)
        stated, happened = self.probabilities[np.arange(len(column)), column], self.truth == column
        spread = np.ptp(self.probabilities, axis=0).max()
        found = {
            "calibration": reliability(stated, happened),
            "scores_all_equal": len(self.rows) > 1 and spread <= SAME_OUTPUT,
        }
        if self.positive is not None and happened.any():
            found["precision_recall"] = precision_recall(stated, happened)
        return found

    def worst_errors(self, count: int) -> dict[int, dict[str, Any]]:
        wrong = np.flatnonzero(self.truth != self.predicted)
        likelihoods = self.probabilities[wrong, self.truth[wrong]]
        return {
            i: {
                "label": self.labels[self.truth[i]],
                "predicted": self.labels[self.predicted[i]],
                "probability": self.probabilities[i, self.predicted[i]],
            }
            for i in wrong[np.argsort(likelihoods, kind="stable")[:count]].tolist()
        }

    def match_counts(self, owners: np.ndarray) -> list[np.ndarray]:
        """Each unit's right, actual and predicted matches. `owners` gives each row's unit."""
        actual, called = self.truth == self.positive, self.predicted == self.positive
        return [np.bincount(owners, rows) for rows in (actual & called, actual, called)]


def odds(probabilities: np.ndarray, positive: int) -> np.ndarray:
    """What two classes rank by: the smaller probability keeps its digits when the other is 1."""
    chances = np.asarray(probabilities, np.float64)
    return chances[:, positive] / (chances[:, 1 - positive] + _TINY)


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


def _linearised_ratio(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    total = max(wholes.sum(), 1)
    ratio = parts.sum() / total
    return ratio + len(parts) * (parts - ratio * wholes) / total
