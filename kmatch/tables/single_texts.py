"""Tells a file of single texts, which may hold commas, from a table of several columns."""

import itertools
import re
from collections.abc import Sequence

from kmatch.tables.formats import is_plain_text
from kmatch.tables.formats.input_file import InputFile
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.table import Table, open_tables

_TABLE_FILE = re.compile(r"\.(csv|tsv|tab)(\.gz)?$", re.IGNORECASE)
_TEXT_FILE = re.compile(r"\.txt(\.gz)?$", re.IGNORECASE)
_NO_SEPARATOR = "\x1f"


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
