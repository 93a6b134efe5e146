"""DataFrames of pandas and polars, and Arrow tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from kmatch.tables.formats.grid import Grid, typed_grid

_BATCH = 16_384


def is_frame(x: Any) -> bool:
    """Whether `x` is any of them. They are known by their methods, so none is imported."""
    return is_pandas(x) or is_polars(x) or (hasattr(x, "schema") and hasattr(x, "to_pydict"))


def is_pandas(x: Any) -> bool:
    return hasattr(x, "columns") and hasattr(x, "iloc")


def is_dask(x: Any) -> bool:
    """Whether `x` is a Dask DataFrame, which has pandas's methods too."""
    return is_pandas(x) and hasattr(type(x), "npartitions")


def open_frame(frame: Any) -> Grid:
    """Reads a DataFrame or an Arrow table. An index is not a column."""
    frame = frame.compute() if is_dask(frame) else frame

    def values() -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(frame), _BATCH):
            yield from zip(*_columns(frame, start), strict=True)

    if is_pandas(frame) or is_polars(frame):
        return typed_grid("DataFrame", values, list(map(str, frame.columns)))
    return typed_grid("DataFrame", values, frame.schema.names, frame.schema.types)


def arrow_values(column: Any) -> list[Any]:
    return _narrowed(column.to_pylist(), is_float32=column.type == "float32")


def is_polars(x: Any) -> bool:
    """Whether `x` is a polars DataFrame."""
    return hasattr(x, "iter_columns") and hasattr(x, "iter_rows")


def _columns(frame: Any, start: int) -> Iterable[list[Any]]:
    if is_pandas(frame):
        return (column_values(column) for _, column in frame.iloc[start : start + _BATCH].items())
    part = frame.slice(start, _BATCH)
    if is_polars(frame):
        return (_narrowed(each.to_list(), str(each.dtype) == "Float32") for each in part)
    return map(arrow_values, part.columns)


def column_values(column: Any) -> list[Any]:
    """The values of a pandas column, with None for a missing one."""
    values = column.astype(object).where(column.notna(), None).tolist()
    return _narrowed(values, str(column.dtype).lower() in ("float32", "float[pyarrow]"))


def _narrowed(values: list[Any], is_float32: bool) -> list[Any]:
    """A float32 is kept narrow, so that it is written with its own digits."""
    return [None if each is None else np.float32(each) for each in values] if is_float32 else values
