"""RMIB's inadequacy term."""

import math
from typing import Any

import keras
from keras import ops

from kmatch.errors import one_of
from kmatch.match import Match, Tensor
from kmatch.objectives.objective import Objective

_PROBE_UNITS = 64


@keras.saving.register_keras_serializable(package="kmatch")
class Inadequacy(Objective):
    """Keeps either code alone from giving the label away.

    Args:
        weight: RMIB's `a3`. By default it is set from the gradients, and is at most 0.02.
        form: `"adapter"`, as in the paper's runs, passes a code through a linear layer into the
            classifier, and takes the cross-entropy toward the wrong classes, spread evenly. With
            two classes that layer can simply flip the label. In the `"adversarial"` form, a probe
            learns the label from each detached code, and the encoder raises the probe's entropy.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, objectives=[Inadequacy(0.1, "adversarial")])
    """

    needs_classes = True

    def __init__(self, weight: float | None = None, form: str = "adapter", **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)
        self.form = one_of("form", form, ["adapter", "adversarial"])

    def __call__(self, match: Match, **kwargs: Any) -> dict[str, Tensor]:
        if not self.built:  # The sizes of these layers come from the head.
            if self.form == "adapter":
                self.adapter = keras.layers.Dense(match.classifier_width)
            else:
                self.probes = [_Probe(match.logits.shape[-1], dtype="float32") for _ in match.codes]
        return super().__call__(match, **kwargs)

    def call(self, match: Match) -> dict[str, Tensor]:
        classes = match.logits.shape[-1]
        right = ops.one_hot(match.labels, classes, dtype="float32")

        def cross_entropy(target: Tensor, logits: Tensor) -> Tensor:
            return -ops.mean(ops.sum(target * ops.log_softmax(logits), -1) * match.sample_weights)

        if self.form == "adapter":
            wrong = (1 - right) / (classes - 1)
            guesses = [match.classify(self.adapter(code)) for code in match.codes]
            return {"inadequacy": sum(cross_entropy(wrong, logits) for logits in guesses)}
        probing = certainty = 0.0
        for probe, code in zip(self.probes, match.codes, strict=True):
            probing += cross_entropy(right, probe(ops.stop_gradient(code)))
            logs = ops.log_softmax(probe(code, frozen=True))
            certainty += math.log(classes) + ops.mean(ops.sum(ops.exp(logs) * logs, -1))
        return {"inadequacy": certainty, "probe": probing}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "form": self.form}


class _Probe(keras.layers.Layer):
    """A classifier with one hidden layer, which can pass gradients to its input alone."""

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = keras.layers.Dense(_PROBE_UNITS)
        self.logits = keras.layers.Dense(classes)

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.hidden.build(input_shape)
        self.logits.build((None, _PROBE_UNITS))

    def call(self, code: Tensor, frozen: bool = False) -> Tensor:
        def apply(layer: keras.layers.Dense, x: Tensor) -> Tensor:
            weights = [ops.convert_to_tensor(w, "float32") for w in (layer.kernel, layer.bias)]
            kernel, bias = map(ops.stop_gradient, weights) if frozen else weights
            return ops.matmul(x, kernel) + bias

        return apply(self.logits, ops.relu(apply(self.hidden, code)))
