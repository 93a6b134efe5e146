"""A typed value as the text of a cell."""

import datetime
import json
import math
from typing import Any

import numpy as np


class ListCell(str):
    """A cell that held a list, written as JSON."""


def cell_text(value: Any) -> str:
    """A typed value as a person would write it. A missing one is empty."""
    if type(value) is str or isinstance(value, ListCell):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # `str` would give an enum's name.
    if isinstance(value, int):
        return str(value)
    if is_null(value):
        return ""
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # Widened as it is, 19.99 would be 19.989999771118164.
    if isinstance(value, float):
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict | np.ndarray):
        text = json.dumps(value, ensure_ascii=False, default=_plain)
        return text if isinstance(value, dict) else ListCell(text)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def is_null(value: Any) -> bool:
    """Whether a typed value is missing: None, NaN, or pandas's NA or NaT."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
