"""From an encoder's records to logits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError, fraction, one_of, positive
from kmatch.layers.bottleneck import GaussianBottleneck
from kmatch.layers.dense import PlainDense, dense_kind, gelu, unit
from kmatch.layers.part import Part
from kmatch.match import Encoding, Gaussian, Tensor

_FEATURES: dict[str, Callable[[Tensor, Tensor], list[Tensor]]] = {
    "simple": lambda v1, v2: [v1, v2],
    "full": lambda v1, v2: [v1, v2, v1 - v2, v1 * v2],
    "abs_diff": lambda v1, v2: [v1, v2, ops.abs(v1 - v2), v1 * v2],
    "distance": lambda v1, v2: [v1, v2, ops.abs(v1 - v2)],
    "cosine": lambda v1, v2: [ops.sum(unit(v1) * unit(v2), axis=-1, keepdims=True)],
}


@dataclass(frozen=True)
class Decision:
    """A head's output. The fields are as in `Match`."""

    logits: Tensor
    codes: tuple[Tensor, Tensor]
    posteriors: tuple[Gaussian, ...]
    classifier_width: int


@keras.saving.register_keras_serializable(package="kmatch")
class Head(Part):
    """Classifies a pair from its two vectors.

    Args:
        features: What the classifier reads. `"simple"` is `[v1; v2]`, `"full"` adds `v1 - v2` and
            `v1 * v2`, `"abs_diff"` adds `|v1 - v2|` and `v1 * v2`, `"distance"` adds `|v1 - v2|`,
            `"cosine"` is that one number, and `"pooled"` is the encoder's own vector for the pair.
        hidden: The width of the hidden GELU layer, or `None` for a linear classifier.
        dropout: The rate before each layer.
        bottleneck: `"sides"` makes a Gaussian code of each vector, `"fused"` makes one of the
            features, and `None` makes none.
        quiet_start: Whether a code starts as its vector, with little noise. Otherwise it starts
            random, as in the RMIB paper, which costs a small model accuracy.
        weight_norm: Whether the layers' kernels are weight-normalised, as in the RE2 paper.

    Example:
        >>> head = kmatch.Head("abs_diff", hidden=100, bottleneck="sides")
    """

    output_layer: PlainDense

    def __init__(
        self,
        features: str = "full",
        *,
        hidden: int | None = 200,
        dropout: float = 0.2,
        bottleneck: str | None = None,
        quiet_start: bool = False,
        weight_norm: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.features = one_of("features", features, [*_FEATURES, "pooled"])
        self.hidden = hidden
        self.bottleneck = one_of("bottleneck", bottleneck, [None, "sides", "fused"])
        if features == "pooled" and bottleneck == "sides":
            raise InputError('A "pooled" head reads one vector, so its bottleneck must be "fused".')
        self.dropout = keras.layers.Dropout(fraction("dropout", dropout))
        self.weight_norm, self.quiet_start = weight_norm, quiet_start
        dense = dense_kind(weight_norm)
        self.hidden_layer = None if hidden is None else dense(positive("hidden", hidden))

    def prepare(self, encoding: Encoding, classes: int) -> None:
        """Makes the layers whose sizes the encoder and the labels decide."""
        if self.features == "pooled" and encoding.pooled is None:
            raise InputError('This encoder has no vector for the pair, as a "pooled" head needs.')
        if self.built:
            if self.output_layer.units != classes:
                raise InputError(f"The head has {self.output_layer.units} classes, not {classes}.")
            return
        width = encoding.sides[0].vector.shape[-1]
        self.coder = GaussianBottleneck(width, self.quiet_start) if self.bottleneck else None
        self.output_layer = dense_kind(self.weight_norm)(classes, dtype="float32")

    def call(self, *, encoding: Encoding, training: bool = False) -> Decision:
        code1, code2 = (side.vector for side in encoding.sides)
        posteriors: tuple[Gaussian, ...] = ()
        if self.coder and self.bottleneck == "sides":
            code1, posterior1 = self.coder(code1, training=training)
            code2, posterior2 = self.coder(code2, training=training)
            posteriors = (posterior1, posterior2)
        if self.features == "pooled":
            features: Tensor = encoding.pooled
        else:
            features = ops.concatenate(_FEATURES[self.features](code1, code2), -1)
        if self.coder and self.bottleneck == "fused":
            features, posterior = self.coder(features, training=training)
            posteriors = (posterior, posterior)
        logits = self.classify(features, training=training)
        return Decision(logits, (code1, code2), posteriors, features.shape[-1])

    def classify(self, features: Tensor, training: bool = False) -> Tensor:
        """`[batch, classifier_width]` to float32 logits."""
        if self.hidden_layer:
            features = gelu(self.hidden_layer(self.dropout(features, training=training)))
        return self.output_layer(self.dropout(features, training=training))

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "features": self.features,
            "hidden": self.hidden,
            "dropout": self.dropout.rate,
            "bottleneck": self.bottleneck,
            "quiet_start": self.quiet_start,
            "weight_norm": self.weight_norm,
        }
