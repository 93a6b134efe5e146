"""Opens a file of any format as a table: named columns over rows of text."""

import itertools
import os
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from kmatch.data.column_names import count_known, name_key
from kmatch.data.formats import open_grids
from kmatch.data.formats.dataframe import open_frame
from kmatch.data.formats.grid import Grid, Row
from kmatch.data.formats.input_file import MAX_CELL, TOO_LONG, InputFile
from kmatch.data.labels import is_known_label, is_number, label_key
from kmatch.data.pairs import place_name
from kmatch.errors import InputError

_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 500, 2_000_000
_MOST_TITLE_ROWS = 30
_MOST_COLUMNS = 16_384
_UNIT = re.compile(r"\(.{1,20}\)|\[.{1,20}\]|[-–—:]+")


class Table:
    """A grid with its header found and its title rows set aside.

    Attributes:
        names: The columns' names; `column1` and so on where the file gives none.
        has_header: Whether the file names its columns.
        sample: The first rows, stripped and all of one width.
        left_out: The lines that the latest pass did not yield, by reason.
    """

    def __init__(self, grid: Grid, source: InputFile | None, wanted: Sequence[str] = ()) -> None:
        self.grid, self.source = grid, source
        self.name = source.name if source else "The DataFrame"
        self.unit = place_name(source.name if source else None)
        self.left_out: dict[str, dict[str, int]] = {}
        numbers, rows = self._first_rows()
        header, self._titles, start = grid.names, [], 0
        if header is None and rows:
            start, is_header = _find_start(rows, wanted)
            self._titles = numbers[:start]
            if is_header:
                header, start = rows[start], start + 1
                if start < len(rows) and _is_units(rows[start]):
                    self._titles.append(numbers[start])
                    start += 1
        self._last_preamble_line = numbers[start - 1] if start else 0
        rows = rows[start:]
        self._header = header
        header = [] if header is None or _is_counting(header) else header
        self.has_header = bool(header)

        widths = Counter(map(len, rows))
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        if grid.ragged:
            usual = max(widths, default=0)
        elif header and _has_row_names(header, rows):
            header = ["", *header]
        elif header and any(len(row) == usual and any(row[len(header) :]) for row in rows):
            usual = len(header)
        self._full_width = max(len(header), usual)
        # A separator at the end of each line makes a column with no name and no values.
        even = [row for row in [header, *rows] if len(row) <= self._full_width]
        width = max(
            (place + 1 for row in even for place, cell in enumerate(row) if cell), default=0
        )
        self.names = [
            (header[place] if place < len(header) else "") or f"column{place + 1}"
            for place in range(width)
        ]
        self.sample = [
            (row + [""] * width)[:width]
            for row in rows
            if len(row) <= self._full_width and row != header
        ]

    def where(self, line: int) -> str:
        """Names a line for a message."""
        return f"{self.name}, {self.unit} {line}"

    def leave_out(self, line: int, reason: str) -> None:
        """Records a row that is not read."""
        self.left_out.setdefault(reason, {"rows": 0, "first_line": line})["rows"] += 1

    def rows(self, needed: int) -> Iterator[Row]:
        """The data rows, all of one width. One that lacks its first `needed` cells is bad."""
        self.left_out = {}
        for line in self._titles:
            self.leave_out(line, "title or note")
        width, header = len(self.names), self._header
        for line, cells in self.grid.rows():
            if line <= self._last_preamble_line:
                if isinstance(cells, str):
                    self.leave_out(line, "title or note")
                continue
            if isinstance(cells, str):
                yield line, cells
                continue
            joined = "".join(cells)
            if len(joined) > MAX_CELL:
                raise InputError(f"{self.where(line)}: {TOO_LONG}.")
            if not joined or joined.isspace():
                self.leave_out(line, "blank")
            elif header and cells[-1].strip() == header[-1] and _stripped(cells) == header:
                self.leave_out(line, "repeated header")
            elif len(cells) == width:
                yield line, cells
            elif not self.grid.ragged and (len(cells) < needed or "".join(cells[width:]).strip()):
                hint = " (is a separator inside a text not quoted?)" if len(cells) > width else ""
                yield line, f"the table has {width} columns but this row has {len(cells)}{hint}"
            else:
                yield line, (cells + [""] * width)[:width]

    def _first_rows(self) -> tuple[list[int], list[list[str]]]:
        numbers, rows, size = [], [], 0
        problem = None
        for line, cells in self.grid.rows():
            if isinstance(cells, str):
                problem = problem or f"{self.where(line)}: {cells}."
            elif len(cells) > _MOST_COLUMNS:
                raise InputError(
                    f"{self.where(line)}: has {len(cells):,} cells: not a row of pairs."
                )
            elif any(row := _stripped(cells)):
                numbers.append(line)
                rows.append(row)
                size += sum(map(len, row))
                if max(map(len, row)) > MAX_CELL:
                    raise InputError(f"{self.where(line)}: {TOO_LONG}.")
            if len(rows) == _SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(rows) > 5):
                break
        if problem and not rows:
            raise InputError(problem)
        return numbers, rows


