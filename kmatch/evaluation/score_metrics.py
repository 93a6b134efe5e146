"""Correlations, errors and nDCG of one split whose labels are scores or grades."""

from typing import Any

import numpy as np

from kmatch.data import Pairs
from kmatch.evaluation import correlation
from kmatch.evaluation.outcomes import SAME_OUTPUT, Resample, Samples, SplitOutcomes, linearised
from kmatch.evaluation.ranking import graded_ndcg

Scale = tuple[float, float]

_POINTS = 600
_EDGE = 1e-7


def shares(scores: np.ndarray, scale: Scale) -> np.ndarray:
    """Scores on the range 0 to 1. Those beyond the scale get its ends, and NaN stays."""
    return np.clip((scores - scale[0]) / (scale[1] - scale[0]), 0, 1)


class OrderOutcomes(SplitOutcomes):
    """How well `predicted` orders the pairs by their labels: Spearman, and with groups nDCG."""

    def __init__(self, pairs: Pairs, predicted: np.ndarray) -> None:
        truth = pairs.scores()
        super().__init__(pairs, ~np.isnan(truth), predicted)
        self.truth = truth[self.rows]
        self.predicted = np.asarray(predicted, np.float64)[self.rows]
        self._correlations = {"spearman": correlation.spearman(self.truth, self.predicted)}
        if self.grouped:
            self._gains = self.truth.clip(0)
            self.by_group = {"ndcg": graded_ndcg(self.groups, self.predicted, self._gains)}

    def figures(self) -> dict[str, Any]:
        found = {name: figure for name, (figure, _) in self._correlations.items()}
        return self._counts() | found | self._ranking_figures()

    def resampled(self, owners: np.ndarray, resample: Resample) -> Samples:
        table = np.stack([np.bincount(owners, rows) for _, rows in self._correlations.values()], 1)
        changes = zip(self._correlations.items(), resample(table).T, strict=True)
        return {name: (correlation.shifted(r, by), len(table)) for (name, (r, _)), by in changes}

    def by_unit(self, owners: np.ndarray) -> dict[str, np.ndarray]:
        return {name: linearised(*found, owners) for name, found in self._correlations.items()}

    def details(self) -> dict[str, Any]:
        return {
            "scores_all_equal": self._are_all_equal(np.abs(self.predicted).max()),
            "labels_all_equal": not np.ptp(self.truth),
        }

    def worst_errors(self, count: int) -> dict[int, dict[str, Any]]:
        return {}  # An order has no error of one row.

    def _are_all_equal(self, size: float) -> bool:
        return len(self.rows) > 1 and bool(np.ptp(self.predicted) <= SAME_OUTPUT * size)


class ScoreOutcomes(OrderOutcomes):
    """The outcomes of scores that are `predicted` on the labels' own `scale`."""

    def __init__(self, pairs: Pairs, predicted: np.ndarray, scale: Scale) -> None:
        super().__init__(pairs, predicted)
        self.scale = scale
        self._correlations["pearson"] = correlation.pearson(self.truth, self.predicted)

    def figures(self) -> dict[str, Any]:
        wanted = shares(self.truth, self.scale)
        given = shares(self.predicted, self.scale).clip(_EDGE, 1 - _EDGE)
        return super().figures() | {
            "mae": float(np.abs(self.predicted - self.truth).mean()),
            "log_loss": float(-np.mean(wanted * np.log(given) + (1 - wanted) * np.log1p(-given))),
        }

    def details(self) -> dict[str, Any]:
        low, high = self.scale
        drawn = np.sort(np.random.default_rng(0).permutation(len(self.rows))[:_POINTS])
        points = np.stack([self.truth[drawn], self.predicted[drawn]], axis=1)
        return super().details() | {
            "scores_all_equal": self._are_all_equal(high - low),
            "rows_beyond_scale": np.sum((self.truth < low) | (self.truth > high)),
            "scatter": points.round(4 - int(np.log10(high - low))),
        }

    def worst_errors(self, count: int) -> dict[int, dict[str, Any]]:
        order = np.argsort(-np.abs(self.predicted - self.truth), kind="stable")[:count]
        return {i: {"label": self.truth[i], "predicted": self.predicted[i]} for i in order.tolist()}
