"""Opens a file of any format as a table: named columns over rows of text."""

import functools
import os
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_known_label, is_missing, is_number
from kmatch.tables.column_names import SAVED_INDEX, count_known, name_key
from kmatch.tables.formats import open_grids
from kmatch.tables.formats.dataframe import is_frame, open_frame
from kmatch.tables.formats.grid import Grid, Row
from kmatch.tables.formats.input_file import MAX_CELL, TOO_LONG, InputFile
from kmatch.tables.header import find_start, is_counting
from kmatch.tables.read_options import COLUMNS_FLAG, ReadOptions

_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 500, 2_000_000
_MOST_COLUMNS = 16_384
# Ids, dates and links.
_CODE = re.compile(r"[^\W\d_]{0,8}[\W_]?\d[\w:/.#+-]*(?: [\d:.+-]+)?|[\da-f-]{16,}|\w+://\S+", re.A)
_UNIT = re.compile(r"\(.{1,20}\)|\[.{1,20}\]|[-–—:]+")


class Table:
    """A grid with its header found and its title rows set aside.

    Attributes:
        names: The columns' names; `column1` and so on where the file gives none.
        has_header: Whether the file names its columns.
        keys: The names that the file gives, without letter case or punctuation.
        sample: The first rows, stripped and all of one width.
        columns: The cells of each column of `sample` that are not empty.
        left_out: The lines that the latest pass did not yield, by reason.
    """

    def __init__(
        self,
        grid: Grid,
        source: InputFile | None,
        is_headed: bool | None = None,
        wanted: Sequence[str] = (),
    ) -> None:
        self.grid, self.source = grid, source
        self.name = source.name if source else "The DataFrame"
        self.unit = place_name(source.name if source and not source.parts else None)
        self.left_out: dict[str, dict[str, int]] = {}
        numbers, rows = self._first_rows()
        header, start, self._header_line = grid.names, 0, 0
        if header is None and rows:
            start, is_header = find_start(rows, numbers, self.where, is_headed, wanted)
            if is_header:
                header, self._header_line = rows[start], numbers[start]
                start += 2 if rows[start + 1 :] and _is_units(rows[start + 1]) else 1
        self._header, self._last_preamble_line = header, numbers[start - 1] if start else 0
        header, rows = [] if header is None or is_counting(header) else header, rows[start:]
        self.has_header = bool(header)

        if not grid.ragged:
            header = ["", *header] if header and _has_row_names(header, rows) else header
            usual = len(header) or max(statistics.multimode(map(len, rows)), default=0)
            rows = [row for row in rows if not any(row[usual:])]
        # A separator at the end of each line makes a column with no name and no values.
        ends = (place + 1 for row in [header, *rows] for place, cell in enumerate(row) if cell)
        width = max(ends, default=0)
        self.names = [name or f"column{n}" for n, name in enumerate(_fitted(header, width), 1)]
        self.sample = [_fitted(row, width) for row in rows if row != header]
        self.keys = [name_key(name) if self.has_header else "" for name in self.names]
        self.columns = [[row[place] for row in self.sample if row[place]] for place in range(width)]

    @functools.cached_property
    def prose(self) -> list[int]:
        """The columns that hold words, and not numbers, codes or familiar labels."""
        return [place for place, values in enumerate(self.columns) if _is_prose(values)]

    def is_saved_index(self, place: int) -> bool:
        """Whether a column is the row numbers that pandas, Dask or R saved with the table."""
        is_numbers = all(map(is_number, self.columns[place]))
        return self.has_header and is_numbers and self.keys[place] in SAVED_INDEX

    def is_varied(self, place: int) -> bool:
        """Whether a column is more than a few short names, repeated."""
        values = self.columns[place]
        return len(set(values)) > len(values) / 2 or max(map(len, values)) >= 30

    def is_wordy(self, place: int) -> bool:
        """Whether a column's cells have two words or more."""
        # Where words are not spaced, two characters make about one.
        texts = self.columns[place]
        words = (
            len(text.split()) if text.isascii() or " " in text else len(text) // 2 for text in texts
        )
        return place in self.prose and statistics.fmean(words) >= 2

    def find(self, name: str) -> int:
        """The column that the user named, or numbered from 1."""
        for same in (str.strip, name_key):
            places = [place for place, other in enumerate(self.names) if same(other) == same(name)]
            if len(places) == 1:
                return places[0]
            if places:
                raise InputError(f'{self.name}: several columns are named "{name}". Give a number.')
        if name.isdecimal() and 1 <= int(name[:9]) <= len(self.names):
            return int(name) - 1
        raise InputError(
            f'{self.name}: has no column "{name}". Give a name or a number from 1; '
            f"the columns are {self.listed(range(len(self.names)))}."
        )

    def find_fields(self, side: str) -> tuple[int, ...]:
        """The columns of `name+brand`. A column's own name, such as `C++ skills`, is not split."""
        parts = side.split("+")
        with_plus = {_key_with_plus(name) for name in self.names if "+" in name}
        places = []
        while parts:
            runs = range(len(parts), 1, -1)
            size = next((n for n in runs if _key_with_plus("+".join(parts[:n])) in with_plus), 1)
            name, parts = "+".join(parts[:size]).strip(), parts[size:]
            if not name:
                raise InputError(
                    f'{self.name}: has no column "{side}". To join fields, put a name on each side '
                    "of every +, as in name+brand."
                )
            places.append(self.find(name))
        return tuple(places)

    def by_name(
        self, among: Sequence[int], tiers: Iterable[frozenset[str]], role: str
    ) -> int | None:
        """The column that has a name of the earliest tier."""
        for names in tiers:
            if len(places := [place for place in among if self.keys[place] in names]) > 1:
                raise self.unclear(places, role)
            if places:
                return places[0]
        return None

    def unclear(self, places: list[int], role: str) -> InputError:
        """Asks which of several columns has a role."""
        joining = ", joining the fields of one side with +" if role == "the texts" else ""
        return InputError(
            f"{self.name}: any of {self.listed(places)} could be {role}. "
            f"Choose with {COLUMNS_FLAG}{joining}."
        )

    def listed(self, places: Iterable[int]) -> str:
        """Names columns for a message."""
        names = [f'"{self.names[place][:40]}"' for place in places]
        return ", ".join(names[:20]) + (", ..." if names[20:] else "")

    def where(self, line: int) -> str:
        """Names a line for a message."""
        return f"{self.name}, {self.unit} {line}"

    def check_computed(self, places: Iterable[int]) -> None:
        """Refuses to use a column in which a pass has met a formula with no stored value."""
        for place in places:
            if place in self.grid.uncomputed:
                raise InputError(self.uncomputed_message(place))

    def uncomputed_message(self, place: int) -> str:
        """Names a column's first formula that has no stored value."""
        return (
            f"{self.name}: cell {self.grid.uncomputed[place]}, in {self.listed([place])}, is a "
            "formula with no stored value. Open the workbook in a spreadsheet program and save it."
        )

    def check_other_sheets(self, sheets: Iterable["Table"]) -> None:
        """Notes the sheets that are not read, and refuses one that has more of the same rows."""
        others = {other.grid.details["sheet"]: other for other in sheets if other is not self}
        for title, other in others.items():
            if self.has_header and set(other.keys) == set(self.keys):
                raise InputError(
                    f'{self.name}: the sheets "{self.grid.details["sheet"]}" and "{title}" have '
                    "the same columns. Put the rows on one sheet, or hide those not to be read."
                )
        if others:
            console.caution(f"{self.name}: one sheet is read, and not {', '.join(others)}.")

    def leave_out(self, line: int, reason: str) -> None:
        """Records a row that is not read."""
        self.left_out.setdefault(reason, {"rows": 0, "first_line": line})["rows"] += 1

    def note_left_out(self, missing: Sequence[str] = ()) -> None:
        """Counts the rows that were not read. `missing` are the cells that stood for no label."""
        for reason, found in self.left_out.items():
            rows = "1 row, at" if found["rows"] == 1 else f"{found['rows']:,} rows, the first at"
            if reason == "no label" and missing:
                cells = " or ".join(f'"{cell[:40]}"' for cell in missing[:3])
                reason += f". To keep {cells} as a class, use --keep-labels"
            console.caution(
                f"{self.name}: left out {rows} {self.unit} {found['first_line']}: {reason}.",
                applies=reason != "blank",
            )

    def rows(self, needed: int) -> Iterator[Row]:
        """The data rows, all of one width. One that lacks its first `needed` cells is bad."""
        self.left_out = {}
        width, header = len(self.names), self._header
        for line, cells in self.grid.rows():
            if line <= self._last_preamble_line:
                if line != self._header_line and "".join(cells).strip():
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
                hint = " (is a separator inside a text not quoted, or is --separator needed?)"
                problem = f"the table has {width} columns but this row has {len(cells)}"
                yield line, problem + hint if len(cells) > width else problem
            else:
                yield line, _fitted(cells, width)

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


