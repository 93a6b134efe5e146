"""JSON and JSON Lines, read a record at a time."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from kmatch.data.grid import Grid, Row, cell_text
from kmatch.data.source import Source
from kmatch.errors import InputError

_CHUNK = 1 << 20
# Only a file that is one object, such as {"data": [...]}, has to be held whole.
_MAX_VALUE = 128 * _CHUNK
_GAP = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```)[^\n]*)*+")
_ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[\]{]")
_START = re.compile(r'\{\s*["}]|\[\s*(?:[\[\]{]|"[^\n]*\],?[ \t]*(?:\n|$))')
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Broken(str):
    """Why a line is not a record."""


def is_json(source: Source) -> bool:
    """Goes by the content, since `.json`, `.jsonl` and `.txt` each get used for anything."""
    with source.text() as file:
        start = file.read(_CHUNK)
    return _START.match(start, _skip(start, 0)) is not None or (
        start.lstrip().startswith(("{", "[")) and ".json" in source.name.lower()
    )


def open_json(source: Source) -> Grid:
    """Finds the keys of all records, which become the columns."""
    keys: dict[str, Any] = {}
    count, in_lines, record = 0, True, None
    for _, record, in_array in _values(source):
        count, in_lines = count + 1, not in_array
        if isinstance(record, dict) and not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
    inner = _unwrap(record) if count == 1 and in_lines else None
    if inner is not None:
        keys = {key: None for each in inner if isinstance(each, dict) for key in each}

    def rows() -> Iterator[Row]:
        if inner is not None:
            records: Iterator[tuple[int, Any]] = enumerate(inner, 1)
        elif in_lines:
            records = ((line, record) for line, record, _ in _values(source))
        else:
            records = enumerate((record for _, record, _ in _values(source)), 1)
        return ((number, _cells(record, keys)) for number, record in records)

    return Grid("JSON Lines" if in_lines and inner is None else "JSON", rows, list(keys) or None)


def _cells(record: Any, keys: dict[str, Any]) -> list[str] | str:
    if isinstance(record, _Broken):
        return str(record)
    if not isinstance(record, dict if keys else list):
        return 'is not a record such as {"text1": ..., "text2": ...}'
    cells = list(map(cell_text, map(record.get, keys) if isinstance(record, dict) else record))
    if not (text := "".join(cells)).isascii() and _SURROGATE.search(text):
        return "holds half of a character (a lone \\ud800 to \\udfff)"
    return cells


def _unwrap(value: Any) -> list[Any] | None:
    """The records inside one object, in the forms that web APIs and pandas write."""
    if not isinstance(value, dict) or not value:
        return None
    parts = list(value.values())
    tables = [part for part in parts if isinstance(part, list) and part]
    tables = [part for part in tables if isinstance(part[0], dict | list)]
    if len(tables) == 1:
        names = value.get("columns")
        if isinstance(names, list) and all(isinstance(row, list) for row in tables[0]):
            return [dict(zip(map(str, names), row, strict=False)) for row in tables[0]]
        return tables[0]
    if not tables and all(isinstance(part, list) for part in parts):
        return [dict(zip(value, row, strict=True)) for row in itertools.zip_longest(*parts)]
    if all(isinstance(part, dict) for part in parts):
        if not all(key.isdigit() for key in parts[0]):
            return parts
        index = dict.fromkeys(key for part in parts for key in part)
        return [{name: part.get(key) for name, part in value.items()} for key in index]
    return None


def _values(source: Source) -> Iterator[tuple[int, Any, bool]]:
    """Each top-level value or item of a top-level array: its line, itself, and which it is."""
    decode = json.JSONDecoder(strict=False).raw_decode
    with source.text() as file:
        text, place, line, counted = "", 0, 1, 0
        in_array = at_end = starved = False
        while True:
            if not at_end and (starved or len(text) - place < _CHUNK // 2):
                line += text.count("\n", counted, place)
                if len(text) - place > _MAX_VALUE:
                    raise InputError(
                        f"{source.name}, line {line}: one JSON value is over "
                        f"{_MAX_VALUE // _CHUNK} MB. Save the pairs as JSON Lines."
                    )
                more = file.read(max(_CHUNK, len(text) - place))
                text, place, counted, at_end, starved = text[place:] + more, 0, 0, not more, False
            place = _skip(text, place)
            line, counted = line + text.count("\n", counted, place), place
            if place == len(text):
                if not at_end:
                    continue
                if in_array:
                    raise InputError(f"{source.name}: the JSON has no closing ]: it is cut short.")
                return
            if text[place] == "]" if in_array else _ARRAY_OF_RECORDS.match(text, place):
                in_array, place = not in_array, place + 1
                continue
            try:
                value, place = decode(text, place)
            except json.JSONDecodeError as error:
                cut = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
                if starved := cut and not at_end:
                    continue
                value = _Broken(f"is not valid JSON: {error.msg.removesuffix(' at').lower()}")
                end = text.find("\n", place) % (len(text) + 1)
                # JSON Lines can go on at the next line; a value that spans lines cannot.
                if in_array or not text[place:end].strip("{[ "):
                    line += text.count("\n", place, error.pos)
                    raise InputError(f"{source.name}, line {line}: {value}.") from None
                place = end
            except (RecursionError, ValueError):
                raise InputError(
                    f"{source.name}, line {line}: the JSON is nested too deeply, or a number in "
                    "it is too long."
                ) from None
            yield line, value, in_array


def _skip(text: str, place: int) -> int:
    """Passes blanks, commas, comments and code fences."""
    gap = _GAP.match(text, place)
    return gap.end() if gap else place
