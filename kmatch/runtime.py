"""Sets the process up for TensorFlow, or says what a light install lacks."""

import contextlib
import functools
import os
import re
import sys
import tempfile
from collections.abc import Iterator

from kmatch.errors import KmatchError

_NOISE = re.compile(rb"^(I0000 |WARNING: All log messages before absl).*\n", re.MULTILINE)
# What kmatch-lite's extras install, and what only kmatch does, by the names imported.
_TABLES = {"chardet", "dateutil", "filelock", "ijson", "jinja2", "rapidfuzz", "scipy", "sklearn"}
_TABLES |= {"joblib", "pooch", "requests", "threadpoolctl"}
_TABLES |= {"bm25s", "Stemmer"}
_SERVE = {"prometheus_client", "starlette", "uvicorn"}
_FULL = {"keras", "keras_hub", "tensorboard", "tensorflow", "tensorflow_datasets", "h5py", "PIL"}
_FULL |= {"huggingface_hub", "ml_dtypes", "onnx", "safetensors", "tf2onnx"}


class NotInstalledError(KmatchError, ImportError):
    """A package that kmatch-lite leaves out."""


@contextlib.contextmanager
def explaining_missing_packages() -> Iterator[None]:
    """Turns the failed import of a package that kmatch-lite leaves out into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in _TABLES:
            advice = "`pip install './lite[tables]'`, or `pip install .` to train and export too"
        elif package in _SERVE:
            advice = "`pip install './lite[serve]'`"
        elif package in _FULL:
            advice = "`pip uninstall kmatch-lite` and then `pip install .`, which has TensorFlow"
        else:
            raise
        raise NotInstalledError(
            f"This needs {package}, which is not installed. In kmatch's checkout, run {advice}."
        ) from None


def import_tensorflow_quietly() -> None:
    """Imports TensorFlow less its notices about oneDNN, which no log level turns off."""
    if "tensorflow" in sys.modules or os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        return
    with explaining_missing_packages(), tempfile.TemporaryFile() as held:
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
