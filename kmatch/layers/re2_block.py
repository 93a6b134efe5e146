"""One block of RE2: encode, align, fuse."""

import functools
import math
from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from kmatch.layers.dense import PlainConv, WeightNormConv, dense_kind, gelu
from kmatch.layers.layouts import Features, Padded
from kmatch.layers.part import Part
from kmatch.layers.rows import TokenDropout
from kmatch.match import Tensor

Mix = Callable[..., list[Tensor]]
# With narrower word vectors, mixing their products costs more than the arithmetic that it saves.
_WIDE_WORDS = 256


class Alignment(Part):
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
        self.projection = dense_kind(weight_norm).between(width, hidden) if dense else None
        start = keras.initializers.Constant(1 / math.sqrt(hidden))
        self.temperature = self.add_weight((), start, name="temperature")

    def call(self, *, x: Features, layout: Padded) -> tuple[Mix, Callable[[], Tensor]]:
        """Returns a function that mixes values, and one that computes the first text's weights."""
        keys = x.joined
        if self.projection:
            keys = gelu(ops.add(layout.project(x, self.projection.kernel), self.projection.bias))
        scale = ops.convert_to_tensor(self.temperature)

        def weights() -> Tensor:
            return layout.alignment(layout.split(keys), scale)

        return functools.partial(layout.align, keys, scale=scale), weights


class Fusion(Part):
    """Compares each token `x` with its aligned mix `a`.

    Dense GELU layers read `[x; a]`, `[x; x - a]` and `[x; x * a]`, and a fourth joins their
    outputs. With `full=False` the first is all there is.
    """

    def __init__(
        self,
        width: int,
        hidden: int,
        full: bool,
        dropout: float,
        weight_norm: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        dense = dense_kind(weight_norm)
        self.views = [dense.between(2 * width, hidden) for _ in range(3 if full else 1)]
        self.dropout = TokenDropout(dropout)
        self.merge = dense.between(3 * hidden, hidden) if full else None

    def call(self, *, x: Features, mix: Mix, layout: Padded, training: bool = False) -> Tensor:
        # `[x; y] @ K` is `x @ top + y @ bottom`, so the views share products and copy nothing.
        tops, bottoms = zip(*(ops.split(view.kernel, 2) for view in self.views), strict=True)
        if not self.merge:
            own, (mixed,) = layout.project(x, tops[0]), mix(x.joined)
            return gelu(own + ops.add(ops.matmul(mixed, bottoms[0]), self.views[0].bias))
        biases = [ops.convert_to_tensor(view.bias, self.compute_dtype) for view in self.views]
        kernel = ops.concatenate([bottoms[0], -bottoms[1]], -1)
        if layout.free_width(x) >= _WIDE_WORDS:
            mixed, linear = mix(x.joined, layout.project(x, kernel))
        else:
            (mixed,) = mix(x.joined)
            linear = ops.matmul(mixed, kernel)
        linear = ops.add(linear, ops.concatenate(biases[:2]))
        linear += layout.project(x, ops.concatenate([tops[0], tops[1] + bottoms[1]], -1))
        product = ops.add(ops.matmul(x.joined * mixed, bottoms[2]), biases[2])
        product += layout.project(x, tops[2])
        first, last = (self.dropout(gelu(each), training=training) for each in (linear, product))
        top, bottom = ops.split(self.merge.kernel, [first.shape[-1]])
        return gelu(ops.add(ops.matmul(first, top), self.merge.bias) + ops.matmul(last, bottom))


class SingleFusion(Part):
    """Compares each token `x` with its aligned mix `a` in one dense GELU layer.

    It reads `[x; a; x - a; x * a]`.
    """

    def __init__(self, width: int, hidden: int, weight_norm: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = dense_kind(weight_norm).between(4 * width, hidden)

    def call(self, *, x: Features, mix: Mix, layout: Padded, training: bool = False) -> Tensor:
        (mixed,) = mix(x.joined)
        # The rows for `x - a` join those for `x` and `a`, which saves a quarter of the products.
        own, other, difference, product = ops.split(self.layer.kernel, 4)
        linear = ops.add(ops.matmul(x.joined, own + difference), self.layer.bias)
        linear += ops.matmul(mixed, other - difference)
        return gelu(linear + ops.matmul(x.joined * mixed, product))


class RE2Block(Part):
    """Convolves each text, aligns it with the other, and fuses the two views of each token.

    Takes features `width` wide, and returns tokens `hidden` wide.
    """

    def __init__(
        self,
        width: int,
        hidden: int,
        convs: int,
        dense_alignment: bool,
        fusion: str,
        dropout: float,
        weight_norm: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dropout = TokenDropout(dropout)
        conv = WeightNormConv if weight_norm else PlainConv
        self.convs = [conv.between(hidden if n else width, hidden) for n in range(convs)]
        self.alignment = Alignment(width + hidden, hidden, dense_alignment, weight_norm)
        self.fusion: Part
        if fusion == "single":
            self.fusion = SingleFusion(width + hidden, hidden, weight_norm)
        else:
            self.fusion = Fusion(width + hidden, hidden, fusion == "full", dropout, weight_norm)

    def call(
        self, *, x: Features, layout: Padded, training: bool = False
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        drop = functools.partial(self.dropout, training=training)
        context = x
        for conv in self.convs:
            context = Features(None, gelu(conv(x=context.map(drop), layout=layout)))
        x = x.extended(context.rest)
        mix, weights = self.alignment(x=x, layout=layout)
        return self.fusion(x=x, mix=mix, layout=layout, training=training), weights
