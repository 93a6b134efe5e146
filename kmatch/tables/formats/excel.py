"""Excel workbooks."""

import contextlib
import functools
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kmatch.errors import InputError
from kmatch.tables.cell_text import cell_text
from kmatch.tables.formats import number_formats
from kmatch.tables.formats.grid import Grid, Row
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
    return [_sheet(file, path, title) for title in titles]


def _sheet(file: InputFile, path: Path, title: str) -> Grid:
    uncomputed: dict[int, str] = {}

    @functools.cache
    def formulas() -> dict[tuple[int, int], str]:
        return {
            (cell.row, cell.column): str(getattr(cell.value, "text", cell.value))
            for cells in _stored_cells(file, path, title, computed=False)
            for cell in cells
            if cell.data_type == "f"
        }

    def text(cell: Any) -> str:
        if cell.value is not None:
            return _shown(cell)
        # A program that writes a formula leaves its value to the next spreadsheet that opens it.
        formula = formulas().get((cell.row, cell.column), "") if cell.data_type == "n" else ""
        if formula:
            uncomputed.setdefault(cell.column - 1, cell.coordinate)
        return formula

    def rows() -> Iterator[Row]:
        for number, cells in enumerate(_stored_cells(file, path, title), 1):
            # Formatting can stretch a row over thousands of empty cells.
            filled = {cell.column: shown for cell in cells if (shown := text(cell))}
            yield number, [filled.get(column + 1, "") for column in range(max(filled, default=0))]

    return Grid("Excel", rows, ragged=True, details={"sheet": title}, uncomputed=uncomputed)


def _stored_cells(
    file: InputFile, path: Path, title: str, computed: bool = True
) -> Iterator[list[Any]]:
    """Each row's cells, without those that the library only fills in."""
    with _workbook(file, path, computed) as workbook:
        from openpyxl.cell.read_only import EMPTY_CELL

        # Some programs write a wrong size, which would cut the sheet short.
        workbook[title].reset_dimensions()
        for cells in workbook[title].iter_rows():
            yield [cell for cell in cells if cell is not EMPTY_CELL]


def _shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    if type(cell.value) in (int, float):
        return number_formats.shown(cell.value, cell.number_format or "")
    return str(unescape(cell_text(cell.value)))


@contextlib.contextmanager
def _workbook(file: InputFile, path: Path, computed: bool = True) -> Iterator[Any]:
    with file.library("openpyxl", "Excel") as openpyxl, path.open("rb") as content:
        # Its warnings are about styles and other things that are not read.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=computed)
        with contextlib.closing(workbook):
            yield workbook
