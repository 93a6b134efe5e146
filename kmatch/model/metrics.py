"""Gives each of Keras's losses and metrics the labels and probabilities in the form it expects."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError
from kmatch.evaluation.calibration import on_scale
from kmatch.match import Tensor

Arrange = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From a task's targets and probabilities to a measure's `y_true` and `y_pred`."""

# Keras does not say what a measure reads, but its name does.
_BINARY = re.compile("^binary|^auc$|precision|recall|sensitivity|(true|false)(posi|nega)tives")
_ONE_HOT = re.compile("categorical|^onehot|^kld|^f(1|beta)score$")


@dataclass(frozen=True)
class ClassMeasures:
    """A measure reads class indices, one-hot rows or the positive class, as its name says."""

    default_loss = "sparse_categorical_crossentropy"
    headline = ("accuracy", "acc")  # The names of the metric that is always logged, its own first.
    direction = "up"

    count: int
    positive: int | None
    decide: Callable[[Tensor], Tensor]

    def arrangement(self, measure: Any) -> Arrange | None:
        """How to feed `measure`. None if it reads class indices, as a user's own does."""
        name = _name(measure)
        key = name.lower().replace("_", "")
        home = "keras." if isinstance(measure, str) else getattr(measure, "__module__", "")
        if not home.startswith("keras.") or "sparse" in key or key.endswith("wrapper"):
            return None
        options = measure.get_config() if hasattr(measure, "get_config") else {}
        is_binary = bool(_BINARY.search(key))
        if is_binary and options.get("from_logits"):
            raise InputError(f"{name} gets probabilities from this model: drop from_logits=True.")
        if options.get("class_id") is not None or any(map(options.get, ("top_k", "multi_label"))):
            return self._one_hot
        if self.positive is not None and (is_binary or options.get("threshold") is not None):
            return self._binary
        if _ONE_HOT.search(key):
            return self._one_hot
        raise InputError(
            f"{name} cannot read what this model gives it: a probability for each of {self.count} "
            "classes. Use a sparse or categorical loss or metric, a binary one if there are two "
            "classes, or your own."
        )

    loss_arrangement = arrangement

    def headline_values(self, y: Tensor, probabilities: Tensor) -> Tensor:
        """Each row's part in the headline, which is their mean."""
        return ops.cast(ops.cast(self.decide(probabilities), y.dtype) == y, "float32")

    def smoothed_loss(self, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
        def loss(y: Tensor, probabilities: Tensor) -> Tensor:
            arranged = self._one_hot(ops.reshape(y, [-1]), probabilities)
            return keras.losses.categorical_crossentropy(*arranged, False, smoothing)

        return loss

    def _binary(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        is_match = ops.cast(ops.equal(y, self.positive), "float32")
        return is_match[:, None], probabilities[:, self.positive][:, None]

    def _one_hot(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        return ops.one_hot(ops.cast(y, "int32"), self.count, dtype="float32"), probabilities


@dataclass(frozen=True)
class ScoreMeasures:
    """The loss reads scores on the range 0 to 1, and metrics read them on the user's scale."""

    default_loss = "binary_crossentropy"
    headline = ("mae",)
    direction = "down"

    scale: tuple[float, float]

    def arrangement(self, measure: Any) -> Arrange:
        shares = self.loss_arrangement(measure)
        return shares if "crossentropy" in _name(measure).lower() else self._on_scale

    def loss_arrangement(self, loss: Any) -> Arrange:
        name = _name(loss)
        key = name.lower().replace("_", "")
        is_stock = isinstance(loss, str) or getattr(loss, "__module__", "").startswith("keras.")
        reads_classes = _BINARY.search(key) or _ONE_HOT.search(key) or key.startswith("acc")
        if is_stock and reads_classes and not re.match("binary.*crossentropy", key):
            raise InputError(
                f'{name} needs classes, and this model predicts scores. Use "binary_crossentropy", '
                'or a loss or metric for regression, such as "mse".'
            )
        if getattr(loss, "from_logits", False):
            raise InputError(f"{name} gets scores from this model: drop from_logits=True.")
        return self._as_shares

    def headline_values(self, y: Tensor, probabilities: Tensor) -> Tensor:
        return ops.abs(probabilities[:, 1] - y) * (self.scale[1] - self.scale[0])

    def smoothed_loss(self, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
        return lambda y, shares: keras.losses.binary_crossentropy(y, shares, False, smoothing)

    def _as_shares(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        return ops.reshape(y, [-1, 1]), probabilities[:, 1:]

    def _on_scale(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        wanted, given = self._as_shares(y, probabilities)
        return on_scale(wanted, self.scale), on_scale(given, self.scale)


Measures = ClassMeasures | ScoreMeasures


class Compiled:
    """The loss and metrics that `compile` was given.

    Attributes:
        as_given: The metrics for a saved file, which holds no adapters.
        for_keras: The same, adapted, for Keras's `compile`.
    """

    def __init__(self, measures: Measures, loss: Any, metrics: Any, weighted_metrics: Any) -> None:
        self.arrange_for_loss: Arrange = measures.loss_arrangement(loss) or (lambda y, p: (y, p))
        plain = [
            each for each in keras.tree.flatten(metrics or []) if each not in measures.headline
        ]
        weighted = keras.tree.flatten(weighted_metrics or [])
        self.as_given = {"metrics": plain or None, "weighted_metrics": weighted or None}
        is_named = any(getattr(each, "name", None) == measures.headline[0] for each in plain)
        direction = [] if is_named else [_HeadlineDirection(measures)]
        self.for_keras = {
            "metrics": [*(_adapted(each, measures) for each in plain), *direction],
            "weighted_metrics": [_adapted(each, measures) for each in weighted] or None,
        }


class RunningMeans:
    """Running means by name. A plain object, so that Keras leaves them out of saved files."""

    def __init__(self, names: Sequence[str]) -> None:
        self.means = {name: keras.metrics.Mean(name=name, dtype="float32") for name in names}

    def unused(self) -> set[str]:
        """The names that have had no value since the last reset."""
        return {name for name, mean in self.means.items() if not mean.count.numpy()}


def results(metrics: Sequence[keras.metrics.Metric]) -> dict[str, Any]:
    """Each metric's value by name. Of two with one name, the later gives the value and place."""
    found: dict[str, Any] = {}
    for metric in metrics:
        if getattr(metric, "built", True):
            result = metric.result()
            for name, value in (
                result if isinstance(result, dict) else {metric.name: result}
            ).items():
                found.pop(name, None)
                found[name] = value
    return found


class _HeadlineDirection(keras.metrics.Mean):
    """Tells callbacks which way the headline improves, which they ask only of compiled metrics.

    The value comes from the `RunningMeans`, which counts over all replicas.
    """

    def __init__(self, measures: Measures) -> None:
        super().__init__(name=measures.headline[0])
        self._direction = measures.direction

    def update_state(self, *_: Any, **__: Any) -> None:
        pass


class _Adapter(keras.metrics.Metric):
    """A metric whose input is rearranged first."""

    def __init__(self, metric: keras.metrics.Metric, arrange: Arrange, name: str) -> None:
        super().__init__(name=name)
        self.metric, self.arrange = metric, arrange
        if hasattr(metric, "_direction"):  # Callbacks read it, and Keras has no public name for it.
            self._direction = metric._direction

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Any = None) -> None:
        self.metric.update_state(*self.arrange(y_true, y_pred), sample_weight=sample_weight)

    def result(self) -> Any:
        return self.metric.result()

    def reset_state(self) -> None:
        self.metric.reset_state()


def _adapted(given: Any, measures: Measures) -> Any:
    if given in measures.headline:
        mean = keras.metrics.MeanMetricWrapper(lambda _, values: values)
        mean._direction = measures.direction
        name = f"weighted_{measures.headline[0]}"
        return _Adapter(mean, lambda y, p: (y, measures.headline_values(y, p)), name)
    if (arrange := measures.arrangement(given)) is None:
        return given
    metric = keras.metrics.get(given)
    if not isinstance(metric, keras.metrics.Metric):
        metric = keras.metrics.MeanMetricWrapper(metric)
    return _Adapter(metric, arrange, getattr(given, "name", None) or _name(given))


def _name(measure: Any) -> str:
    if isinstance(measure, str):
        return measure
    return getattr(measure, "__name__", type(measure).__name__)
