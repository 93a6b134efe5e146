"""Reads pairs from a file or DataFrame, and says how."""

import array
import dataclasses
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data.column_names import count_known
from kmatch.data.columns import ColumnChoice, Columns, choose_columns, parse_columns
from kmatch.data.formats.delimited import open_unquoted
from kmatch.data.formats.input_file import InputFile
from kmatch.data.labels import is_missing, is_number, spellings
from kmatch.data.pairs import Pairs
from kmatch.data.records import record_text
from kmatch.data.table import Table, open_tables
from kmatch.errors import InputError

_SEPARATORS = {";": "semicolons", "|": "bars"}
_TOTALS = ("total", "totals", "sum", "grand total", "summe", "gesamt")


@dataclasses.dataclass(frozen=True)
class Reading:
    """How a file was read. `dataclasses.asdict` makes it JSON.

    Attributes:
        columns: The column that fills each of `text1`, `text2`, `label` and `group`, if any does.
            A record's columns are joined by `+`.
        fields: The columns of `text1` and of `text2`, in the order that they are joined.
        left_out: For each reason, `{"rows": how many, "first_line": where}`.
    """

    source: str
    format: str
    gzipped: bool
    encoding: str | None
    header: bool
    columns: dict[str, str]
    unused_columns: list[str]
    left_out: dict[str, dict[str, int]]
    separator: str | None = None
    quoted: bool | None = None
    sheet: str | None = None
    fields: dict[str, list[str]] = dataclasses.field(default_factory=dict)


def read(path: Any, *, columns: ColumnChoice = None, skip_bad_rows: bool = False) -> Pairs:
    """Reads one file of pairs, and prints which columns it chose and what it left out.

    With no label column every row is taken for a match, and `Pairs.negatives` is `"random"`.

    Args:
        path: A CSV, TSV, JSON, JSON Lines, Excel or Parquet file, gzipped or not, or a pandas
            DataFrame.
        columns: `"TEXT1,TEXT2[,LABEL[,GROUP]]"` or a sequence, by name or number from 1, to
            override the guess. `+` joins the fields of a record:
            `"name_a+brand_a,name_b+brand_b,label"`.
        skip_bad_rows: Leaves out rows with an empty text or the wrong number of cells, where the
            default is to stop.
    """
    return read_with_details(path, columns=columns, skip_bad_rows=skip_bad_rows)[0]


def read_with_details(
    path: Any, *, columns: ColumnChoice = None, skip_bad_rows: bool = False
) -> tuple[Pairs, Reading]:
    """As `read`, and also how the file was read."""
    pairs, _, reading = read_with_unlabelled(path, columns, skip_bad_rows)
    return pairs, reading


def read_with_unlabelled(
    path: Any, columns: ColumnChoice, skip_bad_rows: bool
) -> tuple[Pairs, Pairs | None, Reading]:
    """As `read_with_details`, with any rows that were left out for having no label in between."""
    try:
        table, chosen = _open(path, columns, texts_only=False)
        pairs, unlabelled = _collect(table, chosen, skip_bad_rows)
    except MemoryError:
        name = path if isinstance(path, str | os.PathLike) else "The DataFrame"
        raise InputError(f"{name}: does not fit in memory. Use a part of it.") from None
    reading = _reading(table, chosen)
    no_label = " With no label column, every row is taken for a match." if pairs.negatives else ""
    console.note(
        f"{table.name}: {len(pairs):,} pair{'s' * (len(pairs) > 1)}, {_summary(reading)}"
        f"{_unused(reading)}{no_label}"
    )
    _note_left_out(table)
    _note_odd_labels(pairs)
    return pairs, unlabelled, reading


def read_unquoted(path: os.PathLike[str]) -> Pairs:
    """Reads a named set's TSV file, in which a quote is always part of the text."""
    source = InputFile(path)
    table = Table(open_unquoted(source), source)
    pairs, _ = _collect(table, choose_columns(table, ()), skip_bad_rows=False)
    _note_left_out(table)
    return pairs


