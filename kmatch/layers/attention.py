"""Dot-product attention from one text to another."""

from collections.abc import Callable
from typing import Any

from keras import ops

from kmatch.layers.masked import masked_softmax
from kmatch.match import Tensor

SCORES_AT_ONCE = 2**24


def attention_weights(queries: Tensor, keys: Tensor, key_mask: Tensor) -> Tensor:
    """`[batch, queries, keys]`: each query's softmax over the real keys."""
    return masked_softmax(ops.einsum("bqw,bkw->bqk", queries, keys), key_mask)


def attend(queries: Tensor, keys: Tensor, values: Tensor, key_mask: Tensor) -> Tensor:
    """Mixes `values` for each query."""
    return ops.matmul(attention_weights(queries, keys, key_mask), values)


def attend_in_blocks(queries: Tensor, keys: Tensor, values: Tensor, key_mask: Tensor) -> Tensor:
    """`attend`, holding about `SCORES_AT_ONCE` scores, so memory is linear in the lengths.

    The gradient is written out, since automatic differentiation would keep every block's scores.
    """
    rows, key_count = ops.shape(key_mask)
    size = SCORES_AT_ONCE // (rows * key_count + 1) + 1

    @ops.custom_gradient
    def mix(queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def gradient(*args: Tensor, upstream: Tensor = None) -> tuple[Tensor, ...]:
            upstream = ops.convert_to_tensor(args[0] if upstream is None else upstream)

            def backward(block: slice) -> tuple[Tensor, ...]:
                weights = attention_weights(queries[:, block], keys, key_mask)
                by_weight = ops.einsum("bqw,bkw->bqk", upstream[:, block], values)
                by_score = weights * (by_weight - ops.sum(by_weight * weights, -1, keepdims=True))
                return (
                    ops.matmul(by_score, keys),
                    ops.einsum("bqk,bqw->bkw", by_score, queries[:, block]),
                    ops.einsum("bqk,bqw->bkw", weights, upstream[:, block]),
                )

            return _over_blocks(backward, ops.shape(queries)[1], size)

        def forward(block: slice) -> tuple[Tensor, ...]:
            return (attend(queries[:, block], keys, values, key_mask),)

        return _over_blocks(forward, ops.shape(queries)[1], size)[0], gradient

    return mix(queries, keys, values)


def _over_blocks(
    compute: Callable[[slice], tuple[Tensor, ...]], length: Tensor, size: Tensor
) -> tuple[Tensor, ...]:
    """Joins each block's first result along the queries, and sums its others."""

    def step(start: Tensor, joined: Tensor, *sums: Tensor) -> tuple[Tensor, ...]:
        block, *terms = compute(slice(start, start + size))
        sums = tuple(total + term for total, term in zip(sums, terms, strict=True))
        return start + size, ops.concatenate([joined, block], axis=1), *sums

    state = (size, *compute(slice(0, size)))
    if isinstance(length, int) and isinstance(size, int):
        # A graph's loop cannot grow a tensor whose shape is known in advance.
        while state[0] < length:
            state = step(*state)
        return state[1:]
    return tuple(ops.while_loop(lambda start, *_: start < length, step, state)[1:])
