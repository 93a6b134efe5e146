"""Training on several GPUs or several machines."""

import functools
from collections.abc import Sequence

import keras
import tensorflow as tf

from kmatch.errors import KmatchError
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import Matcher
from kmatch.training import cluster


def choose_strategy() -> tf.distribute.Strategy:
    """The strategy in whose scope we are, or else the one that uses all the hardware."""
    return tf.distribute.get_strategy() if tf.distribute.has_strategy() else _for_hardware()


@functools.cache  # A second strategy in one process breaks collective ops.
def _for_hardware() -> tf.distribute.Strategy:
    gpus = tf.config.get_visible_devices("GPU")
    if cluster.worker_count() > 1:
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except RuntimeError as error:
            raise KmatchError(f"{error}: call `kmatch.train` before making any tensor.") from None
    return tf.distribute.MirroredStrategy() if len(gpus) > 1 else tf.distribute.get_strategy()


def mean_over_workers(strategy: tf.distribute.Strategy, values: Sequence[float]) -> list[float]:
    """Waits for every worker, and averages their `values`."""
    if cluster.worker_count() == 1:
        return list(values)
    each = strategy.run(lambda: tf.constant(values, tf.float32))
    return strategy.reduce("mean", each, axis=None).numpy().tolist()


def fit_on_workers(
    model: Matcher,
    feed: PairBatches,
    callbacks: Sequence[keras.callbacks.Callback],
    *,
    initial_epoch: int,
    epochs: int,
    steps_per_epoch: int,
    verbose: int = 0,
) -> None:
    """Stands in for `fit`, which fails with several workers, around the same `train_step`."""
    strategy = model.distribute_strategy

    def shard(context: tf.distribute.InputContext) -> tf.data.Dataset:
        replicas = context.num_replicas_in_sync
        local = replicas // context.num_input_pipelines
        mine = slice(context.input_pipeline_id * local, (context.input_pipeline_id + 1) * local)
        return feed.endless(lambda: initial_epoch * steps_per_epoch, shard=mine, shards=replicas)

    batches = iter(strategy.distribute_datasets_from_function(shard))

    @tf.function(autograph=False)
    def step() -> dict[str, tf.Tensor]:
        # Every replica logs the figures of the whole batch, so any one's will do.
        logs = strategy.run(model.train_step, (next(batches),))
        return strategy.experimental_local_results(logs)[0]

    hooks = keras.callbacks.CallbackList(
        callbacks, add_progbar=bool(verbose), model=model, epochs=epochs
    )
    model.stop_training = False
    hooks.on_train_begin()
    for epoch in range(initial_epoch, epochs):
        model.reset_metrics()
        hooks.on_epoch_begin(epoch)
        for number in range(steps_per_epoch):
            logs = {name: float(value) for name, value in step().items()}
            hooks.on_train_batch_end(number, logs)
        hooks.on_epoch_end(epoch, logs)
        if mean_over_workers(strategy, [float(model.stop_training)])[0]:
            break
    hooks.on_train_end()
