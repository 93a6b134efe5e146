"""What every file format is read into: numbered rows of text cells."""

import dataclasses
import datetime
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

# A row's line, and its cells or the reason why it has none.
Row = tuple[int, list[str] | str]


class ListCell(str):
    """A cell that held a list, written as JSON."""


@dataclasses.dataclass(frozen=True)
class Grid:
    """Rows as a file holds them, before any header has been looked for.

    Attributes:
        format: The format's name, for people.
        rows: Starts a new pass over the rows.
        names: The columns' names, if the format keeps them apart from the rows.
        ragged: Whether a row may be of any length, as in a spreadsheet.
        details: How the file was read, such as its separator or sheet.
        values: Starts a pass over the rows' typed values, if the format has types.
        arrow_types: The type of each column, in Parquet or Arrow.
        uncomputed: For each column in which `rows` has met a formula with no value, that cell.
    """

    format: str
    rows: Callable[[], Iterator[Row]]
    names: list[str] | None = None
    ragged: bool = False
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    values: Callable[[], Iterator[tuple[int, Sequence[Any]]]] | None = None
    arrow_types: Sequence[Any] = ()
    uncomputed: dict[int, str] = dataclasses.field(default_factory=dict)


def typed_grid(
    format: str,
    values: Callable[[], Iterable[Sequence[Any]]],
    names: list[str],
    arrow_types: Sequence[Any] = (),
) -> Grid:
    """The grid of rows of typed values, which are numbered from 1."""

    def rows() -> Iterator[Row]:
        return ((number, list(map(cell_text, row))) for number, row in enumerate(values(), 1))

    return Grid(format, rows, names, values=lambda: enumerate(values(), 1), arrow_types=arrow_types)


def cell_text(value: Any) -> str:
    """A typed value as a person would write it. A missing one is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # Widened as it is, 19.99 would be 19.989999771118164.
    if isinstance(value, float):
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict | np.ndarray):
        text = json.dumps(value, ensure_ascii=False, default=_plain)
        return text if isinstance(value, dict) else ListCell(text)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
