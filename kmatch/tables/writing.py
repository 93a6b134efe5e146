"""Writes a table as CSV, TSV, JSON Lines, Parquet or Excel, whole or not at all."""

import contextlib
import csv
import itertools
import json
import math
import os
import re
import tempfile
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError
from kmatch.tables.cell_text import cell_text
from kmatch.tables.column_names import beside
from kmatch.tables.formats import formulas
from kmatch.tables.output_paths import format_of
from kmatch.tables.records import Records

Rows = Iterable[Sequence[Any]]

# JSON allows these raw, but terminals obey some and readers of lines split at others.
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
# What XML cannot hold, and text that Excel would take for its own escape of such a character.
_EXCEL_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_576, 32_767
_ROWS_A_PART, _ROWS_A_BATCH = 250_000, 1024


def write_table(
    path: str | os.PathLike[str],
    names: Sequence[str],
    rows: Rows,
    separator: str | None = None,
    arrow_types: Sequence[Any] = (),
    in_parts: bool = False,
) -> None:
    """Writes rows in the format that the file's name says.

    Args:
        rows: Values of any type. JSON Lines and Parquet keep the types; the others hold text.
        separator: The input's separator, which a CSV file keeps.
        arrow_types: For Parquet, the first columns' types. Others, and any None, are inferred.
        in_parts: Whether to write a folder of Parquet files, as Dask does.
    """
    form = format_of(path)
    if in_parts:
        _write_parts(Path(path).expanduser(), _arrow_table(names, rows, arrow_types))
        return
    with atomic.writing(Path(path).expanduser()) as draft:
        if form == "parquet":
            _write_parquet(draft, _arrow_table(names, rows, arrow_types))
        elif form == "excel":
            _write_excel(draft, itertools.chain([names], rows), called=str(path))
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                write_lines(file.write, form, names, rows, separator)


def write_records(
    path: str | os.PathLike[str],
    records: Records,
    added: Mapping[str, Sequence[Any]],
    in_parts: bool = False,
) -> None:
    """Writes the user's own rows, with the `added` columns after them."""
    own = records.values() if format_of(path) in ("json", "parquet") else records.cells
    rows = (row + more for row, *more in zip(own, *added.values(), strict=True))
    names = [*beside(records.columns, list(added)), *added]
    arrow_types = list(map(records.arrow_type, records.columns))
    write_table(path, names, rows, records.separator, arrow_types, in_parts)


def write_lines(
    write: Callable[[str], object],
    form: str,
    names: Sequence[str],
    rows: Rows,
    separator: str | None = None,
) -> None:
    """Hands `write` each line of a table in the form `"csv"`, `"tsv"` or `"json"`."""
    if form == "json":
        for row in rows:
            # JSON has no NaN and no infinity.
            values = (None if isinstance(x, float) and not math.isfinite(x) else x for x in row)
            write(json_line(dict(zip(names, values, strict=True))))
        return
    delimiter = "\t" if form == "tsv" else separator if separator and separator != "\t" else ","
    # Only with its own line end does `csv` quote a cell that holds a carriage return.
    lines = types.SimpleNamespace(write=lambda line: write(f"{line[:-2]}\n"))
    plain = csv.writer(lines, delimiter=delimiter)
    quoting = csv.writer(lines, plain.dialect, quoting=csv.QUOTE_ALL)
    # A quote, a line end, or what may start a cell that needs quotes or escaping.
    needs_care = re.compile(
        rf"""["\r\n,;\t{re.escape(delimiter)}](?:(?<=["\r\n])| |[\s']*[{formulas.SIGNS}])"""
    ).search
    for row in itertools.chain([names], rows):
        cells = [x if type(x) is str else _written(x) for x in row]
        line = delimiter.join(cells)
        if line and line.count(delimiter) < len(cells) and not needs_care(f",{line}"):
            write(f"{line}\n")  # As most rows are, in a fraction of the time.
        else:
            cells = list(map(formulas.escaped, cells))
            (quoting if any(map(_needs_quotes, cells)) else plain).writerow(cells)


