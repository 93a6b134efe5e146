"""One block of RE2: encode, align, fuse."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from kmatch.layers.attention import attention_weights
from kmatch.layers.layouts import Padded
from kmatch.layers.weight_norm import WeightNormConv, WeightNormDense, gelu
from kmatch.match import Tensor


class Alignment(keras.layers.Layer):
    """Gives each token a mix of the other text's tokens.

    `a_i = sum_j softmax_j(t * F(x_i) . F(x_j)) * x_j`, with `t` a learned scalar.

    Args:
        hidden: `t` starts at `1 / sqrt(hidden)`.
        dense: Whether `F` is a dense GELU layer of `hidden` units, or the identity.
    """

    def __init__(self, hidden: int, dense: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.projection = WeightNormDense(hidden) if dense else None
        start = keras.initializers.Constant(1 / math.sqrt(hidden))
        self.temperature = self.add_weight((), start, name="temperature")

    def build(self, input_shape: tuple[int, ...]) -> None:
        if self.projection:
            self.projection.build(input_shape)

    def call(self, x: Tensor, *, layout: Padded) -> tuple[Tensor, Callable[[], Tensor]]:
        """Returns the mixes, and a function that computes the first text's weights."""
        x1, x2 = keys1, keys2 = layout.split(x)
        if self.projection:
            keys = layout.project(x, self.projection.kernel, words_first=True)
            keys1, keys2 = layout.split(gelu(keys + self.projection.bias))
        keys1 = keys1 * self.temperature
        mask1, mask2 = layout.masks
        mixed = layout.join(
            layout.attend(keys1, keys2, x2, mask2), layout.attend(keys2, keys1, x1, mask1)
        )
        return mixed, lambda: attention_weights(keys1, keys2, mask2)


class Fusion(keras.layers.Layer):
    """Compares each token `x` with its aligned mix `a`.

    Dense GELU layers read `[x; a]`, `[x; x - a]` and `[x; x * a]`, and a fourth joins their
    outputs. With `full=False` the first is all there is.
    """

    def __init__(self, hidden: int, full: bool, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.views = [WeightNormDense(hidden) for _ in range(3 if full else 1)]
        self.dropout = keras.layers.Dropout(dropout)
        self.merge = WeightNormDense(hidden) if full else None

    def build(self, x_shape: tuple[int, ...]) -> None:
        for view in self.views:
            view.build((None, 2 * x_shape[-1]))
        if self.merge:
            self.merge.build((None, 3 * self.merge.units))

    def call(self, x: Tensor, mixed: Tensor, *, layout: Padded, training: bool = False) -> Tensor:
        # `[x; y] @ K` is `x @ K_top + y @ K_bottom`, which needs no concatenated copy of `x`.
        width = x.shape[-1]
        others = [mixed, x - mixed, x * mixed] if self.merge else [mixed]
        outputs = []
        for view, other in zip(self.views, others, strict=True):
            top, bottom = ops.split(view.kernel, [width])
            own = layout.project(x, top, words_first=True)
            outputs.append(gelu(own + (ops.matmul(other, bottom) + view.bias)))
        if not self.merge:
            return outputs[0]
        return gelu(self.merge(self.dropout(ops.concatenate(outputs, -1), training=training)))


class RE2Block(keras.layers.Layer):
    """Convolves each text, aligns it with the other, and fuses the two views of each token.

    Takes and returns the tokens of a layout. Each input token begins with its word vector.
    """

    def __init__(
        self,
        hidden: int,
        convs: int,
        dense_alignment: bool,
        full_fusion: bool,
        dropout: float,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dropout = keras.layers.Dropout(dropout)
        self.convs = [WeightNormConv(hidden) for _ in range(convs)]
        self.alignment = Alignment(hidden, dense_alignment)
        self.fusion = Fusion(hidden, full_fusion, dropout)

    def build(self, input_shape: tuple[int, ...]) -> None:
        pass  # Each inner layer builds itself when first called.

    def call(
        self, x: Tensor, *, layout: Padded, training: bool = False
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        context = x
        for depth, conv in enumerate(self.convs):
            context = self.dropout(context, training=training)
            context = gelu(conv(context, layout=layout, words_first=depth == 0))
        x = ops.concatenate([x, context], -1)
        mixed, weights = self.alignment(x, layout=layout)
        return self.fusion(x, mixed, layout=layout, training=training), weights
