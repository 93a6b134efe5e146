"""What every file format is read into: numbered rows of text cells."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from kmatch.tables.cell_text import cell_text

# A row's line, and its cells or the reason why it has none.
Row = tuple[int, list[str] | str]


@dataclasses.dataclass(frozen=True)
class Grid:
    """Rows as a file holds them, before any header has been looked for.

    Attributes:
        format: The format's name, for people.
        rows: Starts a new pass over the rows.
        names: The columns' names, if the format keeps them apart from the rows.
        ragged: Whether a row may be of any length, as in a spreadsheet.
        details: How the file was read, such as its separator or sheet.
        values: Starts a pass over the rows' typed values, if the format has types.
        arrow_types: The type of each column, in Parquet or Arrow.
        uncomputed: For each column in which `rows` has met a formula with no value, that cell.
    """

    format: str
    rows: Callable[[], Iterator[Row]]
    names: list[str] | None = None
    ragged: bool = False
    details: dict[str, Any] = dataclasses.field(default_factory=dict)
    values: Callable[[], Iterator[tuple[int, Sequence[Any]]]] | None = None
    arrow_types: Sequence[Any] = ()
    uncomputed: dict[int, str] = dataclasses.field(default_factory=dict)


def typed_grid(
    format: str,
    values: Callable[[], Iterable[Sequence[Any]]],
    names: list[str],
    arrow_types: Sequence[Any] = (),
) -> Grid:
    """The grid of rows of typed values, which are numbered from 1."""

    def rows() -> Iterator[Row]:
        return ((number, list(map(cell_text, row))) for number, row in enumerate(values(), 1))

    return Grid(format, rows, names, values=lambda: enumerate(values(), 1), arrow_types=arrow_types)
