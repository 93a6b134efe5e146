"""CSV, TSV and their kin. A row is read by the standard rules, unless it breaks them."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_known_label, is_number
from kmatch.tables.column_names import count_known
from kmatch.tables.formats import formulas
from kmatch.tables.formats.grid import Grid, Row
from kmatch.tables.formats.input_file import MAX_CELL, TOO_LONG, InputFile

Lines = Iterable[tuple[int, str]]

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 1_000_000
_ENOUGH_QUOTES = 1000
_QUOTED = r' *"((?:[^"]|"")*+)" *'
# What a chat or README wraps a table in.
_FENCE = re.compile(r"```\w*\s*")
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\\ \n])"?\n', re.IGNORECASE)


def recognises(file: InputFile) -> bool:
    """Any text may be a table."""
    return True


def grids(file: InputFile) -> list[Grid]:
    """Works out a text file's separator and quoting."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    sample, size = [], 0
    for number, line in itertools.islice(file.lines(), _SAMPLE_LINES):
        sample.append((number, line))
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    declared = _SEPARATOR_LINE.fullmatch(sample[0][1]) if sample else None
    separators = file.separator or (declared[1] if declared else ",;|\t")
    fits = {separator: _fit(sample, separator) for separator in separators}
    separator, *rivals = sorted(fits, key=fits.__getitem__, reverse=True)
    evidence, width = fits[separator]
    if width > 1 and rivals and fits[rivals[0]][0] == evidence:
        raise InputError(
            f'{file.name}: either "{separator}" or "{rivals[0]}" could separate the cells. '
            "Say which with --separator."
        )
    quoted = separator != "\t" or _tabs_are_quoted(file.lines(), width)

    def rows() -> Iterator[Row]:
        lines = itertools.islice(file.lines(), bool(declared), None)
        rows = _records(lines, separator, width, file.name) if quoted else _split(lines)
        return map(_unescaped, rows)

    name = "TSV" if separator == "\t" else "CSV"
    return [Grid(name, rows, details={"separator": separator, "quoted": quoted})]


def open_unquoted(file: InputFile) -> Grid:
    """A TSV file that is known to have no quoting."""
    return Grid("TSV", lambda: _split(file.lines()))


def _unescaped(row: Row) -> Row:
    line, cells = row
    is_plain = isinstance(cells, str) or "'" not in "".join(cells)
    return row if is_plain else (line, list(map(formulas.unescaped, cells)))


def _fit(sample: Lines, separator: str) -> tuple[tuple[float, ...], int]:
    """The evidence for a separator, strongest first, and the table's width with it."""
    best: tuple[tuple[float, ...], int] = (), 1
    for found in (_records(sample, separator, 0), _split(sample) if separator == "\t" else ()):
        rows = [cells for _, cells in found if any(cells)]
        if tables := [cells for cells in rows if isinstance(cells, list) and len(cells) > 1]:
            # Of two widths that are equally common, the narrower is likelier a title's.
            count, width = max((n, width) for width, n in Counter(map(len, tables)).items())
            even = [cells for cells in tables if len(cells) == width]
            has_header = any(count_known(cells) > 1 for cells in tables[:10])
            has_labels = width > 2 and any(
                all(is_number(cell.strip()) or is_known_label(cell[:60]) for cell in column)
                for column in zip(*(even[1:] or even), strict=True)
            )
            quotes_left = sum(cell.count('"') for cells in even for cell in cells)
            is_punctuation = all(cells[1].startswith(" ") for cells in even)
            signs = has_labels, -quotes_left, separator == "\t", not is_punctuation
            best = max(best, ((has_header, count / len(rows), *signs), width))
    return best


def _tabs_are_quoted(lines: Lines, width: int) -> bool:
    """Whether a writer quoted this TSV's cells, or its quotes are part of the text."""
    cell = re.compile(rf"{_QUOTED}(?=\t|\r?$)|([^\t]+)")
    needed = needless = bare = rows = 0
    for _, cells, taken in _parsed(lines, "\t", width):
        rows += 1
        if cells is None:
            bare += 1
        elif '"' in taken[0]:
            for inside, outside in cell.findall("".join(taken)):
                bare += '"' in outside
                needed += any(mark in inside for mark in '"\t\r\n')
                needless += bool(inside)
        if needed + bare > _ENOUGH_QUOTES:
            break
    # Some writers quote every text, and Excel quotes any that holds a comma.
    return needed > bare or (not bare and needless > min(1, rows / 2)) or needless > rows + bare


def _split(lines: Lines) -> Iterator[Row]:
    return ((n, line.rstrip("\r\n").split("\t")) for n, line in lines if not _FENCE.fullmatch(line))


def _records(lines: Lines, separator: str, width: int, name: str = "") -> Iterator[Row]:
    mark = re.escape(separator)
    cell = re.compile(rf"{mark}(?:{_QUOTED}(?={mark}|$)|([^{mark}]*))")
    for number, cells, taken in _parsed(lines, separator, width):
        if cells is None:
            # Someone typed these quotes: only those round a whole cell are quoting.
            found = cell.findall(separator + taken[0].rstrip("\r\n"))
            cells = [inside.replace('""', '"') or outside for inside, outside in found]
            if sum(map(len, taken)) >= MAX_CELL:
                yield number, f"a quote is not closed, or its cell {TOO_LONG}"
                continue
            if len(cells) != width and any(outside.lstrip()[:1] == '"' for _, outside in found):
                yield number, 'a quote (") is not closed, or one inside a cell is not doubled'
                continue
        elif len(taken) > 1 and len(taken) * width > 4 and _are_rows(taken, separator, width):
            console.warn(
                f"{name}, line {number}: quotes join {len(taken):,} lines that look like rows into "
                'one row. If they are part of a text, write each as "" inside a quoted cell.'
            )
        if len(cells) > 1 or not _FENCE.fullmatch(taken[0]):
            yield number, cells


def _parsed(
    lines: Lines, separator: str, width: int
) -> Iterator[tuple[int, list[str] | None, list[str]]]:
    """Each record's line, its cells (None if its quotes make no sense) and the lines it took."""
    lines = iter(lines)
    returned: list[tuple[int, str]] = []

    def feed(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        while following := returned.pop() if returned else next(lines, None):
            taken.append(following[1])
            yield following[1]

    while first := returned.pop() if returned else next(lines, None):
        number, line = first
        if '"' not in line:
            yield number, line.rstrip("\r\n").split(separator), [line]
            continue
        # Spark and MySQL write \" where everything else writes "".
        for escape in (None, "\\") if '\\"' in line else (None,):
            taken = [line]
            reader = csv.reader(
                feed(taken),
                delimiter=separator,
                escapechar=escape,
                skipinitialspace=True,
                strict=True,
            )
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            # Two stray quotes have joined whole rows into one that does not fit the table.
            if cells and taken[1:] and len(cells) != width and _are_rows(taken, separator, width):
                cells = None
            if cells is not None:
                break
            returned.extend(reversed(list(enumerate(taken[1:], number + 1))))
        yield number, cells, taken


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    return all(line.count(separator) + 1 == width for line in lines)
