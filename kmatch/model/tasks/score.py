"""The task whose labels are numbers on a scale: similarities, ratings, grades or soft labels."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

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


class Score(Task):
    """A logit for each end of the scale. The score is the mean of the ends, by their softmax.

    Cross-entropy on the two is binary cross-entropy on the range 0 to 1.
    """

    scale: tuple[float, float]
    width = 2
    fallback_metric = "spearman"

    def __init__(self, scale: Sequence[float]) -> None:
        try:
            low, high = map(float, scale)
        except (TypeError, ValueError):
            low = high = math.nan
        if isinstance(scale, str) or not -math.inf < low < high < math.inf:
            raise InputError(f"scale is the lowest and the highest score, as (0, 5), not {scale}.")
        self.scale = low, high

    def check_monitor(self, monitor: str) -> None:
        if monitor not in (*CORRELATIONS, "ndcg"):
            raise InputError(
                f"{monitor} needs classes, and the labels are scores. Monitor spearman, pearson "
                "or ndcg, or use --task classes."
            )

    def targets(self, pairs: Pairs) -> np.ndarray:
        return np.nan_to_num(shares(pairs.scores(), self.scale), nan=-1).astype(np.float32)

    def calibrate(self, logits: np.ndarray, dev: Pairs, monitor: str) -> Calibration:
        return calibration.calibrate_shares(logits, self.targets(dev))

    def decide(self, probabilities: Tensor, threshold: Tensor, ops: Any = np) -> Tensor:
        return calibration.on_scale(probabilities[:, 1], self.scale)

    def records(self, probabilities: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
        return [{"score": score} for score in short_floats(predicted)]

    def columns(self) -> list[str]:
        return ["predicted_score"]

    def in_words(self, record: Mapping[str, Any], threshold: float) -> str:
        return "{:.4g} (on a scale from {:g} to {:g})".format(record["score"], *self.scale)

    def outcomes(
        self, pairs: Pairs, probabilities: np.ndarray, predicted: np.ndarray
    ) -> ScoreOutcomes:
        return ScoreOutcomes(pairs, predicted, self.scale)

    def baselines(
        self, train: Pairs, held_out: Mapping[str, Pairs], monitor: str
    ) -> "dict[str, Baseline]":
        from kmatch.evaluation.baselines import fit_score_baselines  # Slow to import.

        return fit_score_baselines(train, held_out, self.scale, monitor)
