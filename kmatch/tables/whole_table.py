"""Reads all the rows of a table: a file, a DataFrame, or a list of texts or dicts."""

import dataclasses
import itertools
import os
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables import role_names
from kmatch.tables.cell_text import cell_text
from kmatch.tables.cells import Cells
from kmatch.tables.formats import is_plain_text, open_grids
from kmatch.tables.formats.dataframe import is_frame, is_pandas, open_frame
from kmatch.tables.formats.grid import Grid, typed_grid
from kmatch.tables.formats.input_file import InputFile
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.single_texts import holds_lines, open_texts_tables
from kmatch.tables.table import Table, open_tables
from kmatch.tables.totals import ends_in_totals

MAX_ROWS = 10_000_000

_TOP_ROWS, _TITLE_ROWS = 30, 5


@dataclasses.dataclass(frozen=True)
class WholeTable:
    """A table in memory, with each row's line for messages.

    `numbers` count the rows from 1. In a file of one text a line, they are the lines.
    """

    table: Table
    rows: Cells
    lines: Sequence[int]
    numbers: Sequence[int]

    def column(self, place: int) -> list[str]:
        """A column's cells, stripped."""
        return self.rows.column(place)

    def counts_rows(self, place: int) -> bool:
        """Whether a column is consecutive whole numbers, in any order."""
        cells = self.column(place)
        if not all(cell.isdecimal() and len(cell) < 30 for cell in cells):
            return False
        numbers = set(map(int, cells))
        return max(numbers) - min(numbers) + 1 == len(numbers) == len(cells)

    @property
    def separator(self) -> str | None:
        """What stands between the cells, in a text file of several columns."""
        return self.table.grid.details.get("separator") if self.table.names[1:] else None

    def values(self) -> Iterator[list[Any]]:
        """The rows with their own types, read again since few jobs need them."""
        assert self.table.grid.values is not None
        width, unread = len(self.table.names), self.table.grid.values()
        for line, cells in zip(self.lines, self.rows, strict=True):
            padded = ([*row, *[None] * width][:width] for at, row in unread if at == line)
            same = (row for row in padded if list(map(cell_text, row)) == cells)
            if (row := next(same, None)) is None:
                raise InputError(f"{self.table.where(line)}: has changed since it was read.")
            yield row

    def where(self, position: int) -> str:
        """Names a row for a message."""
        return self.table.where(self.lines[position])


