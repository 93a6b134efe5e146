"""The table of export formats. A format is one module, imported only when it is used."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from kmatch.errors import InputError, KmatchError, one_of
from kmatch.exporting.limits import Limits

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

DEFAULT_FORMAT = "tf_saved_model"
FORMATS = {
    "tf_saved_model": "kmatch.exporting.saved_model",
    "onnx": "kmatch.exporting.onnx_export.writer",
}
_ONNX_EXTRA = ("onnx", "onnxruntime", "tf2onnx")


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
    """Refuses what cannot be written here, without importing TensorFlow."""
    if one_of("format", format, FORMATS) == "onnx":
        require_onnx("Exporting to ONNX")
    elif int8:
        raise InputError("--int8 needs --format onnx.")


def missing_for_onnx(names: Sequence[str] = _ONNX_EXTRA) -> list[str]:
    """Which of these packages are not installed."""
    return [name for name in names if importlib.util.find_spec(name) is None]


def require_onnx(job: str, names: Sequence[str] = _ONNX_EXTRA) -> None:
    """Says how to install whichever of these packages are missing."""
    if missing := missing_for_onnx(names):
        raise KmatchError(
            f"{job} needs {', '.join(missing)}. Install kmatch with its onnx extra: in its "
            "checkout, run `pip install '.[onnx]'`."
        )
