"""A reader for each file format.

A reader is a module with `recognises(file) -> bool` and `grids(file) -> list[Grid]`.
"""

from kmatch.tables.formats import delimited, excel, json_records, parquet
from kmatch.tables.formats.grid import Grid
from kmatch.tables.formats.input_file import InputFile

# Tried in order. Any text passes for delimited.
_READERS = (excel, parquet, json_records, delimited)


def is_plain_text(file: InputFile) -> bool:
    """Whether a file has no marks of any particular format."""
    return not any(reader.recognises(file) for reader in _READERS[:-1])


def open_grids(file: InputFile) -> list[Grid]:
    """The grid in a file, or those of a workbook's sheets. The content decides the format."""
    return next(reader for reader in _READERS if reader.recognises(file)).grids(file)
