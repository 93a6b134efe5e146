"""Runs a program with no TensorFlow, under a cap on memory and time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

needs_posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and resource limits")

_START = """
import os, resource, signal, sys
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
sys.modules["tensorflow"] = sys.modules["keras"] = None
import kmatch
"""


def run_capped(program, *arguments):
    """Its output. It has 1.5 GB, 30 CPU seconds and two threads."""
    threads = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", _START + program, *map(str, arguments)],
        env=os.environ | threads | {"PYTHONPATH": str(Path(__file__).parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
