"""The table of export formats. A format is one module, imported only when it is used."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from kmatch.errors import InputError, one_of

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

DEFAULT_FORMAT = "tf_saved_model"
FORMATS = {
    "tf_saved_model": "kmatch.exporting.saved_model",
    "onnx": "kmatch.exporting.onnx_export.writer",
}


class Writer(Protocol):
    """What a format's module defines. Numbering, metadata and atomic writing are done for it."""

    def save(self, model: "Matcher", folder: Path, about: Mapping[str, Any]) -> None:
        """Makes `folder`, and writes there the model that the metadata `about` describes."""

    def check(self, model: "Matcher", folder: Path) -> None:
        """Raises `KmatchError` unless what was saved answers as `model` does."""

    def serve_command(self, base: Path) -> str:
        """The shell command that runs the newest version in `base`."""


def writer(format: str) -> Writer:
    return cast(Writer, importlib.import_module(FORMATS[format]))


def check_format(format: str, int8: bool) -> None:
    """Refuses what cannot be written, without importing TensorFlow."""
    if one_of("format", format, FORMATS) != "onnx" and int8:
        raise InputError("--int8 needs --format onnx.")
