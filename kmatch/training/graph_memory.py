"""Frees a finished run's graphs, so that many runs in one process take no more memory than one."""

import contextlib
from collections.abc import Iterator

from tensorflow.python.framework import ops


@contextlib.contextmanager
def released_afterwards() -> Iterator[None]:
    """Forgets the custom gradients that are traced inside the block.

    TensorFlow registers each one for good, and with it the whole graph. It has no public way to
    take one back.
    """
    registered = ops._gradient_registry._registry
    before = set(registered)
    try:
        yield
    finally:
        for name in registered.keys() - before:
            if name.startswith("CustomGradient-"):
                del registered[name]
