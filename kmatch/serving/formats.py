"""The table of export formats. A format is one module, imported only when it is used."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from kmatch.errors import one_of
from kmatch.serving.limits import Limits

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

DEFAULT_FORMAT = "tf_saved_model"
FORMATS = {
    "tf_saved_model": "kmatch.serving.saved_model",
}


class Writer(Protocol):
    """What a format's module defines. Numbering, metadata and atomic writing are done for it."""

    def save(self, model: "Matcher", folder: Path, limits: Limits) -> None:
        """Makes `folder`, and writes there a model that keeps to `limits`."""

    def check(self, model: "Matcher", folder: Path) -> None:
        """Raises `KmatchError` unless what was saved answers as `model` does."""

    def serve_command(self, base: Path) -> str:
        """The shell command that runs the newest version in `base`."""


def writer(format: str) -> Writer:
    """The module that writes a format."""
    return cast(Writer, importlib.import_module(FORMATS[one_of("format", format, FORMATS)]))
