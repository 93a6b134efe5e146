import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kmatch
from kmatch.store.runs import read_report
from kmatch.training import cluster
from tests.training.on_replicas import DATA, PLAIN

SCRIPT = [sys.executable, "-m", "tests.training.on_replicas"]
ISOLATED = ["unshare", "--map-root-user", "--net"]


def run(*command):
    # Replicas wait for each other, so each needs a thread.
    threads = os.environ | {"TF_NUM_INTEROP_THREADS": "2"}
    done = subprocess.run(command, capture_output=True, text=True, env=threads)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stderr


def test_two_logical_cpus_step_as_one_reduce_once_and_get_twice_the_tokens(tmp_path):
    assert "Training on the CPU, in 2 replicas." in run(*SCRIPT, "mirrored", tmp_path)
    assert {"kl", "tim_word1"} <= set(read_report(tmp_path)["training"]["history"][-1])


def test_two_workers_match_one_process_and_resume_after_a_kill(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs a network namespace, since workers listen on every interface")
    assert "Resuming after epoch 1" in run(*ISOLATED, *SCRIPT, "cluster", tmp_path)
    history = read_report(tmp_path / "objectives")["training"]["history"]
    assert [logs["epoch"] for logs in history] == [1, 2, 3]
    assert np.isfinite([history[-1]["kl"], history[-1]["tim_word1"]]).all()
    kmatch.train(DATA, tmp_path / "alone", PLAIN)
    together, alone = (
        kmatch.load(tmp_path / name).trainable_weights for name in ("plain", "alone")
    )
    for ours, theirs in zip(together, alone, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=ours.path)


def test_a_malformed_cluster_is_explained(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", '{"cluster": {"worker": ["a:1"]}}')
    with pytest.raises(kmatch.InputError, match="TF_CONFIG must name"):
        cluster.is_chief()
