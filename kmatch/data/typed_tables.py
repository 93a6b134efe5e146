"""Tables whose cells have types: Excel, Parquet and pandas."""

import contextlib
import functools
import importlib
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from kmatch.data.grid import Grid, Row, cell_text
from kmatch.data.source import Source
from kmatch.errors import InputError

_BATCH = 1024


def open_workbook(source: Source) -> list[Grid]:
    """A grid for each visible sheet."""
    path = source.plain_path()
    with _explained(source, "Excel"), zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{source.name}: is a zip archive but not an .xlsx workbook. Unpack it, or save "
                "it as .xlsx or CSV."
            )
        unpacked = sum(member.file_size for member in archive.infolist())
        source.refuse_bomb(unpacked, path.stat().st_size)
    with _workbook(source, path) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]

    def rows(title: str) -> Iterator[Row]:
        from openpyxl.utils.escape import unescape

        with _workbook(source, path) as workbook:
            # Some programs write a wrong size, which would cut the sheet short.
            workbook[title].reset_dimensions()
            for number, values in enumerate(workbook[title].iter_rows(values_only=True), 1):
                yield number, [unescape(cell_text(value)) for value in values]

    return [
        Grid("Excel", functools.partial(rows, title), details={"sheet": title}) for title in titles
    ]


def open_parquet(source: Source) -> Grid:
    """Reads a batch at a time."""
    parquet = _extra("pyarrow.parquet", "parquet", source)
    path = source.plain_path()
    with _explained(source, "Parquet"), parquet.ParquetFile(path) as file:
        names = file.schema_arrow.names
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        source.refuse_bomb(sum(group.total_byte_size for group in groups), path.stat().st_size)

    def values() -> Iterator[tuple[Any, ...]]:
        with _explained(source, "Parquet"), parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(_BATCH, use_threads=False):
                yield from zip(*map(_parquet_values, batch.columns), strict=True)

    return Grid("Parquet", lambda: _numbered(values()), names)


def open_frame(frame: Any) -> Grid:
    """Reads a pandas DataFrame. Its index is not a column."""

    def values() -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(frame), 16 * _BATCH):
            part = frame.iloc[start : start + 16 * _BATCH]
            columns = (_frame_values(column) for _, column in part.items())
            yield from zip(*columns, strict=True)

    return Grid("DataFrame", lambda: _numbered(values()), list(map(str, frame.columns)))


def _parquet_values(column: Any) -> list[Any]:
    if column.type == "float32":  # Kept narrow, so that it is written with its own digits.
        return list(column.to_numpy(zero_copy_only=False))
    return list(column.to_pylist())


def _frame_values(column: Any) -> list[Any]:
    if str(column.dtype).lower() in ("float32", "float[pyarrow]"):
        return list(column.to_numpy("float32", na_value=float("nan")))
    return list(column.astype(object).where(column.notna(), None).tolist())


def _numbered(rows: Iterator[Any]) -> Iterator[Row]:
    return ((number, list(map(cell_text, row))) for number, row in enumerate(rows, 1))


@contextlib.contextmanager
def _workbook(source: Source, path: Path) -> Iterator[Any]:
    openpyxl = _extra("openpyxl", "excel", source)
    with _explained(source, "Excel"), path.open("rb") as file:
        # Its warnings are about styles and other things that are not read.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with contextlib.closing(workbook):
            yield workbook


def _extra(module: str, extra: str, source: Source) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"{source.name}: reading it needs an extra: pip install 'kmatch[{extra}]'."
        ) from None


@contextlib.contextmanager
def _explained(source: Source, format: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # These libraries raise all sorts for a damaged file.
        raise InputError(
            f"{source.name}: this {format} file is damaged or cut short ({error!s:.120})."
        ) from None
