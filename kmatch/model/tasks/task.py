"""What every task offers."""

import abc
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from kmatch.data import Pairs
from kmatch.evaluation import calibration
from kmatch.evaluation.calibration import Calibration
from kmatch.evaluation.outcomes import SplitOutcomes
from kmatch.match import Tensor

if TYPE_CHECKING:
    from kmatch.evaluation.baselines import Baseline
    from kmatch.model.metrics import Measures


class Task(abc.ABC):
    """A kind of label: its targets, loss, metrics, calibration and outputs.

    Under every task the head gives `width` logits, whose softmax is trained by cross-entropy. So
    encoders, heads and distillation need not know the task.

    Attributes:
        name: As `--task` takes it.
        labels: The classes, if there are any.
        positive_label: Which of two classes means a match.
        scale: The lowest and the highest score, if the labels are scores.
        width: The number of logits.
        fallback_metric: The metric that every split has.
        outputs: The keys of a record, and of an export's answer.
    """

    name: ClassVar[str]
    labels: tuple[str, ...] = ()
    positive_label: str | None = None
    scale: tuple[float, float] | None = None
    width: int
    fallback_metric: ClassVar[str]
    outputs: ClassVar[tuple[str, ...]]
    target_dtype: ClassVar[str]

    @property
    def positive(self) -> int | None:
        """The column of `positive_label`."""
        return None if self.positive_label is None else self.labels.index(self.positive_label)

    @property
    def rising_column(self) -> int | None:
        """Of two logits, the one that rises with the match; None if there are more."""
        return self.positive

    @abc.abstractmethod
    def check_monitor(self, monitor: str) -> None:
        """Refuses a metric that this task does not have."""

    @abc.abstractmethod
    def check_pairs(self, pairs: Pairs) -> None:
        """Refuses, or warns of, labels that `targets` would misread."""

    @abc.abstractmethod
    def targets(self, pairs: Pairs) -> np.ndarray:
        """What each row is trained toward; -1 for a row with no label."""

    @abc.abstractmethod
    def measures(self, threshold: Tensor) -> "Measures":
        """The default loss, and how Keras's losses and metrics get to read this task."""

    @abc.abstractmethod
    def calibrate(self, logits: np.ndarray, dev: Pairs, monitor: str) -> Calibration:
        """Fits what turns logits into answers."""

    @abc.abstractmethod
    def decide(self, probabilities: Tensor, threshold: Tensor, ops: Any = np) -> Tensor:
        """Each row's answer as a number. `ops` is NumPy, or `keras.ops` in a graph."""

    def answer(self, logits: np.ndarray, fitted: Calibration) -> tuple[np.ndarray, np.ndarray]:
        """Each row's calibrated probabilities, and what `decide` makes of them."""
        probabilities = calibration.probabilities(logits, fitted.temperature)
        return probabilities, self.decide(probabilities, np.float32(fitted.threshold))

    @abc.abstractmethod
    def predictions(self, probabilities: Tensor) -> Tensor:
        """What `Matcher.predict` returns, on any arrays."""

    @abc.abstractmethod
    def served(self, probabilities: Tensor, threshold: float) -> dict[str, Tensor]:
        """An export's `outputs`, as a graph. The last is what `predictions` gives."""

    @abc.abstractmethod
    def records(self, probabilities: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
        """Each row's outputs by name, as `kmatch predict --json` writes them."""

    @abc.abstractmethod
    def columns(self) -> list[str]:
        """The headings of a record's values in a table."""

    @abc.abstractmethod
    def in_words(self, record: Mapping[str, Any], threshold: float) -> str:
        """A record, for people."""

    @abc.abstractmethod
    def relevance(self, record: Mapping[str, Any], label: str | None) -> tuple[float, float]:
        """What a record is ranked by, and what breaks a tie. `label` is a class to rank by."""

    @abc.abstractmethod
    def match_strength(self, predictions: np.ndarray) -> np.ndarray:
        """How well each pair matches, from 0 to 1, given what `Matcher.predict` returns."""

    @abc.abstractmethod
    def are_matches(self, targets: Tensor) -> Tensor:
        """Which rows of `targets` say that the texts match."""

    @abc.abstractmethod
    def explained(self, predictions: np.ndarray, threshold: float) -> tuple[dict[str, Any], Any]:
        """An `Explanation`'s fields for the first row, and each row's support for that answer."""

    @abc.abstractmethod
    def outcomes(
        self, pairs: Pairs, probabilities: np.ndarray, predicted: np.ndarray
    ) -> SplitOutcomes:
        """The answers against the labels, from which all figures come."""

    @abc.abstractmethod
    def baselines(
        self, train: Pairs, held_out: Mapping[str, Pairs], monitor: str
    ) -> "dict[str, Baseline]":
        """Cheap methods, each at its best on `held_out["dev"]`."""


def short_floats(values: np.ndarray) -> Sequence[Any]:
    """As Python's floats, by way of text, so that float32's 0.1 does not become 0.10000000149."""
    return values.astype(str).astype(float).tolist()
