"""Reads single texts: a line each, or one column of a table."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

from kmatch import console
from kmatch.data.description import note_left_out
from kmatch.data.shapes.shape import plain_texts
from kmatch.errors import InputError
from kmatch.tables.formats import is_plain_text
from kmatch.tables.formats.input_file import InputFile
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.record_names import is_id_name
from kmatch.tables.record_text import record_text
from kmatch.tables.table import Table, open_tables

_TABLE_FILE = re.compile(r"\.(csv|tsv|tab)(\.gz)?$", re.IGNORECASE)
_TEXT_FILE = re.compile(r"\.txt(\.gz)?$", re.IGNORECASE)
_NAMES = (frozenset({"text", "candidate", "passage", "document", "sentence"}),)
_NO_SEPARATOR = "\x1f"


def read_candidates(path: Any, column: str | None = None, **how: Any) -> dict[int, str]:
    """Each text by its line. `column` may join fields with `+`; `how` is as for `read`."""
    options = ReadOptions(**how)
    file = InputFile(path, options.encoding, options.separator)
    if not column and holds_lines(file, options):
        return {number: text for number, line in file.lines() if (text := line.strip())}
    table = open_texts_tables(file, options, [column] if column else [])[0]
    places = table.find_fields(column) if column else (_text_column(table),)
    texts = {}
    for line, cells in table.rows(max(places) + 1 if table.has_header else len(table.names)):
        if isinstance(cells, str):
            raise InputError(f"{table.where(line)}: {cells}.")
        if text := record_text([cells[place] for place in places]):
            texts[line] = text
        else:
            table.leave_out(line, "no text")
    headerless = "" if table.has_header else ", with no header (if it has one: --header)"
    console.note(f"{table.name}: the candidates are in {table.listed(places)}{headerless}.")
    note_left_out(table)
    return texts


def holds_lines(file: InputFile, options: ReadOptions) -> bool:
    """Whether a file is one text a line, and not a table."""
    is_table = options.separator or options.header or _TABLE_FILE.search(file.name)
    return not is_table and bool(_TEXT_FILE.search(file.name) or is_plain_text(file))


def open_texts_tables(file: InputFile, options: ReadOptions, wanted: Sequence[str]) -> list[Table]:
    """As `open_tables`, for a file that may be one column of texts with commas in them."""
    tables = open_tables(file, options, wanted)
    if options.separator or not _is_one_column(tables[0]):
        return tables
    file.separator = _NO_SEPARATOR
    return open_tables(file, options, wanted)


def _is_one_column(table: Table) -> bool:
    """Whether what looks like a text file's separator is only the punctuation of its texts."""
    if "separator" not in table.grid.details:
        return False
    rows = itertools.islice(table.grid.rows(), len(table.sample))
    if len(table.names) == 1:  # Unless every line ends in a separator.
        return not all(cells[1:] == [""] for _, cells in rows)
    later_cells = (cell for _, cells in rows for cell in cells[1:])
    return (
        not table.has_header and 0 in table.prose and all(cell[:1] == " " for cell in later_cells)
    )


def _text_column(table: Table) -> int:
    not_ids = [place for place, name in enumerate(table.names) if not is_id_name(name)]
    if not (texts := plain_texts(table) or not_ids):
        raise InputError(f"{table.name}: holds ids and no text. Name a column with --columns NAME.")
    if (named := table.by_name(texts, _NAMES, "the candidates")) is not None:
        return named
    for fits in (table.is_varied, table.is_wordy):
        texts = [place for place in texts if table.columns[place] and fits(place)] or texts
    if len(texts) > 1:
        raise InputError(
            f"{table.name}: any of {table.listed(texts)} could hold the candidates. Choose with "
            "--columns NAME, or join several with +."
        )
    return texts[0]
