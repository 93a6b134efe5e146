"""The parts of a training step that must not depend on history or on the number of replicas."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import tensorflow as tf

_DRAWS_PER_STEP = 1024
# With fewer weights than this, compiling the update takes longer than it saves.
_FUSED = 2_000_000
_ALL_REDUCE = "_all_reduce_sum_gradients"


def step_seed(seed: int, step: tf.Tensor) -> tf.Tensor:
    """Two int32s that stand for this seed, step and replica."""
    replica = tf.distribute.get_replica_context().replica_id_in_sync_group
    place = tf.cast(step, tf.int64) * 65_536 + tf.cast(replica, tf.int64)
    key = tf.stack([tf.constant(seed % 2**63, tf.int64), place])
    return tf.random.stateless_uniform([2], key, 0, 2**31 - 2**20, tf.int32)


@contextlib.contextmanager
def seeded(model: keras.Model, seed: tf.Tensor) -> Iterator[None]:
    """Makes every random layer of `model` draw from `seed`, and not from its own hidden state.

    That holds for stock layers too, so a resumed run repeats an unbroken one, and replicas differ.
    """
    states = [variable for variable in model.variables if variable.name == "seed_generator_state"]
    apart = tf.constant([0, _DRAWS_PER_STEP])
    mapping = [(state, seed + number * apart) for number, state in enumerate(states)]
    # In the scope, Keras regularises only the weights that it is given.
    mapping += [(weight, weight.value) for weight in model.trainable_weights if weight.regularizer]
    with keras.StatelessScope(mapping, collect_losses=True) as scope:
        yield
    # The scope also held back real updates, such as batch normalisation's.
    for weight in model.non_trainable_weights:
        if (value := scope.get_current_value(weight)) is not None:
            weight.assign(value)


def replica_share(data: Any) -> tuple[Any, tf.Tensor]:
    """This replica's share of the global batch's rows, with data that has at least one row.

    A replica with no rows gets a blank, unlabelled one and a share of zero, since it has to take
    part in the step, and a mean over nothing is NaN.
    """
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return data, tf.constant(1.0)
    rows = tf.cast(tf.shape(data[1])[0], tf.float32)
    return with_a_row(data), rows / context.all_reduce("sum", rows)


def with_a_row(data: Any) -> Any:
    """`(input, labels, ...)`, with a blank row added if it has none."""

    def pad(tensor: tf.Tensor, value: int = 0) -> tf.Tensor:
        missing = tf.maximum(1 - tf.shape(tensor)[0], 0)
        padding = [[0, missing]] + [[0, 0]] * (tensor.shape.rank - 1)
        return tf.pad(tensor, padding, constant_values=tf.cast(value, tensor.dtype))

    x, *rest = data
    return tf.nest.map_structure(pad, x), *map(pad, rest, (-1, 0))


def sum_over_replicas(values: Any) -> Any:
    context = tf.distribute.get_replica_context()
    return values if context.num_replicas_in_sync == 1 else context.all_reduce("sum", values)


def apply_gradients(
    optimizer: keras.Optimizer, gradients: Sequence[Any], weights: Sequence[keras.Variable]
) -> None:
    """Applies gradients, clipping their sum over the replicas. Keras would clip each replica's."""
    used = [pair for pair in zip(gradients, weights, strict=True) if pair[0] is not None]
    gradients, weights = [tf.convert_to_tensor(each) for each, _ in used], [w for _, w in used]
    if tf.distribute.get_strategy().num_replicas_in_sync > 1:
        _apply_sum(optimizer, sum_over_replicas(gradients), weights)
        return
    is_small = sum(math.prod(each.shape) for each in weights) < _FUSED
    if is_small or tf.distribute.has_strategy() or tf.executing_eagerly() or not optimizer.built:
        optimizer.apply(gradients, weights)
    else:
        # The update's shapes never change, so XLA can make one pass over memory of a dozen.
        fused = tf.function(
            lambda each: optimizer.apply(each, weights), jit_compile=True, autograph=False
        )
        fused(gradients)


def _apply_sum(
    optimizer: keras.Optimizer, sums: list[tf.Tensor], weights: Sequence[keras.Variable]
) -> None:
    """Applies gradients that are summed over the replicas already, with no second all-reduce."""
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    rules = getattr(optimizer, "inner_optimizer", optimizer)
    scale = optimizer.scale_loss(tf.constant(1.0))
    if rules.global_clipnorm:
        sums, _ = tf.clip_by_global_norm(sums, rules.global_clipnorm * scale)
    elif rules.clipnorm:
        sums = [tf.clip_by_norm(each, rules.clipnorm * scale) for each in sums]
    elif rules.clipvalue:
        limit = rules.clipvalue * scale
        sums = [tf.clip_by_value(each, -limit, limit) for each in sums]
    # Equal parts of the sum pass the optimiser's own clip, and it adds them up again. Each replica
    # can do that alone, but Keras has no public switch. Without this one a step is only slower.
    vars(rules)[_ALL_REDUCE] = lambda pairs: [(part * replicas, each) for part, each in pairs]
    try:
        optimizer.apply([each / replicas for each in sums], weights)
    finally:
        vars(rules).pop(_ALL_REDUCE, None)
