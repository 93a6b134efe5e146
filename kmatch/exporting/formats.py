"""The table of export formats. A format is one module, imported only when it is used."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from kmatch.errors import InputError, one_of
from kmatch.inference.limits import Limits

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

DEFAULT_FORMAT = "tf_saved_model"
FORMATS = {
    "tf_saved_model": "kmatch.exporting.saved_model",
    "onnx": "kmatch.exporting.onnx_export.writer",
}


class Writer(Protocol):
    """What a format's module defines. Numbering, metadata and atomic writing are done for it."""

    def save(self, model: "Matcher", folder: Path, limits: Limits) -> None:
        """Makes `folder`, and writes there a model that keeps to `limits`."""

    def check(self, model: "Matcher", folder: Path) -> None:
        """Raises `KmatchError` unless what was saved answers as `model` does."""

    def serve_command(self, base: Path) -> str:
        """The shell command that runs the newest version in `base`."""


def writer(format: str, int8: bool = False) -> Writer:
    """The module that writes a format."""
    check_format(format, int8)
    module = importlib.import_module(FORMATS[format])
    return cast(Writer, module.Int8() if int8 else module)


def check_format(format: str, int8: bool = False) -> None:
    """Refuses what cannot be written, without importing TensorFlow."""
    if one_of("format", format, FORMATS) != "onnx" and int8:
        raise InputError("--int8 needs --format onnx.")
