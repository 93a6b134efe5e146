"""Checks that need a process of their own, since one can hold only one strategy."""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import kmatch
from kmatch.console import printing_notes
from kmatch.data import Splits

# isort: split
import keras
import numpy as np
import tensorflow as tf

from kmatch.model import step
from kmatch.training import keeper, strategies
from tests.made_up import pairs_of

DATA = Splits(pairs_of(49), pairs_of(20, 1), None, ("no", "yes"), "made up")
TINY = {"hidden": 6, "blocks": 1, "convs": 1}
# The last batch has one row, so one replica gets none.
PLAIN = kmatch.Settings(encoder_options={**TINY, "dropout": 0.0}, epochs=1, batch_size=3)


def with_objectives(epochs=3):
    objectives = [kmatch.objectives.TIM(units=8), "rmib"]
    return kmatch.Settings(encoder_options=TINY, objectives=objectives, epochs=epochs, batch_size=8)


def mirrored(out):
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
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
    logs = [m.fit(pairs, batch_size=5, validation_data=pairs.take([0]), verbose=0) for m in models]
    assert logs[0].history.keys() == logs[1].history.keys()
    for name, values in logs[0].history.items():
        np.testing.assert_allclose(logs[1].history[name], values, atol=1e-5, err_msg=name)
    for ours, theirs in zip(*(model.get_weights() for model in models), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    np.testing.assert_allclose(*(m.predict(pairs, 5, verbose=0) for m in models), atol=1e-5)

    with two.scope():
        dropout = keras.layers.Dropout(0.5)

    def dropped():
        with step.seeded(dropout, step.step_seed(0, tf.constant(0))):
            return dropout(tf.ones(64), training=True)

    first, second = two.experimental_local_results(tf.function(lambda: two.run(dropped))())
    assert np.mean(first != second) > 0.2

    strategies.choose_strategy = lambda: two
    report = kmatch.train(DATA, out, with_objectives(epochs=1))
    assert np.isfinite(list(report["training"]["history"][-1].values())).all()


def worker(out, dies):
    kmatch.train(DATA, Path(out, "plain"), PLAIN)
    if dies == "dies":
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

    def start(index, dies):
        workers = {"worker": ["127.0.0.1:23451", "127.0.0.1:23452"]}
        config = {"cluster": workers, "task": {"type": "worker", "index": index}}
        environment = {k: v for k, v in os.environ.items() if "proxy" not in k.lower()}
        command = [sys.executable, "-m", __spec__.name, "worker", out, dies]
        return subprocess.Popen(command, env={**environment, "TF_CONFIG": json.dumps(config)})

    def run(dies):
        processes = [start(0, "lives"), start(1, dies)]
        deadline = time.monotonic() + 400
        while all(each.poll() in (None, 0) for each in processes) and time.monotonic() < deadline:
            if all(each.poll() == 0 for each in processes):
                break
            time.sleep(0.1)
        for each in processes:
            each.kill()
        return [each.wait() for each in processes]

    assert run("dies")[1] == -signal.SIGKILL
    assert Path(out, "objectives", "checkpoint.npz").exists()
    assert run("lives") == [0, 0]


if __name__ == "__main__":
    with printing_notes():
        globals()[sys.argv[1]](*sys.argv[2:])
