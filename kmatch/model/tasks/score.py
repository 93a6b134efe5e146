"""The task whose labels are numbers on a scale: similarities, ratings, grades or soft labels."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import InputError
from kmatch.evaluation import calibration
from kmatch.evaluation.calibration import Calibration
from kmatch.evaluation.correlation import CORRELATIONS
from kmatch.evaluation.score_metrics import ScoreOutcomes, shares
from kmatch.match import Tensor
from kmatch.model.tasks.task import Task, short_floats

if TYPE_CHECKING:
    from kmatch.evaluation.baselines import Baseline
    from kmatch.model.metrics import Measures

# The share of the scale from which a score means a match: 4 of 5.
_LOWEST_MATCH = 0.8 - 1e-6


class Score(Task):
    """A logit for each end of the scale. The score is the mean of the ends, by their softmax.

    Cross-entropy on the two is binary cross-entropy on the range 0 to 1.
    """

    name = "score"
    scale: tuple[float, float]
    width = 2
    fallback_metric = "spearman"
    outputs = ("score",)
    target_dtype = "float32"

    def __init__(self, scale: Sequence[float]) -> None:
        try:
            low, high = map(float, scale)
        except (TypeError, ValueError):
            low = high = math.nan
        if isinstance(scale, str) or not -math.inf < low < high < math.inf:
            raise InputError(f"scale is the lowest and the highest score, as (0, 5), not {scale}.")
        self.scale = low, high

    @property
    def rising_column(self) -> int:
        return 1

    def check_monitor(self, monitor: str) -> None:
        if monitor not in (*CORRELATIONS, "ndcg"):
            raise InputError(
                f"{monitor} needs classes, and the labels are scores. Monitor spearman, pearson "
                "or ndcg, or use --task classes."
            )

    def check_pairs(self, pairs: Pairs) -> None:
        if pairs.negatives:
            raise InputError("These pairs have no scores: pass `y`, or use pairs that have them.")
        scores, (low, high) = pairs.scores(), self.scale
        slack = 1e-6 * (high - low)  # A score may have been through float32.
        if (beyond := (scores < low - slack) | (scores > high + slack)).any():
            console.warn(
                f"{beyond.sum():,} of {len(pairs):,} scores lie beyond the scale, {low:g} to "
                f"{high:g}, and count as its nearest end. The first is at "
                f"{pairs.where(int(beyond.argmax()))}."
            )

    def targets(self, pairs: Pairs) -> np.ndarray:
        return np.nan_to_num(shares(pairs.scores(), self.scale), nan=-1).astype(np.float32)

    def measures(self, threshold: Tensor) -> "Measures":
        from kmatch.model.metrics import ScoreMeasures

        return ScoreMeasures(self.scale)

    def calibrate(self, logits: np.ndarray, dev: Pairs, monitor: str) -> Calibration:
        return calibration.calibrate_shares(logits, self.targets(dev))

    def decide(self, probabilities: Tensor, threshold: Tensor, ops: Any = np) -> Tensor:
        return self.predictions(probabilities)

    def predictions(self, probabilities: Tensor) -> Tensor:
        return calibration.on_scale(probabilities[:, 1], self.scale)

    def served(self, probabilities: Tensor, threshold: float) -> dict[str, Tensor]:
        return {"score": self.predictions(probabilities)}

    def records(self, probabilities: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
        return [{"score": score} for score in short_floats(predicted)]

    def columns(self) -> list[str]:
        return ["predicted_score"]

    def in_words(self, record: Mapping[str, Any], threshold: float) -> str:
        return "{:.4g} (on a scale from {:g} to {:g})".format(record["score"], *self.scale)

    def relevance(self, record: Mapping[str, Any], label: str | None) -> tuple[float, float]:
        return record["score"], 0.0

    def match_strength(self, predictions: np.ndarray) -> np.ndarray:
        return shares(predictions, self.scale)

    def are_matches(self, targets: Tensor) -> Tensor:
        return targets >= _LOWEST_MATCH

    def explained(self, predictions: np.ndarray, threshold: float) -> tuple[dict[str, Any], Any]:
        (score,) = short_floats(predictions[:1])
        fields = {"label": f"{score:.4g}", "probabilities": {}, "score": score, "scale": self.scale}
        return fields, predictions.astype(np.float64)

    def outcomes(
        self, pairs: Pairs, probabilities: np.ndarray, predicted: np.ndarray
    ) -> ScoreOutcomes:
        return ScoreOutcomes(pairs, predicted, self.scale)

    def baselines(
        self, train: Pairs, held_out: Mapping[str, Pairs], monitor: str
    ) -> "dict[str, Baseline]":
        from kmatch.evaluation.baselines import fit_score_baselines  # Slow to import.

        return fit_score_baselines(train, held_out, self.scale, monitor)
