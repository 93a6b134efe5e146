"""Sets the process up for TensorFlow."""

import functools
import os
import re
import sys
import tempfile

from kmatch.errors import KmatchError

_NOISE = re.compile(rb"^(I0000 |WARNING: All log messages before absl).*\n", re.MULTILINE)


def import_tensorflow_quietly() -> None:
    """Imports TensorFlow less its notices about oneDNN, which no log level turns off."""
    if "tensorflow" in sys.modules or os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        return
    with tempfile.TemporaryFile() as held:
        stderr = os.dup(2)
        os.dup2(held.fileno(), 2)
        try:
            import tensorflow  # noqa: F401
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            held.seek(0)
            sys.stderr.write(_NOISE.sub(b"", held.read()).decode(errors="replace"))


def check_process() -> None:
    """Refuses to run after a fork, where TensorFlow would wait for threads that are gone."""
    if _first_process() != os.getpid():
        raise KmatchError(
            "This process was forked from one that had a model, and TensorFlow cannot run after a "
            'fork. Start workers with multiprocessing.get_context("spawn"), or load the model only '
            "in the workers (in gunicorn, without `--preload`)."
        )


@functools.cache
def _first_process() -> int:
    return os.getpid()
