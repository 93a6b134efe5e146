"""CSV, TSV and their kin."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from kmatch.data.column_names import count_known
from kmatch.data.grid import Grid, Row
from kmatch.data.source import MAX_CELL, TOO_LONG, Source

Lines = Iterable[tuple[int, str]]

# Commas come last because prose is full of them.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 500, 1_000_000
_ENOUGH_QUOTES = 1000
_QUOTED = r' *"((?:[^"]|"")*+)" *'
_FENCE = re.compile(r"```\w*\s*")
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\\ \n])"?\n', re.IGNORECASE)


def open_delimited(source: Source) -> Grid:
    """Works out a text file's separator and quoting."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    sample, size = [], 0
    for number, line in itertools.islice(source.lines(), _SAMPLE_LINES):
        sample.append((number, line))
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    declared = _SEPARATOR_LINE.fullmatch(sample[0][1]) if sample else None
    separators = declared[1] if declared else _SEPARATORS
    fits = {separator: _fit(sample, separator) for separator in separators}
    separator = max(fits, key=lambda separator: fits[separator][0])
    width = fits[separator][1]
    quoted = separator != "\t" or _tabs_are_quoted(source.lines(), width)

    def rows() -> Iterator[Row]:
        lines = itertools.islice(source.lines(), bool(declared), None)
        return _records(lines, separator, quoted, width)

    name = "TSV" if separator == "\t" else "CSV"
    return Grid(name, rows, details={"separator": separator, "quoted": quoted})


def open_unquoted(source: Source) -> Grid:
    """A TSV file that is known to have no quoting."""
    return Grid("TSV", lambda: _records(source.lines(), "\t", quoted=False, width=0))


def _fit(sample: Lines, separator: str) -> tuple[tuple[bool, float], int]:
    """How well a separator fits (it shows a header; its share of even rows), and their width."""
    best = (False, 0.0), 1
    for quoted in (True, False) if separator == "\t" else (True,):
        rows = [cells for _, cells in _records(sample, separator, quoted, 0) if any(cells)]
        tables = [cells for cells in rows if isinstance(cells, list) and len(cells) > 1]
        if tables:
            # Of two widths that are equally common, the narrower is likelier a title's.
            count, width = max((n, width) for width, n in Counter(map(len, tables)).items())
            named = any(count_known(cells) > 1 for cells in tables[:10])
            best = max(best, ((named, count / len(rows)), width))
    return best


def _tabs_are_quoted(lines: Lines, width: int) -> bool:
    """Whether a writer quoted this TSV's cells, or its quotes are part of the text."""
    cell = re.compile(rf"{_QUOTED}(?=\t|$)|([^\t]+)")
    needed = needless = bare = rows = 0
    for _, cells, taken in _parsed(lines, "\t", width):
        rows += 1
        if '"' not in taken[0]:
            continue
        if cells is None:
            bare += 1
            continue
        for inside, outside in cell.findall("".join(taken)):
            bare += '"' in outside
            needed += any(mark in inside for mark in '"\t\n')
            needless += bool(inside)
        if needed + bare > _ENOUGH_QUOTES:
            break
    # Some writers quote every text, and Excel quotes any that holds a comma.
    return needed > bare or (not bare and needless > min(1, rows / 2)) or needless > rows + bare


def _records(lines: Lines, separator: str, quoted: bool, width: int) -> Iterator[Row]:
    if not quoted:
        for number, line in lines:
            if not _is_fence(line):
                yield number, line.rstrip("\n").split(separator)
        return
    mark = re.escape(separator)
    cell = re.compile(rf"{mark}(?:{_QUOTED}(?={mark}|$)|([^{mark}]*))")
    for number, cells, taken in _parsed(lines, separator, width):
        if cells is None:
            # Someone typed these quotes: only those round a whole cell are quoting.
            found = cell.findall(separator + taken[0].rstrip("\n"))
            cells = [inside.replace('""', '"') or outside for inside, outside in found]
            if sum(map(len, taken)) >= MAX_CELL:
                yield number, f"a quote is not closed, or its cell {TOO_LONG}"
                continue
            if len(cells) != width and any(outside.lstrip()[:1] == '"' for _, outside in found):
                yield number, 'a quote (") is not closed, or one inside a cell is not doubled'
                continue
        if len(cells) > 1 or not _is_fence(taken[0]):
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
        taken = [line]
        if '"' not in line:
            yield number, line.rstrip("\n").split(separator), taken
            continue
        # Spark and MySQL write \" where everything else writes "".
        for escape in (None, "\\") if '\\"' in line else (None,):
            taken = [line]
            cells = _strictly(feed(taken), separator, escape)
            # Lines that are whole rows by themselves were joined by two stray quotes.
            if len(taken) > 1 and all(each.count(separator) + 1 == width for each in taken):
                cells = None
            if cells is not None:
                break
            returned.extend(reversed(list(enumerate(taken[1:], number + 1))))
        yield number, cells, taken


def _strictly(lines: Iterator[str], separator: str, escape: str | None) -> list[str] | None:
    try:
        return next(
            csv.reader(
                lines, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True
            )
        )
    except csv.Error:
        return None


def _is_fence(line: str) -> bool:
    """Whether a line is what a chat or README wraps a table in."""
    return line.startswith("```") and _FENCE.fullmatch(line) is not None
