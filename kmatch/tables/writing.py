"""Writes tables that a spreadsheet opens safely."""

import csv
import os
import re
import types
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from kmatch import atomic
from kmatch.data.labels import is_number

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]\s*\S")


def write_table(
    path: str | os.PathLike[str],
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    separator: str = ",",
) -> None:
    """Writes a CSV file, or a TSV file if it is so named, whole or not at all."""
    separator = "\t" if Path(path).suffix.lower() == ".tsv" else separator
    with atomic.writing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        write = row_writer(file.write, separator)
        write(names)
        for row in rows:
            write(row)


def row_writer(write: Callable[[str], object], separator: str) -> Callable[[Iterable[Any]], object]:
    """A function that hands `write` one row as a line, in which formulas stay text."""
    # Only with its own line end does `csv` quote a cell that holds a carriage return.
    lines = types.SimpleNamespace(write=lambda line: write(f"{line[:-2]}\n"))
    writer = csv.writer(lines, delimiter=separator)
    return lambda cells: writer.writerow(map(_as_text, cells))


def distinct_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with `_2`, `_3` and so on after those that are in use."""
    used, found = set(taken), []
    for name in names:
        candidate, number = name, 1
        while candidate in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(candidate)
        found.append(candidate)
    return found


def beside(names: Iterable[str], ours: Sequence[str]) -> list[str]:
    """Distinct names for the user's columns that leave `ours` free, since programs rely on them."""
    return distinct_names(f"input_{name}" if name in ours else name for name in names)


def _as_text(cell: Any) -> Any:
    """Puts an apostrophe before what a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not is_number(cell.strip())
    return f"'{cell}" if is_formula else cell
