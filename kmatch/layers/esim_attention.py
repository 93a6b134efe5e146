"""ESIM's local inference step."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from kmatch.layers.layouts import Padded
from kmatch.match import Tensor


class ESIMAttention(keras.layers.Layer):
    """Sets each token `x` beside `a`, its dot-product mix of the other text's tokens.

    Takes `[batch, length, width]` for each side. Returns `[x; a; x - a; x * a]` as the layout's
    tokens, and a function that computes the first text's weights.
    """

    def compute_mask(self, *_: Any) -> None:
        return None  # The layout has the masks.

    def call(
        self, x1: Tensor, x2: Tensor, *, layout: Padded
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        x = layout.join(x1, x2)
        (mixed,) = layout.align(x, x)
        enhanced = ops.concatenate([x, mixed, x - mixed, x * mixed], -1)
        return enhanced, lambda: layout.alignment((x1, x2))
