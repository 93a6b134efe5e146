"""Reads pairs from a file or DataFrame, and says how."""

import array
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data import description
from kmatch.data.columns import choose_columns, used_columns
from kmatch.data.file_reading import Reading
from kmatch.data.labels import class_names, ordered, slips
from kmatch.data.layout import Layout, open_layout
from kmatch.data.model_columns import field_names
from kmatch.data.pairs import Pairs
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_known_label
from kmatch.tables.formats.delimited import open_unquoted
from kmatch.tables.formats.input_file import InputFile
from kmatch.tables.formats.number_formats import unformatted
from kmatch.tables.read_options import ColumnChoice, ReadOptions
from kmatch.tables.record_text import record_text
from kmatch.tables.table import Table
from kmatch.tables.totals import says_total


def read(
    path: Any,
    *,
    columns: ColumnChoice = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] = (),
) -> Pairs:
    """Reads one file of pairs, and prints which columns it chose and what it left out.

    With no label column every row is taken for a match, and `Pairs.negatives` is `"random"`.
    Triplets, lists of candidates and preferences become pairs, grouped by query.

    Args:
        path: A CSV, TSV, JSON, JSON Lines, Excel or Parquet file, gzipped or not, or a pandas
            DataFrame.
        columns: `"TEXT1,TEXT2[,LABEL[,GROUP]]"` or a sequence, by name or number from 1, to
            override the guess. `+` joins the fields of a record:
            `"name_a+brand_a,name_b+brand_b,label"`.
        skip_bad_rows: Leaves out rows with an empty text or the wrong number of cells, where the
            default is to stop.
        encoding: Such as `"cp1252"`. By default it is detected.
        separator: The character between the cells of a text file. By default it is detected.
        header: Whether the file has a row of column names. By default it is detected.
        keep_labels: Classes whose names would otherwise mean "no label", such as `["NA"]`.
    """
    options = ReadOptions(columns, skip_bad_rows, encoding, separator, header, keep_labels)
    return read_with_unlabelled(path, options)[0]


def read_with_details(path: Any, **how: Any) -> tuple[Pairs, Reading]:
    """As `read`, and also how the file was read."""
    pairs, _, reading = read_with_unlabelled(path, ReadOptions(**how))
    return pairs, reading


def read_with_unlabelled(path: Any, options: ReadOptions) -> tuple[Pairs, Pairs | None, Reading]:
    """As `read_with_details`, with any rows that were left out for having no label in between."""
    try:
        layout = open_layout(path, options)
        pairs, unlabelled, missing = _collect(layout, options)
    except MemoryError:
        name = path if isinstance(path, str | os.PathLike) else "The DataFrame"
        raise InputError(f"{name}: does not fit in memory. Use a part of it.") from None
    reading = description.describe(layout)
    no_label = " With no label column, every row is taken for a match." if pairs.negatives else ""
    console.caution(
        f"{reading.source}: {len(pairs):,} pair{'s' * (len(pairs) > 1)}, "
        f"{description.summary(reading)}{no_label}",
        applies=bool(no_label) or _guessed_no_header(layout.table, options),
    )
    layout.table.note_left_out(missing)
    description.warn_of_odd_labels(pairs)
    return pairs, unlabelled, reading


def read_unquoted(path: os.PathLike[str]) -> Pairs:
    """Reads a named set's TSV file, in which a quote is always part of the text."""
    file = InputFile(path, "utf-8")
    table = Table(open_unquoted(file), file)
    pairs, *_ = _collect(Layout(table, choose_columns(table, ())), ReadOptions())
    table.note_left_out()
    return pairs


class PairStream:
    """A file's pairs one at a time, for scoring. Labels are not needed and texts may be empty.

    Iterating yields `(text1, text2, cells)`, where `cells` is the whole row under `names`.
    `how` is as for `read`.
    """

    def __init__(self, path: Any, **how: Any) -> None:
        options = ReadOptions(**how)
        self._layout = layout = open_layout(path, options, texts_only=True)
        self.names = layout.shape.names(layout.table) if layout.shape else layout.table.names
        self.reading = description.describe(layout)
        self.fields = None if layout.shape else field_names(layout.table, layout.columns)
        console.caution(
            f"{layout.table.name}: {description.summary(self.reading)}",
            applies=_guessed_no_header(layout.table, options),
        )

    def __iter__(self) -> Iterator[tuple[str, str, list[str]]]:
        table, (text1, text2, *_) = self._layout.table, self._layout.places().values()
        for line, cells in self._layout.rows(keeps_others=True):
            if isinstance(cells, str):
                raise InputError(f"{table.where(line)}: {cells}.")
            yield _text(cells, text1), _text(cells, text2), cells
        table.check_computed(used_columns(self._layout.columns))
        table.note_left_out()