def json_line(value: Any) -> str:
    """A value as one line of JSON, line end included."""
    line = json.dumps(value, ensure_ascii=False, default=_json_value)
    return (line if line.isascii() else line.translate(_JSON_ESCAPES)) + "\n"


def _written(value: Any) -> str:
    return str(value) if isinstance(value, (float, int)) else cell_text(value)


def _needs_quotes(cell: str) -> bool:
    """Readers drop a space at the start, and a spreadsheet may split at another separator."""
    return cell.startswith(" ") or formulas.follows_a_separator(cell)


def _json_value(value: Any) -> Any:
    if isinstance(value, np.floating):
        return None if math.isnan(value) else float(str(value))
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else cell_text(value)


def _write_parquet(path: Path, table: Any) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(table, path)


def _write_parts(folder: Path, table: Any) -> None:
    """A folder cannot take another's place in one step, so an earlier one first moves aside."""
    folder = Path(os.path.realpath(folder))
    with contextlib.ExitStack() as cleanup, atomic.writing(folder) as draft:
        draft.mkdir()
        for number, start in enumerate(range(0, max(len(table), 1), _ROWS_A_PART)):
            _write_parquet(draft / f"part.{number}.parquet", table.slice(start, _ROWS_A_PART))
        if folder.exists():
            aside = tempfile.TemporaryDirectory(prefix=atomic.DRAFT_PREFIX, dir=folder.parent)
            earlier = folder.rename(Path(cleanup.enter_context(aside), folder.name))
            cleanup.callback(lambda: folder.exists() or earlier.rename(folder))
            if earlier.is_dir():
                atomic.copy_permissions(earlier, draft)


def _arrow_table(names: Sequence[str], rows: Rows, known: Sequence[Any]) -> Any:
    """Packs a column batch by batch, unless its type or its dictionary depends on every value."""
    import pyarrow

    types = [*known, *[None] * (len(names) - len(known))]
    is_packed = [each is not None and "dictionary" not in str(each) for each in types]
    columns: list[list[Any]] = [[] for _ in names]
    unread = iter(rows)
    while batch := list(itertools.islice(unread, _ROWS_A_BATCH)):
        for at, values in enumerate(zip(*batch, strict=True)):
            columns[at] += [pyarrow.array(values, types[at])] if is_packed[at] else values
    arrays = [
        (pyarrow.chunked_array if is_packed[at] else _arrow_array)(column, types[at])
        for at, column in enumerate(columns)
    ]
    return pyarrow.table(arrays, names=list(names))


def _arrow_array(values: Sequence[Any], arrow_type: Any) -> Any:
    """A column of one type. Values that no single type holds unchanged become text."""
    import pyarrow

    if arrow_type is not None:
        return pyarrow.array(values, arrow_type)
    texts = [None if value is None else cell_text(value) for value in values]
    try:
        array = pyarrow.array(values)
    except (pyarrow.ArrowException, OverflowError):
        return pyarrow.array(texts, pyarrow.string())
    # Parquet has no empty object, gives every object the keys of all, and drops a date's time.
    may_lose = pyarrow.types.is_nested(array.type) or pyarrow.types.is_date(array.type)
    is_changed = "struct<>" in str(array.type) or (may_lose and array.to_pylist() != list(values))
    return pyarrow.array(texts, pyarrow.string()) if is_changed else array


def _write_excel(path: Path, rows: Rows, called: str) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    texts = [[x if isinstance(x, float) else _excel_text(x) for x in row] for row in rows]
    longest = max(len(str(text)) for row in texts for text in row)
    if len(texts) > _EXCEL_ROWS or longest > _EXCEL_CHARACTERS:
        raise InputError(
            f"{called}: a sheet holds {_EXCEL_ROWS:,} rows, and a cell {_EXCEL_CHARACTERS:,} "
            "characters, which this table exceeds. Write it as .csv or .parquet."
        )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Sheet1")
    for row in texts:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            # Text, even if it starts with "=", and still text once someone has edited it.
            if isinstance(cell.value, str):
                cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    workbook.save(path)


def _excel_text(value: Any) -> str:
    return _EXCEL_ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
