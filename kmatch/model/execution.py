"""Where and how a model can run: with XLA or on packed tokens, and in which process."""

import functools
import os

import tensorflow as tf

from kmatch.errors import KmatchError


def xla_and_packing(jit_compile: bool | str) -> tuple[bool, bool]:
    """Whether to use XLA, which suits a GPU, and whether to pack tokens, which suits a CPU."""
    has_gpu = bool(tf.config.get_visible_devices("GPU"))
    xla = has_gpu if jit_compile == "auto" else bool(jit_compile)
    return xla, not (xla or has_gpu)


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
