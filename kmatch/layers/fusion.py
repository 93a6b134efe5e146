"""RE2's ways to compare each token with its aligned mix.

`call` is the formula. `on_layout` gives the same with less arithmetic.
"""

from typing import Any

import keras
from keras import ops

from kmatch.layers.dense import dense_kind, gelu
from kmatch.layers.layouts import Features, Padded
from kmatch.layers.rows import TokenDropout
from kmatch.match import Tensor


class Fusion(keras.layers.Layer):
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
        self.views = [dense.between(2 * width, hidden, **kwargs) for _ in range(3 if full else 1)]
        self.dropout = TokenDropout(dropout, **kwargs)
        self.merge = dense.between(3 * hidden, hidden, **kwargs) if full else None
        self.built = True

    def call(self, x: Tensor, a: Tensor, training: bool = False) -> Tensor:
        views = [
            gelu(view(ops.concatenate([x, other], -1)))
            for view, other in zip(self.views, [a, x - a, x * a], strict=False)
        ]
        if not self.merge:
            return views[0]
        return gelu(self.merge(self.dropout(ops.concatenate(views, -1), training=training)))

    def on_layout(self, x: Features, mixed: Tensor, layout: Padded, training: bool) -> Tensor:
        # `[x; y] @ K` is `x @ top + y @ bottom`, so the views share products and copy nothing.
        tops, bottoms = zip(*(ops.split(view.kernel, 2) for view in self.views), strict=True)
        if not self.merge:
            own = layout.project(x, tops[0])
            return gelu(own + ops.add(ops.matmul(mixed, bottoms[0]), self.views[0].bias))
        biases = [ops.convert_to_tensor(view.bias, self.compute_dtype) for view in self.views]
        linear = ops.matmul(mixed, ops.concatenate([bottoms[0], -bottoms[1]], -1))
        linear = ops.add(linear, ops.concatenate(biases[:2]))
        linear += layout.project(x, ops.concatenate([tops[0], tops[1] + bottoms[1]], -1))
        product = ops.add(ops.matmul(x.joined * mixed, bottoms[2]), biases[2])
        product += layout.project(x, tops[2])
        first, last = (self.dropout(gelu(each), training=training) for each in (linear, product))
        top, bottom = ops.split(self.merge.kernel, [first.shape[-1]])
        return gelu(ops.add(ops.matmul(first, top), self.merge.bias) + ops.matmul(last, bottom))


class SingleFusion(keras.layers.Layer):
    """Compares each token `x` with its aligned mix `a` in one dense GELU layer.

    It reads `[x; a; x - a; x * a]`.
    """

    def __init__(self, width: int, hidden: int, weight_norm: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = dense_kind(weight_norm).between(4 * width, hidden, **kwargs)
        self.built = True

    def call(self, x: Tensor, a: Tensor, training: bool = False) -> Tensor:
        return gelu(self.layer(ops.concatenate([x, a, x - a, x * a], -1)))

    def on_layout(self, x: Features, mixed: Tensor, layout: Padded, training: bool) -> Tensor:
        # The rows for `x - a` join those for `x` and `a`, which saves a quarter of the products.
        own, other, difference, product = ops.split(self.layer.kernel, 4)
        linear = ops.add(ops.matmul(x.joined, own + difference), self.layer.bias)
        linear += ops.matmul(mixed, other - difference)
        return gelu(linear + ops.matmul(x.joined * mixed, product))
