"""Finds two lists of strings in what a program passes."""

import math
import warnings
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from kmatch.errors import InputError, KmatchWarning

_FORMS = "texts1 and texts2, a list or array of pairs, or a table with columns text1 and text2"


def two_lists(texts1: Any, texts2: Any) -> tuple[list[str], list[str]]:
    """Both sides, of one length. A missing text is read as an empty one, with a warning."""
    if texts2 is None:
        texts1, texts2 = _columns(texts1)
    missing: list[int] = []
    texts1, texts2 = _strings(texts1, "texts1", missing), _strings(texts2, "texts2", missing)
    if len(texts1) != len(texts2):
        raise InputError(f"texts1 has {len(texts1):,} rows, and texts2 has {len(texts2):,}.")
    if missing:
        warnings.warn(
            f"{len(set(missing)):,} of {len(texts1):,} pairs have a missing text, the first at "
            f"row {min(missing):,}. It is scored as an empty text.",
            KmatchWarning,
            stacklevel=4,
        )
    return texts1, texts2


def _columns(x: Any) -> tuple[Any, Any]:
    if isinstance(x, Mapping) or hasattr(x, "columns"):
        names = list(getattr(x, "column_names", getattr(x, "columns", x)))
        if not {"text1", "text2"} <= set(names):
            raise InputError(
                f"The columns are {names!r:.200}. Pass the two that hold the texts, or name them "
                "text1 and text2."
            )
        return x["text1"], x["text2"]
    if hasattr(x, "texts1"):
        return x.texts1, x.texts2
    if isinstance(x, np.ndarray) and x.ndim == 2 and x.shape[1] == 2:
        return x[:, 0], x[:, 1]
    if isinstance(x, tuple) and len(x) == 2:
        return x
    if not isinstance(x, list):
        raise InputError(f"Pass {_FORMS}, not one {type(x).__name__}.")
    if len(x) == 2 and all(map(_is_pair, x)):
        raise InputError(
            "These could be two pairs or two columns. Pass `texts1, texts2`, or `*zip(*pairs)`."
        )
    if len(x) == 2:
        return x[0], x[1]
    for row, pair in enumerate(x, 1):
        if not _is_pair(pair):
            raise InputError(f"Row {row}: {pair!r:.80} is not a pair of texts.")
    return [pair[0] for pair in x], [pair[1] for pair in x]


def _is_pair(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and len(row) == 2


def _strings(column: Any, name: str, missing: list[int]) -> list[str]:
    if type(column) is not list:
        is_other = isinstance(column, str | bytes | Mapping | Set) or hasattr(column, "columns")
        if is_other or not isinstance(column, Iterable):
            raise InputError(
                f"{name} must be a list of texts, not {type(column).__name__}. For one pair, "
                "pass [text1], [text2]."
            )
        # Iterating over Arrow's arrays would give its own scalars.
        column = column.to_pylist() if hasattr(column, "to_pylist") else list(column)
    if set(map(type, column)) <= {str}:
        return column
    return [_string(cell, name, row, missing) for row, cell in enumerate(column, 1)]


def _string(cell: Any, name: str, row: int, missing: list[int]) -> str:
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            message = f"{name}, row {row}: the bytes are not UTF-8. Decode them first."
            raise InputError(message) from None
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    if not (is_nan or cell is None or type(cell).__name__ in ("NAType", "NaTType")):
        raise InputError(f"{name}, row {row}: {cell!r:.80} is not text.")
    missing.append(row)
    return ""
