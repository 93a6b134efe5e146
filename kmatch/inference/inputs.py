"""Finds two lists of strings in what a program passes."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from kmatch.errors import InputError, warn
from kmatch.tables.cell_text import is_null
from kmatch.tables.field_names import FieldNames, Places, lacking
from kmatch.tables.record_text import record_text

_FORMS = "texts1 and texts2, a list or array of pairs, or a table of pairs"


def two_lists(
    texts1: Any, texts2: Any, fields: FieldNames | None = None
) -> tuple[list[str], list[str]]:
    """Both sides, of one length. A missing text is read as an empty one, with a warning."""
    if texts2 is None:
        texts1, texts2 = _columns(texts1, fields)
    missing: list[int] = []
    texts1, texts2 = _strings(texts1, 0, fields, missing), _strings(texts2, 1, fields, missing)
    if len(texts1) != len(texts2):
        raise InputError(f"texts1 has {len(texts1):,} rows, and texts2 has {len(texts2):,}.")
    if missing:
        warn(
            f"{len(set(missing)):,} of {len(texts1):,} pairs have a missing text, the first at "
            f"row {min(missing):,}. It is scored as an empty text.",
            stacklevel=4,
        )
    return texts1, texts2


def _columns(x: Any, fields: FieldNames | None) -> tuple[Any, Any]:
    if isinstance(x, list) and x and all(isinstance(row, Mapping) for row in x):
        sides = [_table_columns({name: [row[name]] for name in row}, fields) for row in x]
        return [first[0] for first, _ in sides], [second[0] for _, second in sides]
    if _is_table(x):
        return _table_columns(x, fields)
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


def _table_columns(table: Any, fields: FieldNames | None) -> tuple[Any, Any]:
    header = _header(table)
    if fields and (sides := fields.in_pairs(header)):
        return _joined(table, sides[0]), _joined(table, sides[1])
    if {"text1", "text2"} <= set(header):
        return table["text1"], table["text2"]
    if fields and not fields.are_whole_texts:
        raise lacking(fields.text1 + fields.text2, header)
    raise InputError(
        f"The columns are {header!r:.200}. Pass the two that hold the texts, or name them "
        "text1 and text2."
    )


def _is_table(x: Any) -> bool:
    return isinstance(x, Mapping) or hasattr(x, "columns")


def _names(table: Any) -> list[Any]:
    return list(getattr(table, "column_names", getattr(table, "columns", table)))


def _header(table: Any) -> list[str]:
    return list(map(str, _names(table)))


def _joined(table: Any, places: Places) -> Any:
    """The text of each row's record. One field is a column of texts as it is."""
    columns = [table[_names(table)[place]] for place in places]
    if len(columns) == 1:
        return columns[0]
    if any(isinstance(each, str) or not isinstance(each, Iterable) for each in columns):
        raise InputError("A table needs a list for each column. For one record, pass [record].")
    from kmatch.tables.formats.dataframe import column_values  # It loads every file format.

    cells = [column_values(each) if hasattr(each, "iloc") else _cells(each) for each in columns]
    if len(set(map(len, cells))) > 1:
        raise InputError("A table's columns must all be of one length.")
    return list(map(record_text, zip(*cells, strict=True)))


def _cells(column: Any) -> list[Any]:
    # Iterating over Arrow's arrays would give its own scalars.
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def _is_pair(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and len(row) == 2


def _strings(column: Any, side: int, fields: FieldNames | None, missing: list[int]) -> list[str]:
    name = f"texts{side + 1}"
    if fields and type(column) is not list and _is_table(column):
        places = fields.in_records(header := _header(column), side)
        if places is None:
            raise lacking((fields.text1, fields.text2)[side], header)
        column = _joined(column, places)
    if type(column) is not list:
        is_other = isinstance(column, str | bytes | Set) or _is_table(column)
        if is_other or not isinstance(column, Iterable):
            raise InputError(
                f"{name} must be a list of texts, not {type(column).__name__}. For one pair, "
                "pass [text1], [text2]."
            )
        column = _cells(column)
    if set(map(type, column)) <= {str}:
        return column
    if fields:
        column = [fields.text_of(x, side) if isinstance(x, Mapping) else x for x in column]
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
    if not is_null(cell):
        raise InputError(f"{name}, row {row}: {cell!r:.80} is not text.")
    missing.append(row)
    return ""
