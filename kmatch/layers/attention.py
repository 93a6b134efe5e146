"""Dot-product attention from one text to another."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from keras import ops

from kmatch.layers.masked import masked_softmax
from kmatch.layers.rows import upstream_of
from kmatch.match import Tensor

Sides = tuple[Tensor, Tensor]
SCORES_AT_ONCE = 2**22
HINT_WEIGHT = 2.0


class Hints(NamedTuple):
    """Vectors of each side's tokens, twice whose dot products add to the scores of attention.

    Attributes:
        vectors: Each kind of vector.
        products: The sum of the kinds' `dot_products`. Only read if `all_scores_fit`.
    """

    vectors: Sequence[Sides]
    products: Tensor


def dot_products(side1: Tensor, side2: Tensor) -> Tensor:
    """`[batch, length1, length2]`, from `[batch, length, width]` a side."""
    # On a CPU the second operand is the costly one, and the second text is usually the longer.
    return ops.transpose(ops.einsum("bkw,bqw->bkq", side2, side1), [0, 2, 1])


def attention_weights(queries: Tensor, keys: Tensor, key_mask: Tensor) -> Tensor:
    """`[batch, queries, keys]`: each query's softmax over the real keys."""
    return masked_softmax(ops.einsum("bqw,bkw->bqk", queries, keys), key_mask)


def attend(queries: Tensor, keys: Tensor, values: Tensor, key_mask: Tensor) -> Tensor:
    """Mixes `values` for each query."""
    return ops.matmul(attention_weights(queries, keys, key_mask), values)


def attend_both_ways(
    keys: Sides,
    values: Sides,
    masks: Sides,
    scale: Tensor = 1.0,
    blocks: bool = False,
    hints: Hints | None = None,
) -> Sides:
    """Gives each token a mix of the other text's `values`, and padded places zeros.

    The scores are `scale * key . key`, plus what `hints` add.
    With `blocks`, memory stays linear in the lengths. XLA cannot compile that.
    """

    def at_once() -> Sides:
        scores = dot_products(*keys) * scale
        if hints:
            scores += HINT_WEIGHT * ops.cast(hints.products, scores.dtype)
        weights = masked_softmax(scores, masks[1]) * real[0]
        turned = masked_softmax(ops.transpose(scores, [0, 2, 1]), masks[0]) * real[1]
        return ops.matmul(weights, values[1]), ops.matmul(turned, values[0])

    def in_blocks() -> Sides:
        keys1, keys2 = plain_keys(keys, scale, hints)
        return (
            attend_in_blocks(keys1, keys2, values[1], masks[1]) * real[0],
            attend_in_blocks(keys2, keys1, values[0], masks[0]) * real[1],
        )

    real = [ops.cast(ops.expand_dims(mask, -1), keys[0].dtype) for mask in masks]
    if not blocks:
        return at_once()
    return ops.cond(all_scores_fit(*masks), at_once, in_blocks)


def plain_keys(keys: Sides, scale: Tensor, hints: Hints | None) -> Sides:
    """Keys whose dot products alone are the scores of `attend_both_ways`."""
    more = hints.vectors if hints else ()
    return (
        ops.concatenate([keys[0] * scale, *(HINT_WEIGHT * each[0] for each in more)], -1),
        ops.concatenate([keys[1], *(each[1] for each in more)], -1),
    )


def all_scores_fit(side1: Tensor, side2: Tensor) -> Tensor:
    """Whether a score for every two tokens of `[batch, length]` sides may be held at once."""
    return ops.size(side1) <= SCORES_AT_ONCE // ops.shape(side2)[1]


def attend_in_blocks(queries: Tensor, keys: Tensor, values: Tensor, key_mask: Tensor) -> Tensor:
    """`attend`, holding about `SCORES_AT_ONCE` scores, so memory is linear in the lengths.

    The gradient is written out, since automatic differentiation would keep every block's scores.
    """
    # Inside a `cond`, TensorFlow's gradient can reach only tensors that the branch has made.
    queries, keys, values, key_mask = map(ops.copy, (queries, keys, values, key_mask))
    rows, key_count = ops.shape(key_mask)
    size = SCORES_AT_ONCE // (rows * key_count + 1) + 1

    @ops.custom_gradient
    def mix(queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        def gradient(*args: Tensor, upstream: Tensor = None) -> tuple[Tensor, ...]:
            upstream = upstream_of(args, upstream)

            def backward(block: slice) -> tuple[Tensor, ...]:
                weights = attention_weights(queries[:, block], keys, key_mask)
                by_weight = ops.einsum("bqw,bkw->bqk", upstream[:, block], values)
                by_score = weights * (by_weight - ops.sum(by_weight * weights, -1, keepdims=True))
                return (
                    ops.matmul(by_score, keys),
                    ops.einsum("bqk,bqw->bkw", by_score, queries[:, block]),
                    ops.einsum("bqk,bqw->bkw", weights, upstream[:, block]),
                )

            return over_blocks(backward, ops.shape(queries)[1], size)

        def forward(block: slice) -> tuple[Tensor, ...]:
            return (attend(queries[:, block], keys, values, key_mask),)

        return over_blocks(forward, ops.shape(queries)[1], size)[0], gradient

    return mix(queries, keys, values)


def over_blocks(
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