def _guessed_no_header(table: Table, options: ReadOptions) -> bool:
    return table.source is not None and not table.has_header and options.header is None


def _text(cells: list[str], places: tuple[int, ...]) -> str:
    if len(places) == 1:  # The same result, and far faster on millions of plain pairs.
        return cells[places[0]].strip()
    return record_text([cells[place] for place in places])


def _collect(layout: Layout, options: ReadOptions) -> tuple[Pairs, Pairs | None, tuple[str, ...]]:
    """The pairs, those with no label, and the cells that stood for none."""
    table, places = layout.table, layout.places()
    found: dict[str, list[str]] = {role: [] for role in places}
    first, second, group = places["text1"], places["text2"], places.get("group")
    others = [(places[role][0], found[role]) for role in ("label", "group") if role in places]
    lines = array.array("q")
    # Equal labels, groups and neighbouring texts share one object.
    shared: dict[str, str] = {}
    text1, has_records = "", len(first + second) > 2
    for line, cells in layout.rows():
        if not isinstance(cells, str):
            text1 = text1 if text1 == (text := _text(cells, first)) else text
            text2 = _text(cells, second)
            is_whole = bool(text1 and text2 and (not group or _text(cells, group)))
            # Sums of prices fill both sides of a record, so such a row would pass for a pair.
            if (has_records or not is_whole) and says_total(cells):
                table.leave_out(line, "totals")
                continue
            if is_whole:
                found["text1"].append(text1)
                found["text2"].append(text2)
                lines.append(line)
                for place, names in others:
                    names.append(shared.setdefault(name := cells[place].strip(), name))
                continue
            empty = (group or ()) if text1 and text2 else second if text1 else first
            listed = table.listed(empty)
            cells = f"columns {listed} are all empty" if empty[1:] else f"column {listed} is empty"
        if not options.skip_bad_rows:
            raise InputError(
                f"{table.where(line)}: {cells}. Mend the row, or leave out all such rows with "
                "--skip-bad-rows."
            )
        table.leave_out(line, cells)

    table.check_computed(used_columns(layout.columns))
    pairs = Pairs(
        found["text1"],
        found["text2"],
        groups=found.get("group"),
        negatives=None if "label" in found else "random",
        source=table.name if table.source else None,
        lines=np.frombuffer(lines, np.int64),
        fields=None if layout.shape else field_names(table, layout.columns),
    )
    if not pairs:
        raise InputError(f"{table.name}: no row can be used ({'; '.join(table.left_out)}).")
    return (
        (pairs, None, ()) if pairs.negatives else _labelled(pairs, found["label"], layout, options)
    )


def _labelled(
    pairs: Pairs, cells: list[str], layout: Layout, options: ReadOptions
) -> tuple[Pairs, Pairs | None, tuple[str, ...]]:
    """Gives each class one spelling, and sets apart the rows that have no label."""
    table = layout.table
    if table.grid.format == "Excel":  # A sheet may show scores as percentages or with thousands.
        cells = list(map(unformatted, cells))
    names = class_names(cells, options.keep_labels)
    column = f"{table.name}: column {table.listed(layout.columns.get('label', ()))}"
    if not names:
        raise InputError(
            f"{column} holds no labels. If every row is a match, name just the texts: --columns "
            "TEXT1,TEXT2. To keep a class such as NA, use --keep-labels."
        )
    for slip in slips(cells, names, options.keep_labels):
        if not options.skip_bad_rows:
            usual = ", ".join(ordered(set(names.values()) - {names[slip]}))
            raise InputError(
                f'{pairs.where(cells.index(slip))}: label "{slip[:80]}" is not one of {usual}. '
                "Mend it, keep it with --keep-labels, or leave it out with --skip-bad-rows."
            )
        del names[slip]
    description.note_merged(table, names)
    labels = list(map(names.get, cells))
    pairs = pairs.replace(labels=labels)
    if None not in labels:
        return pairs, None, ()
    only, *others = set(names.values())
    if not others and is_known_label(only):
        console.warn(
            f'{column} holds only "{only}", and rows with no label. If those are the other '
            "class, fill it in: as they are, they are left out."
        )
    assert pairs.lines is not None
    labelled = np.array([label is not None for label in labels])
    for line in pairs.lines[~labelled].tolist():
        table.leave_out(line, "no label")
    missing = tuple(sorted(set(cells) - names.keys() - {""}))
    return pairs.take(labelled), pairs.take(~labelled), missing
