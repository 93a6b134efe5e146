"""Reductions over tokens that padding cannot reach."""

from keras import ops

from kmatch.match import Tensor

# Far below any activation, yet finite in float16.
_FAR_BELOW = -3e4


def masked_max(x: Tensor, mask: Tensor) -> Tensor:
    """`[batch, length, width]` to `[batch, width]`. An empty text gives zeros."""
    penalty = ops.cast(ops.logical_not(mask), x.dtype) * _FAR_BELOW
    highest = ops.max(x + ops.expand_dims(penalty, -1), axis=1)
    return highest * ops.cast(ops.any(mask, axis=1, keepdims=True), x.dtype)


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """`[batch, length, width]` to `[batch, width]`. An empty text gives zeros."""
    weights = ops.cast(mask, "float32")
    weights = weights / ops.maximum(ops.sum(weights, axis=1, keepdims=True), 1.0)
    return ops.sum(x * ops.expand_dims(ops.cast(weights, x.dtype), -1), axis=1)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Softmax of `[batch, queries, keys]` over the real keys. With none it gives zeros."""
    mask = ops.expand_dims(mask, 1)
    weights = ops.softmax(ops.where(mask, ops.cast(scores, "float32"), -1e30))
    return ops.cast(weights, scores.dtype) * ops.cast(mask, scores.dtype)
