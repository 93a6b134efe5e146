"""Batches rows by length inside a graph, as an export must."""

from collections.abc import Callable

import tensorflow as tf

# A request is scored in slices of this many padded tokens, whose activations stay in the cache.
SLICE_TOKENS = 2048
# Small ops use one core each, so slices run side by side.
_SLICES_AT_ONCE = 2


def by_length(
    compute: Callable[[tf.Tensor], tf.Tensor], lengths: list[tf.Tensor], width: int
) -> tf.Tensor:
    """Runs `compute` on slices of rows of like length, and returns `[rows, width]` in order.

    `lengths` has each side's token counts. `compute` takes the indices of a slice's rows.
    """
    order = tf.argsort(tf.add_n(lengths), stable=True)
    rows = tf.size(order)

    def step(start: tf.Tensor, done: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        window = order[start : start + SLICE_TOKENS // 2]
        padded = tf.add_n([_running_max(tf.gather(side, window)) for side in lengths])
        fits = padded * tf.range(1, tf.size(window, tf.int64) + 1) <= SLICE_TOKENS
        count = tf.maximum(tf.reduce_sum(tf.cast(fits, tf.int32)), 1)
        return start + count, tf.concat([done, compute(window[:count])], 0)

    _, results = tf.while_loop(
        lambda start, _: start < rows,
        step,
        (0, tf.zeros([0, width])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, width])),
        parallel_iterations=_SLICES_AT_ONCE,
    )
    return tf.gather(results, tf.math.invert_permutation(order))


def first_tokens(tokens: tf.RaggedTensor, counts: tf.Tensor) -> tf.RaggedTensor:
    """The first `counts` tokens of each row, which has at least that many."""
    starts = tokens.row_starts()
    splits, places = tf.raw_ops.RaggedRange(starts=starts, limits=starts + counts, deltas=1)
    return tf.RaggedTensor.from_row_splits(tf.gather(tokens.values, places), splits, validate=False)


def _running_max(values: tf.Tensor) -> tf.Tensor:
    """TensorFlow has no such op, but a running log-sum-exp of spread-out integers rounds to it."""
    spread = tf.math.cumulative_logsumexp(tf.cast(values, tf.float64) * 64)
    return tf.cast(tf.round(spread / 64), values.dtype)
