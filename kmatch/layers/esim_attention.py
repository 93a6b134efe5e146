"""ESIM's local inference step."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

from kmatch.layers.layouts import Padded
from kmatch.layers.sequence_pair import (
    Masks,
    Shape,
    masks_of,
    shared_width,
    soft_align,
    zero_padding,
)
from kmatch.match import Tensor


@keras.saving.register_keras_serializable(package="kmatch")
class ESIMAttention(keras.layers.Layer):
    """Sets each token beside its mix of the other text's tokens (Chen et al. 2017).

    `a_i = sum_j softmax_j(x_i . x_j) * x_j` over the other text's tokens, and the output is
    `[x; a; x - a; x * a]`. It has no weights.

    Takes `[x1, x2]`, each `[batch, length, width]`; the lengths may differ. Returns both sides,
    each `[batch, length, 4 * width]`, with their masks and with zeros at padded places.

    Example:
        >>> x1, x2 = keras.random.normal([8, 5, 16]), keras.random.normal([8, 7, 16])
        >>> y1, y2 = kmatch.layers.ESIMAttention()([x1, x2])
        >>> tuple(y1.shape), tuple(y2.shape)
        ((8, 5, 64), (8, 7, 64))
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def build(self, input_shape: Sequence[Shape]) -> None:
        shared_width(self, input_shape)

    def call(self, inputs: Sequence[Tensor], mask: Masks = None) -> list[Tensor]:
        mask1, mask2 = masks_of(inputs, mask)
        x1, x2 = zero_padding(inputs[0], mask1), zero_padding(inputs[1], mask2)
        a1, a2 = soft_align(ops.einsum("bqw,bkw->bqk", x1, x2), [x1, x2], [mask1, mask2])
        return [zero_padding(_enhance(x1, a1), mask1), zero_padding(_enhance(x2, a2), mask2)]

    def on_layout(
        self, x1: Tensor, x2: Tensor, layout: Padded
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        """kmatch's own, faster `call`.

        Returns the layout's tokens, and a function that computes the first text's weights.
        """
        x = layout.join(x1, x2)
        return _enhance(x, layout.align(x, x)), lambda: layout.alignment((x1, x2))

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> list[Shape]:
        return [(*shape[:-1], 4 * shared_width(self, input_shape)) for shape in input_shape]


def _enhance(x: Tensor, a: Tensor) -> Tensor:
    return ops.concatenate([x, a, x - a, x * a], -1)
