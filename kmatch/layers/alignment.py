"""RE2's alignment of two texts."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

from kmatch.layers.dense import dense_kind, gelu
from kmatch.layers.layouts import Features, Padded
from kmatch.layers.sequence_pair import soft_align
from kmatch.match import Tensor


class Alignment(keras.layers.Layer):
    """Gives each token a mix of the other text's tokens.

    `a_i = sum_j softmax_j(t * F(x_i) . F(x_j)) * x_j`, with `t` a learned scalar.

    Args:
        width: The width of `x`.
        hidden: `t` starts at `1 / sqrt(hidden)`.
        dense: Whether `F` is a dense GELU layer of `hidden` units, or the identity.
    """

    def __init__(
        self, width: int, hidden: int, dense: bool, weight_norm: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        kind = dense_kind(weight_norm)
        self.projection = kind.between(width, hidden, **kwargs) if dense else None
        start = keras.initializers.Constant(1 / math.sqrt(hidden))
        self.temperature = self.add_weight((), start, name="temperature")
        self.built = True

    def call(self, sides: Sequence[Tensor], masks: Sequence[Tensor]) -> list[Tensor]:
        keys1, keys2 = (gelu(self.projection(x)) if self.projection else x for x in sides)
        scores = ops.multiply(self.temperature, ops.einsum("bqw,bkw->bqk", keys1, keys2))
        return soft_align(scores, sides, masks)

    def on_layout(self, x: Features, layout: Padded) -> tuple[Tensor, Callable[[], Tensor]]:
        """Returns each token's mix, and a function that computes the first text's weights."""
        keys = x.joined
        if self.projection:
            keys = gelu(ops.add(layout.project(x, self.projection.kernel), self.projection.bias))
        scale = ops.convert_to_tensor(self.temperature)

        mixed = layout.align(keys, x.joined, scale)
        return mixed, lambda: layout.alignment(layout.split(keys), scale)
