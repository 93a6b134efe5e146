"""The format versions that this kmatch writes, which are also the newest that it reads."""

import os
from collections.abc import Mapping
from typing import Any

from kmatch.errors import InputError

MODEL = 3
RUN = 3
COMPARISON = 3
EXPORT = 3
FIRST_STAGE = 2
LABELS = 1
INDEX = 2


def refuse_newer(source: str | os.PathLike[str], stored: Mapping[str, Any], newest: int) -> None:
    """Raises `InputError` if what was read from `source` has a later format than `newest`."""
    version = stored.get("format_version", newest)
    if not isinstance(version, int):
        raise InputError(f"{source} is damaged: its format_version is not a whole number.")
    if version > newest:
        raise InputError(
            f"{source} has format {version}, and this kmatch reads up to {newest}. Upgrade kmatch."
        )