def place_name(source: str | None) -> str:
    """What a file's positions are called: formats that have no line to a record have rows."""
    name = (source or "").lower().removesuffix(".gz")
    return "row" if not name or name.endswith((".xlsx", ".xlsm", ".parquet", ".json")) else "line"


def open_tables(path: Any, options: ReadOptions, wanted: Sequence[str]) -> list[Table]:
    """The table in a file or DataFrame, or those of a workbook's sheets, the likeliest first.

    `wanted` holds the columns that the user named, which help to find the header.
    """
    if isinstance(path, str | os.PathLike):
        path = InputFile(path, options.encoding, options.separator)
    if isinstance(path, InputFile):
        tables = [Table(grid, path, options.header, wanted) for grid in open_grids(path)]
    elif is_frame(path):
        tables = [Table(open_frame(path), None)]
    else:
        raise InputError(
            f"Pairs are read from a path or a DataFrame, not a {type(path).__name__}. "
            "For lists, use kmatch.data.Pairs(texts1, texts2, labels)."
        )
    if not (filled := [table for table in tables if table.sample]):
        what = "has no rows" if any(table.names for table in tables) else "is empty"
        raise InputError(f"{tables[0].name if tables else path.name}: {what}.")
    # A sheet with familiar column names goes before one of notes.
    return sorted(filled, key=lambda table: (count_known(table.names) < 2, len(table.sample) < 5))


def _key_with_plus(name: str) -> str:
    return "+".join(map(name_key, name.split("+")))


def _is_prose(values: list[str]) -> bool:
    values = [value for value in values if not is_missing(value[:60])] or values
    other = sum(
        len(value) < 300 and (is_number(value) or _CODE.fullmatch(value) is not None)
        for value in values
    )
    return other < 0.8 * len(values) and not all(is_known_label(value[:60]) for value in values)


def _is_units(row: list[str]) -> bool:
    """Whether a row below the header only annotates it, as in `(text)` or `[0/1]`."""
    return all(_UNIT.fullmatch(cell) for cell in row if cell)


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with a number that the header has no name for, as R writes."""
    return bool(rows) and all(
        len(row) == len(header) + 1 and row[0].isdigit() and row[-1] for row in rows
    )


def _fitted(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]


def _stripped(cells: list[str]) -> list[str]:
    return [cell.strip(" \t\n\xa0\u3000\ufeff") for cell in cells]