def read_whole_table(
    source: Any,
    options: ReadOptions,
    wanted: Sequence[str] = (),
    may_be_one_column: bool = True,
    side: str = "",
) -> WholeTable:
    """Reads every row. A file's blank rows are left out; those of a list or DataFrame stay.

    `wanted` holds the columns that the user named, which help to find the header.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source, f"The {side}".strip())
    file = InputFile(source, options.encoding, options.separator)
    if may_be_one_column and not wanted and holds_lines(file, options):
        return _from_lines(file)
    opener = open_texts_tables if may_be_one_column else open_tables
    table, *others = opener(file, options, wanted or _familiar_header(file))
    table.check_other_sheets(others)
    lines, numbers = array("q"), array("q")

    def sound_rows() -> Iterator[list[str]]:
        # Under a header, a row that stops early has only left out its last, empty cells.
        for number, (line, cells) in enumerate(table.rows(min(2, len(table.names))), 1):
            _check_size(table.name, number)
            if not isinstance(cells, str):
                lines.append(line)
                numbers.append(number)
                yield cells
            elif options.skip_bad_rows:
                table.leave_out(line, cells)
            else:
                raise InputError(
                    f"{table.where(line)}: {cells}. Mend the row, or leave out all such rows with "
                    "--skip-bad-rows."
                )

    rows = Cells(sound_rows())
    if ends_in_totals(rows):
        table.leave_out(lines.pop(), "totals")
        numbers.pop()
        rows = Cells(itertools.islice(rows, len(lines)))
    table.note_left_out()
    if not rows:
        raise InputError(f"{table.name}: has no rows.")
    return WholeTable(table, rows, lines, numbers)


def _from_lines(file: InputFile) -> WholeTable:
    rows, lines = [], []
    for line, text in file.lines():
        if text.strip():
            rows.append([text.strip()])
            lines.append(line)
            _check_size(file.name, len(rows))
    if not rows:
        raise InputError(f"{file.name}: is empty. Put one text on each line.")
    if blank := lines[-1] - len(lines):
        console.note(f"{file.name}: left out {blank:,} blank line{'s' * (blank > 1)}.")
    grid = Grid("Text", lambda: zip(lines, rows, strict=True), ["text"])
    return WholeTable(Table(grid, file), Cells(rows), lines, lines)


def _from_memory(source: Any, called: str) -> WholeTable:
    if is_frame(source):
        index = source.index.name if is_pandas(source) else None
        is_indexed = index is not None and index not in source.columns
        name = f"{called} DataFrame"
        grid = open_frame(source.reset_index() if is_indexed else source)
    elif isinstance(source, Iterable) and not isinstance(source, Mapping | bytes):
        name, grid = f"{called} list", _open_list(list(source))
    else:
        raise InputError(
            "A table is a path, a DataFrame, or a list of texts or of dicts, not a "
            f"{type(source).__name__}."
        )
    rows = Cells(cells for _, cells in itertools.islice(grid.rows(), MAX_ROWS + 1))
    _check_size(name, len(rows))
    if not rows:
        raise InputError(f"{name}: has no rows.")
    table = Table(grid, None)
    table.name = name
    numbers = range(1, len(rows) + 1)
    return WholeTable(table, rows, numbers, numbers)


def _open_list(items: list[Any]) -> Grid:
    if all(isinstance(item, Mapping) for item in items):
        keys = list(dict.fromkeys(key for item in items for key in item))
        names = list(map(str, keys))
        return typed_grid("list", lambda: (list(map(item.get, keys)) for item in items), names)
    if all(isinstance(item, tuple | list) or getattr(item, "ndim", 0) == 1 for item in items):
        if len(widths := set(map(len, items))) > 1:
            raise InputError("The list: its rows are not all of one length.")
        if widths == {0}:
            raise InputError("The list: its rows have no cells.")
        # As pandas numbers columns that have no names.
        names = list(map(str, range(width))) if (width := widths.pop()) > 1 else ["text"]
        return typed_grid("list", lambda: items, names)
    for number, item in enumerate(items, 1):
        if isinstance(item, Mapping | tuple | list):
            raise InputError(f"The list, row {number}: {item!r:.80} is not a text, as others are.")
    return typed_grid("list", lambda: ([item] for item in items), ["text"])


def _familiar_header(file: InputFile) -> list[str]:
    """The names in a row near the top that only a header would hold."""
    if not is_plain_text(file):
        return []
    top = itertools.islice(open_grids(file)[0].rows(), _TOP_ROWS)
    rows = [[*filter(None, map(str.strip, cells))] for _, cells in top if isinstance(cells, list)]
    rows = [row for row in rows if not (row and row[0].startswith("#") and not row[1:])]
    if max(map(len, rows), default=0) > 1:
        starts = [place for place, row in enumerate(rows) if row[1:]][:1]
    else:  # With one column, only a blank line tells a title from a text.
        starts = [0, *(place + 1 for place, row in enumerate(rows[:_TITLE_ROWS]) if not row)]
    for start in starts:
        first, *others = [row for row in rows[start:] if row] or [[]]
        is_data = any(set(first) & set(row) for row in others if row != first)
        if role_names.is_header(first) and not is_data:
            return [] if others and role_names.is_header(others[0]) else first
    return []


def _check_size(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name}: has more than {MAX_ROWS:,} rows, which is the limit. Split it.")