def open_tables(path: Any, wanted: Sequence[str] = ()) -> list[Table]:
    """The table in a file or DataFrame, or those of a workbook's sheets.

    `wanted` holds the columns that the user named, which help to find the header.
    """
    if hasattr(path, "iloc") and hasattr(path, "columns"):
        return [Table(open_frame(path), None)]
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"Pairs are read from a path or a pandas DataFrame, not a {type(path).__name__}. "
            "For lists, use kmatch.data.Pairs(texts1, texts2, labels)."
        )
    source = InputFile(path)
    return [Table(grid, source, wanted) for grid in open_grids(source)]


def _find_start(rows: list[list[str]], wanted: Sequence[str]) -> tuple[int, bool]:
    """Where the table starts, below any titles, and whether that row is a header."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = statistics.median_high(filled)
    names = [name for name in wanted if name and not name.replace("+", "").isdigit()]
    top = rows[:_MOST_TITLE_ROWS]
    for place, row in enumerate(top):
        # Below two full rows, names are more likely to be someone's data.
        if usual > 2 and sum(count >= usual for count in filled[:place]) > 1:
            break
        if names and all(_is_named_in(row, name) for name in names):
            return place, True
        if count_known(row) > 1 and filled[place] >= usual - 1 and not any(map(is_number, row)):
            return place, True
    first = next((place for place in range(len(top)) if filled[place] > 1), 0)
    full = next((place for place in range(len(top)) if filled[place] >= usual), first)
    # A header that leaves a column unnamed is not a full row.
    for place in dict.fromkeys((full, first)):
        if _is_counting(rows[place]) or _is_header(rows[place], rows[place + 1 :]):
            return place, True
    return first, False


def _is_named_in(row: list[str], name: str) -> bool:
    """Whether a row holds a column's name, or each name of `name+brand`."""
    keys = set(map(name_key, row))
    fields = [field for field in name.split("+") if not field.strip().isdigit()]
    return name_key(name) in keys or keys.issuperset(map(name_key, fields))


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row of unfamiliar names differs in kind from the rows below it."""
    cells = [cell for cell in row if cell]
    if any(
        is_number(cell) or len(cell) > 60 or cell.count(" ") > 4 or cell[-1] in ".!。"
        for cell in cells
    ):
        return False
    columns = itertools.zip_longest(*below, fillvalue="")
    shorter = []
    for cell, column in zip(row, columns, strict=False):
        if not cell or not (values := [value for value in column if value]):
            continue
        keys = {label_key(value[:60]) for value in values}
        if label_key(cell) in keys:
            return False
        if sum(map(is_number, values)) > 0.8 * len(values):
            return True
        if all(map(is_known_label, keys)):
            return not is_known_label(cell) or label_key(cell).startswith("is_")
        if len(keys) <= len(values) / 4 and max(map(len, keys)) < 30 and len(row) > 2:
            return True
        words = statistics.median(len(value.split()) for value in values)
        size = statistics.median(map(len, values))
        shorter.append(len(cell.split()) <= min(2, words - 2) or len(cell) <= size / 3)
    return count_known(cells) > 0 or (bool(shorter) and all(shorter))


def _is_units(row: list[str]) -> bool:
    """Whether a row below the header only annotates it, as in `(text)` or `[0/1]`."""
    return all(_UNIT.fullmatch(cell) for cell in row if cell)


def _is_counting(row: list[str]) -> bool:
    """Whether a header is pandas's 0, 1, 2, which names nothing."""
    cells = row[1:] if row and not row[0] else row
    return len(cells) > 1 and cells == list(map(str, range(len(cells))))


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with a number that the header has no name for, as R writes."""
    return bool(rows) and all(
        len(row) == len(header) + 1 and row[0].isdigit() and row[-1] for row in rows
    )


def _stripped(cells: list[str]) -> list[str]:
    return [cell.strip(" \t\n\xa0\u3000\ufeff") for cell in cells]
