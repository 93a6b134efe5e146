"""Checks that need a process of their own, since one can hold only one strategy."""

import fcntl
import gc
import json
import os
import signal
import socket
import struct
import sys
from pathlib import Path
from unittest import mock

import kmatch
from kmatch.console import printing_notes
from kmatch.data import Pairs, Splits

# isort: split
import keras
import numpy as np
import tensorflow as tf

from kmatch.model import step
from kmatch.training import keeper, strategies
from tests.made_up import pairs_of
from tests.speed import eagerly, optimise_graphs

DATA = Splits(pairs_of(49), pairs_of(20, 1), None, ("no", "yes"), "made up")
TINY = {"hidden": 6, "blocks": 1, "convs": 1}
# The last batch has one row, so one replica gets none.
PLAIN = kmatch.Settings(encoder_options={**TINY, "dropout": 0.0}, epochs=1, batch_size=3)


def with_objectives(epochs=3, **more):
    """Without soft matches, which are slow to trace. The runs that are compared have them."""
    options = {**TINY, "soft_match": False}
    objectives = [kmatch.objectives.TIM(units=8), "rmib"]
    return kmatch.Settings(
        encoder_options=options,
        vectors=None,
        objectives=objectives,
        epochs=epochs,
        batch_size=8,
        **more,
    )


def mirrored(out):
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    optimise_graphs(False)
    two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    models = []
    for strategy in (tf.distribute.get_strategy(), two):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            encoder = kmatch.encoders.RE2.from_pairs(DATA.train, **PLAIN.encoder_options)
            models.append(kmatch.Matcher(encoder, DATA.labels, [kmatch.objectives.Distillation()]))
            models[-1].compile(keras.optimizers.SGD(0.5, global_clipnorm=0.3))
    models[1].set_weights(models[0].get_weights())
    # Shares of 3 and 2, then of 1 and 0.
    scores = [[np.nan, np.nan], *([0, n] for n in range(-2, 3))]
    pairs = DATA.train.take(range(6)).replace(teacher_logits=scores)

    def fit(model):
        history = model.fit(pairs, batch_size=5, validation_data=pairs.take([0]), verbose=0).history
        return history, model.predict(pairs, 5, verbose=0)

    with eagerly():
        expected_logs, expected = fit(models[0])
    context = tf.distribute.ReplicaContext
    with mock.patch.object(
        context, "all_reduce", autospec=True, side_effect=context.all_reduce
    ) as spy:
        logs, found = fit(models[1])
    shapes = [weight.shape for weight in models[1].trainable_weights]
    reduced = [[each.shape for each in tf.nest.flatten(call.args[2])] for call in spy.mock_calls]
    assert reduced.count(shapes) == 2, "Each replica's trace reduces the gradients once."
    assert logs.keys() == expected_logs.keys()
    for name, values in expected_logs.items():
        np.testing.assert_allclose(logs[name], values, atol=1e-5, err_msg=name)
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_allclose(found, expected, atol=1e-5)

    long = Pairs(["dog " * 512] * 128, ["cat " * 512] * 128, ["no", "yes"] * 64)
    long = long.replace(teacher_logits=np.zeros((128, 2)))
    tokens = []
    for model in models:
        with mock.patch.object(keras.Model, "fit") as keras_fit:
            model.fit(long, batch_size=64)
        x, *_ = next(iter(keras_fit.call_args.args[0]))
        tokens.append(int(np.sum(x["given"]["mask1"]) + np.sum(x["given"]["mask2"])))
    assert tokens == [16_384, 2 * 16_384]

    with two.scope():
        dropout = keras.layers.Dropout(0.5)

    def dropped():
        with step.seeded(dropout, step.step_seed(0, tf.constant(0))):
            return dropout(tf.ones(64), training=True)

    first, second = two.experimental_local_results(tf.function(lambda: two.run(dropped))())
    assert np.mean(first != second) > 0.2

    strategies.choose_strategy = lambda: two
    report = kmatch.train(DATA, out, with_objectives(epochs=1, weight_averaging=0.5))
    assert (report["settings"]["batch_size"], report["settings"]["batch_tokens"]) == (8, 2 * 16_384)
    assert np.isfinite(list(report["training"]["history"][-1].values())).all()


def worker(out, dies):
    kmatch.train(DATA, Path(out, "plain"), PLAIN)
    optimise_graphs(False)
    if dies:
        batch_end = keeper.StopOnNaN.on_train_batch_end

        def die_in_the_second_epoch(self, batch, logs):
            if int(self.model.optimizer.iterations.numpy()) == 9:
                os.kill(os.getpid(), signal.SIGKILL)
            batch_end(self, batch, logs)

        keeper.StopOnNaN.on_train_batch_end = die_in_the_second_epoch
    kmatch.train(DATA, Path(out, "objectives"), with_objectives())


def cluster(out):
    """Runs in a new network namespace, so that the workers can listen on nothing but loopback."""
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    with socket.socket() as handle:
        fcntl.ioctl(handle, 0x8914, struct.pack("16sh22x", b"lo", 0x41))  # SIOCSIFFLAGS: up.

    for name in [name for name in os.environ if "proxy" in name.lower()]:
        del os.environ[name]

    def start(index, dies):
        # TensorFlow is imported but has not started, so a fork is as good as a new process.
        if child := os.fork():
            return child
        workers = {"worker": ["127.0.0.1:23451", "127.0.0.1:23452"]}
        config = {"cluster": workers, "task": {"type": "worker", "index": index}}
        os.environ["TF_CONFIG"] = json.dumps(config)
        signal.alarm(400)
        worker(out, dies)
        sys.exit()

    def run(dies):
        children, codes = [start(0, False), start(1, dies)], {}
        while len(codes) < 2:
            child, status = os.wait()
            codes[child] = os.waitstatus_to_exitcode(status)
            if codes[child]:
                for other in set(children) - set(codes):
                    os.kill(other, signal.SIGKILL)
        return [codes[child] for child in children]

    assert run(dies=True)[1] == -signal.SIGKILL
    assert Path(out, "objectives", "checkpoint.npz").exists()
    assert run(dies=False) == [0, 0]


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(100_000)
    with printing_notes():
        globals()[sys.argv[1]](*sys.argv[2:])
