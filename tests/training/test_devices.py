import os

import pytest
import tensorflow as tf

import kmatch
from kmatch.training import defaults, devices


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Makes an `nvidia-smi` of some shell commands, on a machine where TensorFlow finds no GPU."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for finder in ("list_physical_devices", "get_visible_devices"):
        monkeypatch.setattr(tf.config, finder, lambda kind: [])

    def install(commands):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{commands}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return install


def test_a_gpu_that_tensorflow_cannot_use_is_warned_of(driver):
    driver("echo Tesla T4")
    with pytest.warns(kmatch.KmatchWarning, match=r"a GPU \(Tesla T4\).*gpu extra"):
        devices.announce(tf.distribute.get_strategy())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("commands", [None, "echo No devices were found; exit 6", "echo T4"])
def test_a_machine_with_no_gpu_or_a_hidden_one_gets_only_a_note(
    driver, commands, monkeypatch, capsys
):
    if commands:
        driver(commands)
    if commands == "echo T4":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    devices.announce(tf.distribute.get_strategy())
    assert capsys.readouterr().err == "Training on the CPU.\n"


@pytest.mark.parametrize(("gigabytes", "factor"), [([], 1), ([4], 1), ([15], 2), ([78, 22], 3)])
def test_the_cap_on_tokens_grows_with_the_smallest_gpu(monkeypatch, gigabytes, factor):
    monkeypatch.setattr(devices, "_gpu_bytes", lambda: [each * 10**9 for each in gigabytes])
    assert devices.memory_factor() == factor


@pytest.mark.parametrize(("rows", "size"), [(5000, 64), (800, 50), (100, 32)])
def test_the_default_batch_is_for_each_replica_if_an_epoch_keeps_16_steps(rows, size):
    assert defaults.for_replicas(32, rows, replicas=2) == size


def test_memory_growth_is_on_before_any_tensor_is_made():
    assert os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true"
