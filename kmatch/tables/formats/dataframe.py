"""pandas DataFrames."""

from collections.abc import Iterator
from typing import Any

from kmatch.tables.formats.grid import Grid, typed_grid

_BATCH = 16_384


def open_frame(frame: Any) -> Grid:
    """Reads a DataFrame. Its index is not a column."""

    def values() -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(frame), _BATCH):
            part = frame.iloc[start : start + _BATCH]
            yield from zip(*(column_values(column) for _, column in part.items()), strict=True)

    return typed_grid("DataFrame", values, list(map(str, frame.columns)))


def column_values(column: Any) -> list[Any]:
    """A Series as Python values. A float32 stays one, since widening would add digits."""
    if str(column.dtype).lower() in ("float32", "float[pyarrow]"):
        return list(column.to_numpy("float32", na_value=float("nan")))
    return list(column.astype(object).where(column.notna(), None).tolist())
