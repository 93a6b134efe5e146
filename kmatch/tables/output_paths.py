"""Checks where a table is to be written, before the job that makes it starts."""

import importlib.util
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables.formats import open_grids
from kmatch.tables.formats.input_file import InputFile

_FORMATS = {
    ".tsv": "tsv",
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".parquet": "parquet",
    ".xlsx": "excel",
}
_PART = re.compile(r"part\.\d+\.parquet")
_UNWRITTEN = (".xls", ".xlsm", ".ods", ".gz", ".zip", ".keras")
_LIBRARIES = {"parquet": "pyarrow", "excel": "openpyxl"}


def format_of(path: str | os.PathLike[str]) -> str:
    """`"csv"`, `"tsv"`, `"json"`, `"parquet"` or `"excel"`, by a file's name."""
    suffix = Path(path).suffix.lower()
    if suffix in _UNWRITTEN:
        raise InputError(
            f"{path}: results are written as .csv, .tsv, .jsonl, .parquet or .xlsx. Name it so."
        )
    form = _FORMATS.get(suffix, "csv")
    if form in _LIBRARIES and importlib.util.find_spec(_LIBRARIES[form]) is None:
        raise InputError(f"{path}: writing it needs a library: pip install {_LIBRARIES[form]}.")
    return form


def check_output(
    path: str | os.PathLike[str],
    last_columns: Sequence[str],
    inputs: Iterable[object] = (),
    in_parts: bool = False,
) -> None:
    """Refuses to replace any file but an earlier result of the same job.

    Args:
        path: The file to be written.
        last_columns: The columns that this job's results end with, which tell an earlier one.
        inputs: What the job reads, or its model learned from. Only paths among them matter.
        in_parts: Whether a folder of Parquet files will be written.
    """
    path = Path(path).expanduser()
    format_of(path)
    # A new Parquet file in a folder of parts would become a part.
    places = [path, path.parent] if path.suffix.lower() == ".parquet" else [path]
    for source in inputs:
        if any(is_same_file(place, source) for place in places):
            raise InputError(f"{path}: is a file being read, or learned from. Write to another.")
    if not path.exists():
        return
    if in_parts and path.is_dir():
        if stray := next((x for x in path.iterdir() if not _PART.fullmatch(x.name)), None):
            raise InputError(
                f'{path}: holds "{stray.name}", which is no part of a result, so the folder is '
                "kept. Name another, or move that out."
            )
    elif not path.is_file():
        is_parts = (path / "part.0.parquet").exists()
        hint = " Only a job on a Dask cluster replaces a folder of parts." * is_parts
        raise InputError(f"{path}: is a folder or a device. Give the name of a file.{hint}")
    # A column that the input had too was written with a number after its name.
    found = [re.sub(r"_\d+$", "", name) for name in _columns(path)[-len(last_columns) :]]
    is_filled = any(path.iterdir()) if path.is_dir() else path.stat().st_size
    if is_filled and found != list(last_columns):
        raise InputError(
            f"{path}: is not an earlier result of this command, so it is kept. Name another file, "
            "or delete it first."
        )


def is_same_file(one: object, other: object) -> bool:
    """Whether two paths lead to one file, which need not exist yet, or two tables are one."""
    if not (isinstance(one, str | os.PathLike) and isinstance(other, str | os.PathLike)):
        return one is other
    one, other = Path(one).expanduser(), Path(other).expanduser()
    if one.exists() and other.exists():
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def _columns(path: Path) -> list[str]:
    """The names in the first row of a file that holds one table, or else none."""
    try:
        with console.silenced():
            grids = open_grids(InputFile(path))
            if len(grids) != 1:
                return []
            return grids[0].names or list(next(grids[0].rows(), (0, []))[1])
    except InputError:
        return []
