"""Gives each of Keras's losses and metrics the labels and probabilities in the form it expects."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError
from kmatch.match import Tensor

Arrange = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From class indices and `[rows, classes]` probabilities to a measure's `y_true` and `y_pred`."""

_ACCURACY = ("accuracy", "acc")
# Keras does not say what a measure reads, but its name does.
_BINARY = re.compile("^binary|^auc$|precision|recall|sensitivity|(true|false)(posi|nega)tives")
_ONE_HOT = re.compile("categorical|^onehot|^kld|^f(1|beta)score$")


@dataclass(frozen=True)
class Classes:
    """A model's classes, and the ways to present them to a loss or a metric."""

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

    def decided(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """The true and the predicted class."""
        return y, self.decide(probabilities)

    def _binary(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        is_match = ops.cast(ops.equal(y, self.positive), "float32")
        return is_match[:, None], probabilities[:, self.positive][:, None]

    def _one_hot(self, y: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        return ops.one_hot(ops.cast(y, "int32"), self.count, dtype="float32"), probabilities


class Compiled:
    """The loss and metrics that `compile` was given.

    Attributes:
        as_given: The metrics for a saved file, which holds no adapters.
        for_keras: The same, adapted, for Keras's `compile`.
    """

    def __init__(self, classes: Classes, loss: Any, metrics: Any, weighted_metrics: Any) -> None:
        self.arrange_for_loss: Arrange = classes.arrangement(loss) or (lambda y, p: (y, p))
        plain = [each for each in keras.tree.flatten(metrics or []) if each not in _ACCURACY]
        weighted = keras.tree.flatten(weighted_metrics or [])
        self.as_given = {"metrics": plain or None, "weighted_metrics": weighted or None}
        is_named = any(getattr(each, "name", None) == "accuracy" for each in plain)
        direction = [] if is_named else [_AccuracyDirection()]
        self.for_keras = {
            "metrics": [*(_adapted(each, classes) for each in plain), *direction],
            "weighted_metrics": [_adapted(each, classes) for each in weighted] or None,
        }


class Tally:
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


class _AccuracyDirection(keras.metrics.Accuracy):
    """Tells callbacks that higher accuracy is better, which they ask only of compiled metrics.

    The value comes from the `Tally`, which counts over all replicas.
    """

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


def _adapted(given: Any, classes: Classes) -> Any:
    if given in _ACCURACY:
        return _Adapter(keras.metrics.Accuracy(), classes.decided, "weighted_accuracy")
    if (arrange := classes.arrangement(given)) is None:
        return given
    metric = keras.metrics.get(given)
    if not isinstance(metric, keras.metrics.Metric):
        metric = keras.metrics.MeanMetricWrapper(metric)
    return _Adapter(metric, arrange, getattr(given, "name", None) or _name(given))


def _name(measure: Any) -> str:
    if isinstance(measure, str):
        return measure
    return getattr(measure, "__name__", type(measure).__name__)
