"""An ONNX export, for the commands that only score. Needs no TensorFlow."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kmatch.errors import InputError
from kmatch.inference import export
from kmatch.inference.limits import NO_LIMITS
from kmatch.store import names


def is_onnx_export(source: str | os.PathLike[str]) -> bool:
    """Whether `source` is an ONNX export's version, or a folder whose newest version is one."""
    if Path(source, names.MODEL).expanduser().exists():
        return False
    try:
        version = export.newest_version(source)
    except (InputError, OSError):
        return False
    return any((version / name).exists() for name in (export.TEXT, export.SHORT_GRAPH))


class Exported:
    """An export in kmatch-lite. Its limits on a text hold, but a file is not a request."""

    def __init__(self, source: str | os.PathLike[str]) -> None:
        from kmatch.inference import model

        lifted = {k: v for k, v in dataclasses.asdict(NO_LIMITS).items() if "request" in k}
        self.lite = model.opened(export.newest_version(source), model.cores(), **lifted)

    def answer(self, texts1: Sequence[str], texts2: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """What `Matcher.predict` returns, and whether each pair was cut."""
        return self.lite.answer(texts1, texts2)