class PairStream:
    """A file's rows one at a time, for scoring. Labels are not needed and texts may be empty.

    Iterating yields `(text1, text2, cells)`, where `cells` is the whole row under `names`.
    """

    def __init__(self, path: Any, *, columns: ColumnChoice = None) -> None:
        self._table, self._chosen = _open(path, columns, texts_only=True)
        self.names = self._table.names
        reading = _reading(self._table, self._chosen)
        console.note(f"{self._table.name}: {_summary(reading)}{_unused(reading)}")

    def __iter__(self) -> Iterator[tuple[str, str, list[str]]]:
        text1, text2, *_ = self._chosen
        for line, cells in self._table.rows(max(text1 + text2) + 1):
            if isinstance(cells, str):
                raise InputError(f"{self._table.where(line)}: {cells}.")
            yield _text(cells, text1), _text(cells, text2), cells
        _note_left_out(self._table)


def read_lines(path: str | os.PathLike[str]) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank, in any usual encoding."""
    source = InputFile(path)
    lines = source.lines()
    yield from ((number, text) for number, line in lines if (text := line.strip()))


def _open(path: Any, columns: ColumnChoice, texts_only: bool) -> tuple[Table, Columns]:
    wanted = parse_columns(columns)
    tables = open_tables(path, wanted)
    filled = [table for table in tables if table.sample]
    if not filled:
        what = "has no rows" if any(table.names for table in tables) else "is empty"
        raise InputError(f"{tables[0].name if tables else path}: {what}.")
    # Of a workbook's sheets, one with familiar column names goes before one of notes.
    filled.sort(key=lambda table: (count_known(table.names) < 2, len(table.sample) < 5))
    errors = []
    for table in filled:
        try:
            chosen = choose_columns(table, wanted, texts_only)
        except InputError as error:
            errors.append(error)
            continue
        if others := [other.grid.details["sheet"] for other in filled if other is not table]:
            console.note(f"{table.name}: one sheet is read, and not {', '.join(others)}.")
        return table, chosen
    raise errors[0]


def _text(cells: list[str], places: tuple[int, ...]) -> str:
    if len(places) == 1:  # The same result, and far faster on millions of plain pairs.
        return cells[places[0]].strip()
    return record_text([cells[place] for place in places])


def _collect(table: Table, chosen: Columns, skip_bad_rows: bool) -> tuple[Pairs, Pairs | None]:
    texts1: list[str] = []
    texts2: list[str] = []
    labels: list[str] = []
    groups: list[str] = []
    lines = array.array("q")
    # Equal labels, groups and neighbouring texts share one object.
    shared: dict[str, str] = {}
    text1 = ""
    first, second, label, group = chosen
    has_records = len(first + second) > 2
    for line, cells in table.rows(max(chosen.places()) + 1):
        if not isinstance(cells, str):
            # Sums of prices fill both sides, so such a row would pass for a pair.
            if has_records and _starts_with_total(cells) and _has_one_word(cells):
                table.leave_out(line, "totals")
                continue
            text1 = text1 if text1 == (text := _text(cells, first)) else text
            text2 = _text(cells, second)
            if text1 and text2 and (group is None or cells[group].strip()):
                texts1.append(text1)
                texts2.append(text2)
                lines.append(line)
                for place, names in ((label, labels), (group, groups)):
                    if place is not None:
                        name = cells[place].strip()
                        names.append(shared.setdefault(name, name))
                continue
            if _starts_with_total(cells):
                table.leave_out(line, "totals")
                continue
            empty = (group or 0,) if text1 and text2 else second if text1 else first
            listed = ", ".join(f'"{table.names[place]}"' for place in empty)
            cells = f"columns {listed} are all empty" if empty[1:] else f"column {listed} is empty"
        if not skip_bad_rows:
            raise InputError(
                f"{table.where(line)}: {cells}. Mend the row, or leave out all such rows with "
                "--skip-bad-rows."
            )
        table.leave_out(line, cells)

    pairs = Pairs(
        texts1,
        texts2,
        groups=None if group is None else groups,
        negatives="random" if label is None else None,
        source=table.name if table.source else None,
        lines=np.frombuffer(lines, np.int64),
    )
    if not pairs:
        raise InputError(f"{table.name}: no row can be used ({'; '.join(table.left_out)}).")
    return (pairs, None) if label is None else _labelled(pairs, labels, table, table.names[label])


def _starts_with_total(cells: list[str]) -> bool:
    return next(filter(None, map(str.strip, cells))).casefold().rstrip(":") in _TOTALS


def _has_one_word(cells: list[str]) -> bool:
    return sum(any(map(str.isalpha, cell)) for cell in cells) == 1


def _labelled(
    pairs: Pairs, cells: list[str], table: Table, column: str
) -> tuple[Pairs, Pairs | None]:
    """Gives each class one spelling, and sets apart the rows that have no label."""
    names = spellings(cells)
    signs = set(names) - {""} == {"+", "-"}
    names = {cell: name for cell, name in names.items() if not is_missing(cell) or (signs and cell)}
    if not names:
        raise InputError(
            f'{table.name}: column "{column}" holds no labels. If every row is a match, name just '
            "the texts: --columns TEXT1,TEXT2."
        )
    labels = list(map(names.get, cells))
    pairs = pairs.replace(labels=labels)
    if None not in labels:
        return pairs, None
    assert pairs.lines is not None
    for row, label in enumerate(labels):
        if label is None:
            table.leave_out(int(pairs.lines[row]), "no label")
    labelled = np.array([label is not None for label in labels])
    return pairs.take(labelled), pairs.take(~labelled)


def _reading(table: Table, chosen: Columns) -> Reading:
    names = {
        role: [table.names[place] for place in places] for role, places in chosen.by_role().items()
    }
    used = set(chosen.places())
    return Reading(
        source=table.name,
        format=table.grid.format,
        gzipped=bool(table.source and table.source.gzipped),
        encoding=table.source.encoding if table.source else None,
        header=table.has_header,
        columns={role: "+".join(columns) for role, columns in names.items()},
        fields={side: names[side] for side in ("text1", "text2")},
        unused_columns=[name for place, name in enumerate(table.names) if place not in used],
        left_out=table.left_out,
        **table.grid.details,
    )


def _summary(reading: Reading) -> str:
    form = reading.format
    if reading.separator in _SEPARATORS:
        form += f" with {_SEPARATORS[reading.separator]}"
    if reading.quoted and reading.separator == "\t":
        form += " with quoted cells"
    if reading.sheet:
        form += f' sheet "{reading.sheet}"'
    roles = ", ".join(
        role if role == name else f"{role} = {_quoted(reading.fields.get(role, [name]))}"
        for role, name in reading.columns.items()
    )
    return f"{form}{'' if reading.header else ', no header'}. Columns: {roles}."


def _quoted(names: list[str]) -> str:
    return " + ".join(f'"{name[:40]}"' for name in names)


def _unused(reading: Reading) -> str:
    names = [name[:40] for name in reading.unused_columns]
    more = f" and {len(names) - 20:,} more" if names[20:] else ""
    return f" Not used: {', '.join(names[:20])}{more}." if names else ""


def _note_left_out(table: Table) -> None:
    for reason, found in table.left_out.items():
        rows = "1 row, at" if found["rows"] == 1 else f"{found['rows']:,} rows, the first at"
        console.note(f"{table.name}: left out {rows} {table.unit} {found['first_line']}: {reason}.")


def _note_odd_labels(pairs: Pairs) -> None:
    """Points at a label that is more likely a slip than a class."""
    counts = Counter(pairs.labels or ())
    numeric = sum(count for name, count in counts.items() if name and is_number(name))
    odd = [
        name
        for name, count in counts.items()
        if name
        and (count == 1 or count < len(pairs) / 2000)
        and (len(pairs) >= 15 * len(counts) or (numeric > len(pairs) / 2 and not is_number(name)))
    ]
    for name in odd[:3] if len(counts) <= 20 and pairs.labels else ():
        console.warn(
            f'{pairs.where((pairs.labels or ()).index(name))}: label "{name[:80]}" is on only '
            f"{counts[name]} of {len(pairs):,} rows. It counts as a class: is it a slip?"
        )
