"""The task whose labels name classes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch.data import Pairs
from kmatch.data.labels import checked_positive_label, guess_positive_label
from kmatch.errors import InputError
from kmatch.evaluation import calibration
from kmatch.evaluation.calibration import Calibration
from kmatch.evaluation.correlation import CORRELATIONS
from kmatch.evaluation.metrics import Outcomes
from kmatch.evaluation.ranking import grades_of
from kmatch.match import Tensor
from kmatch.model.tasks.task import Task, short_floats
from kmatch.tables.cell_values import label_key

if TYPE_CHECKING:
    from kmatch.evaluation.baselines import Baseline
    from kmatch.model.metrics import Measures


class Classes(Task):
    """One logit a class. Two classes are decided by a threshold, and more by the most probable."""

    name = "classes"
    fallback_metric = "macro_f1"
    outputs = ("label", "probabilities")
    target_dtype = "int32"

    def __init__(self, labels: Sequence[str], positive_label: str | None = None) -> None:
        names = () if isinstance(labels, str | int) else tuple(map(str, labels))
        if len(set(map(label_key, names))) < max(len(names), 2):
            raise InputError(f"labels must name two or more different classes, not {labels!r}.")
        self.labels, self.width = names, len(names)
        self.positive_label = checked_positive_label(names, positive_label)

    def check_monitor(self, monitor: str) -> None:
        if monitor in CORRELATIONS:
            raise InputError(f"{monitor} needs scores, and the labels are classes: --task score.")
        ranks_by_grade = monitor == "ndcg" and grades_of(self.labels) is not None
        if monitor not in ("accuracy", "macro_f1") and self.width != 2 and not ranks_by_grade:
            raise InputError(f"{monitor} needs two classes, and there are {self.width}.")

    def check_pairs(self, pairs: Pairs) -> None:
        """`targets` itself refuses any label that is not a class."""

    def targets(self, pairs: Pairs) -> np.ndarray:
        return pairs.label_ids(self.labels)

    def measures(self, threshold: Tensor) -> "Measures":
        from keras import ops

        from kmatch.model.metrics import ClassMeasures

        return ClassMeasures(self.width, self.positive, lambda p: self.decide(p, threshold, ops))

    def calibrate(self, logits: np.ndarray, dev: Pairs, monitor: str) -> Calibration:
        aim = calibration.aim_for(monitor)
        return calibration.calibrate(logits, self.targets(dev), self.positive, aim)

    def decide(self, probabilities: Tensor, threshold: Tensor, ops: Any = np) -> Tensor:
        return calibration.decision_rule(probabilities, self.positive, threshold, ops)

    def predictions(self, probabilities: Tensor) -> Tensor:
        return probabilities

    def served(self, probabilities: Tensor, threshold: float) -> dict[str, Tensor]:
        import tensorflow as tf
        from keras import ops

        decided = self.decide(probabilities, threshold, ops)
        return {"label": tf.gather(list(self.labels), decided), "probabilities": probabilities}

    def records(self, probabilities: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
        return [
            {"label": self.labels[place], "probabilities": dict(zip(self.labels, row, strict=True))}
            for place, row in zip(predicted.tolist(), short_floats(probabilities), strict=True)
        ]

    def columns(self) -> list[str]:
        return ["predicted_label", *(f"probability_{label}" for label in self.labels)]

    def in_words(self, record: Mapping[str, Any], threshold: float) -> str:
        chances = ", ".join(f"{name}: {p:.1%}" for name, p in record["probabilities"].items())
        if self.positive is not None and threshold != 0.5:
            chances += f'; the threshold for "{self.positive_label}" is {threshold:.1%}'
        return f"{record['label']} ({chances})"

    def relevance(self, record: Mapping[str, Any], label: str | None) -> tuple[float, float]:
        chances = dict(record["probabilities"])
        if label is None and (grades := grades_of(self.labels)) is not None:
            return float(grades @ list(chances.values())), 0.0
        # Where a probability rounds to 1, what is left for the others still tells rows apart.
        return chances.pop(label or self.positive_label), -sum(chances.values())

    def match_strength(self, predictions: np.ndarray) -> np.ndarray:
        if (grades := grades_of(self.labels)) is not None:
            return predictions @ ((grades - grades.min()) / np.ptp(grades))
        return predictions[:, self._matching_class()]

    def are_matches(self, targets: Tensor) -> Tensor:
        return targets == self._matching_class()

    def _matching_class(self) -> int:
        if self.positive is not None:
            return self.positive
        if (grades := grades_of(self.labels)) is not None:
            return int(grades.argmax())
        named = [name for name in self.labels if guess_positive_label([name, "?"]) == name]
        if len(named) != 1:
            raise InputError(
                f"No one label of {', '.join(self.labels)} means a match. Use a model of two "
                "classes, of grades or of scores."
            )
        return self.labels.index(named[0])

    def explained(self, predictions: np.ndarray, threshold: float) -> tuple[dict[str, Any], Any]:
        (place,) = calibration.decide(predictions[:1], self.positive, threshold)
        fields: dict[str, Any] = {
            "label": self.labels[place],
            "probabilities": dict(zip(self.labels, predictions[0].tolist(), strict=True)),
        }
        if self.positive is not None and threshold != 0.5:
            fields["notes"] = [f'The threshold for "{self.positive_label}" is {threshold:.1%}.']
        return fields, _log_odds(predictions, place)

    def outcomes(self, pairs: Pairs, probabilities: np.ndarray, predicted: np.ndarray) -> Outcomes:
        return Outcomes(pairs, self.labels, probabilities, predicted, self.positive)

    def baselines(
        self, train: Pairs, held_out: Mapping[str, Pairs], monitor: str
    ) -> "dict[str, Baseline]":
        from kmatch.evaluation.baselines import fit_baselines  # scikit-learn is slow to import.

        return fit_baselines(train, held_out, self.labels, self.positive, monitor)


def _log_odds(probabilities: np.ndarray, column: int) -> np.ndarray:
    # The others' sum keeps its digits where 1 - p would round to zero.
    chances = probabilities.astype(np.float64) + np.finfo(np.float32).tiny
    return np.log(chances[:, column] / np.delete(chances, column, axis=1).sum(axis=1))
