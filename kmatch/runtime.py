"""Sets the process up for TensorFlow."""

import ctypes
import os
import platform
import re
import sys
import tempfile

_NOISE = re.compile(rb"^(I0000 |WARNING: All log messages before absl).*\n", re.MULTILINE)
_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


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


def keep_freed_memory() -> None:
    """Has glibc keep freed memory for the next step, unless the user has set it up otherwise.

    By default it returns each activation's pages to the kernel, and faulting them back in takes a
    quarter of a training step.
    """
    is_tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_tuned:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 512 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)
