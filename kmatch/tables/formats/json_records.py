"""JSON and JSON Lines."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from kmatch.errors import InputError
from kmatch.tables.cell_text import cell_text
from kmatch.tables.formats.grid import Grid, Row
from kmatch.tables.formats.input_file import InputFile

_MOST_MEGABYTES_HELD = 128
# Blanks, commas, comments and code fences.
_GAP = re.compile(r"(?:[\s,\ufeff]+|(?://|#|```)[^\n]*)*+")
_ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[\]{]")
_START = re.compile(r'\{\s*["}]|\[\s*(?:[\[\]{]|"[^\n]*\],?[ \t]*(?:\n|$))')
_SURROGATE = re.compile("[\ud800-\udfff]")
# Not strict, since people leave tabs and line breaks inside strings.
_decode = json.JSONDecoder(strict=False).raw_decode


def recognises(file: InputFile) -> bool:
    """Goes by the content, since `.json`, `.jsonl` and `.txt` each get used for anything."""
    start = _start(file)
    return bool(_START.match(start)) or (start[:1] in ("{", "[") and ".json" in file.name.lower())


def grids(file: InputFile) -> list[Grid]:
    """Finds the keys of all records, which become the columns."""
    is_array = _ARRAY_OF_RECORDS.match(_start(file)) is not None
    keys: dict[str, Any] = {}
    count, record = 0, None
    for _, record in _records(file, is_array):
        count += 1
        if isinstance(record, dict) and not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
    inner = _unwrap(record) if count == 1 and not is_array else None
    if inner is not None:
        keys = {key: None for each in inner if isinstance(each, dict) for key in each}

    def records() -> Iterator[tuple[int, Any]]:
        return _records(file, is_array) if inner is None else enumerate(inner, 1)

    def rows() -> Iterator[Row]:
        return ((number, _cells(record, keys)) for number, record in records())

    def values() -> Iterator[tuple[int, list[Any]]]:
        for number, record in records():
            if isinstance(record, dict | list):
                yield number, list(map(record.get, keys) if isinstance(record, dict) else record)

    name = "JSON" if is_array or inner else "JSON Lines"
    return [Grid(name, rows, list(keys) or None, values=values)]


def _cells(record: Any, keys: dict[str, Any]) -> list[str] | str:
    if isinstance(record, InputError):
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
    are_lists = all(isinstance(part, list) for part in parts)
    # A column may itself hold lists, such as each query's candidates.
    are_columns = are_lists and parts[1:] and len(set(map(len, parts))) == 1
    are_columns = are_columns and all(isinstance(part[0], list) for part in tables)
    if len(tables) == 1 and ("columns" in value or not are_columns):
        names = value.get("columns")
        if isinstance(names, list) and all(isinstance(row, list) for row in tables[0]):
            return [dict(zip(map(str, names), row, strict=False)) for row in tables[0]]
        return tables[0]
    if are_columns or (are_lists and not tables):
        return [dict(zip(value, row, strict=True)) for row in itertools.zip_longest(*parts)]
    if all(isinstance(part, dict) for part in parts):
        if not all(key.isdigit() for key in parts[0]):
            return parts
        index = dict.fromkeys(key for part in parts for key in part)
        return [{name: part.get(key) for name, part in value.items()} for key in index]
    return None


def _records(file: InputFile, is_array: bool) -> Iterator[tuple[int, Any]]:
    """Each item of an array with its number, or each top-level value with its line."""
    first, _, rest = _start(file).partition("\n")
    has_lines = not is_array and rest.strip() and first.rstrip(", \t").endswith(("}", "]"))
    if has_lines and not isinstance(next(_values(file, first, 1))[1], InputError):
        for number, line in file.lines():
            try:
                value, end = _decode(line)
            except (ValueError, RecursionError):
                end = 0
            if end and end >= len(line.rstrip()):
                yield number, value
            else:  # The line is more than one plain record, or less.
                yield from _values(file, line, number)
        return
    if file.size > _MOST_MEGABYTES_HELD << 20:
        yield from enumerate(_streamed(file, is_array), 1)
        return
    with file.text() as stream:
        values = _values(file, stream.read(), 1, is_array)
    yield from enumerate((value for _, value in values), 1) if is_array else values


def _values(
    file: InputFile, text: str, line: int, is_array: bool = False
) -> Iterator[tuple[int, Any]]:
    """The values in `text` and their lines. An `InputError` stands for a line that is none."""
    place, counted, inside = 0, 0, False
    while (place := _skip(text, place)) < len(text):
        line, counted = line + text.count("\n", counted, place), place
        if is_array and text[place] == "[]"[inside]:
            place, inside = place + 1, not inside
            continue
        try:
            value, place = _decode(text, place)
        except json.JSONDecodeError as error:
            value = InputError(f"is not valid JSON: {error.msg.removesuffix(' at').lower()}")
            end = text.find("\n", place) % (len(text) + 1)
            # JSON Lines can go on at the next line; a value that spans lines cannot.
            if is_array or not text[place:end].strip("{[ "):
                line += text.count("\n", place, error.pos)
                raise InputError(f"{file.name}, line {line}: {value}.") from None
            place = end
        except (RecursionError, ValueError):
            raise InputError(
                f"{file.name}, line {line}: the JSON is nested too deeply, or a number is too long."
            ) from None
        yield line, value
    if inside:
        raise InputError(f"{file.name}: the JSON has no closing ]: it is cut short.")


def _streamed(file: InputFile, is_array: bool) -> Iterator[Any]:
    import ijson

    problem = "it is one object"
    if is_array:
        try:
            with file.binary() as stream:
                stream.read(3 * file.head.startswith(b"\xef\xbb\xbf"))
                yield from ijson.items(stream, "item", use_float=True)
            return
        except (ijson.JSONError, UnicodeError) as error:
            problem = str(error).partition("\n")[0]
    raise InputError(
        f"{file.name}: JSON over {_MOST_MEGABYTES_HELD} MB has to be a standard array in UTF-8 "
        f"({problem:.80}). Save the pairs as JSON Lines."
    )


def _start(file: InputFile) -> str:
    with file.text() as stream:
        text = stream.read(1 << 20)
    return text[_skip(text, 0) :]


def _skip(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place
