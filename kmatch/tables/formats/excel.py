"""Excel workbooks."""

import contextlib
import functools
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kmatch.errors import InputError
from kmatch.tables.formats.grid import Grid, Row, cell_text
from kmatch.tables.formats.input_file import InputFile


def recognises(file: InputFile) -> bool:
    """A workbook is a zip archive."""
    return file.head.startswith(b"PK\x03\x04")


def grids(file: InputFile) -> list[Grid]:
    """A grid for each visible sheet."""
    path = file.plain_path()
    with file.library("zipfile", "Excel"), zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{file.name}: is a zip archive but not an .xlsx workbook. Unpack it, or save "
                "it as .xlsx or CSV."
            )
        file.refuse_bomb(sum(each.file_size for each in archive.infolist()), path.stat().st_size)
    with _workbook(file, path) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]

    def rows(title: str) -> Iterator[Row]:
        from openpyxl.utils.escape import unescape

        with _workbook(file, path) as workbook:
            # Some programs write a wrong size, which would cut the sheet short.
            workbook[title].reset_dimensions()
            for number, values in enumerate(workbook[title].iter_rows(values_only=True), 1):
                # Formatting can stretch a row over thousands of empty cells.
                filled, cells = len(values) - values.count(None), list[str]()
                while filled:
                    filled -= (value := values[len(cells)]) is not None
                    cells.append("" if value is None else unescape(cell_text(value)))
                yield number, cells

    return [
        Grid("Excel", functools.partial(rows, title), ragged=True, details={"sheet": title})
        for title in titles
    ]


@contextlib.contextmanager
def _workbook(file: InputFile, path: Path) -> Iterator[Any]:
    with file.library("openpyxl", "Excel") as openpyxl, path.open("rb") as content:
        # Its warnings are about styles and other things that are not read.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
        with contextlib.closing(workbook):
            yield workbook
