"""Golden records: one row for each cluster, with each column's most usual real value."""

import functools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from kmatch.data.previous import CLUSTER
from kmatch.matching.records import cleaning
from kmatch.matching.records.fields import Dataset
from kmatch.tables.column_names import beside
from kmatch.tables.output_paths import format_of
from kmatch.tables.records import Records
from kmatch.tables.writing import write_table

GOLDEN_COLUMNS = ("source_ids", CLUSTER)

# To the comparisons this is a placeholder, but as a balance or a price it is a value.
_ZERO = re.compile(r"0[.,]0+")


def write_golden(
    path: str | os.PathLike[str], table: Records, data: Dataset, clusters: np.ndarray
) -> None:
    """Writes the table's columns but its id, and then each cluster's rows' ids and its own."""
    members: dict[int, list[int]] = defaultdict(list)
    for row, cluster in enumerate(clusters.tolist()):
        members[cluster].append(row)
    places = [place for place, name in enumerate(table.columns) if name != table.id_column]
    names = [table.columns[place] for place in places]
    columns = list(map(table.field, names))
    values = [_values(name, cells, data) for name, cells in zip(names, columns, strict=True)]
    own = list(table.values()) if format_of(path) in ("json", "parquet") else table.cells

    def record(cluster: int) -> list[object]:
        rows = members[cluster]
        own_rows = {row: own[row] for row in rows}
        best = map(functools.partial(most_usual, rows), columns, values)
        chosen = [own_rows[row][place] for row, place in zip(best, places, strict=True)]
        return [*chosen, [table.ids[row] for row in rows], cluster]

    write_table(
        path,
        [*beside(names, GOLDEN_COLUMNS), *GOLDEN_COLUMNS],
        map(record, sorted(members)),
        table.separator,
        list(map(table.arrow_type, names)),
    )


def most_usual(
    rows: Sequence[int], cells: Sequence[str], value_of: Callable[[int], Hashable]
) -> int:
    """The row with the most usual value, in its most usual spelling.

    Ties go to the longest cell, and then to one in mixed case, so the order of rows never decides.

    Args:
        rows: A cluster.
        cells: A column of the table.
        value_of: For a row, what all spellings of its cell share. False for a placeholder.
    """
    if len(rows) == 1:
        return rows[0]
    values, spellings = Counter(map(value_of, rows)), Counter(cells[row] for row in rows)

    def rank(row: int) -> tuple[object, ...]:
        value, cell = value_of(row), cells[row]
        is_mixed_case = not (cell.isupper() or cell.islower())
        return (
            bool(value),
            bool(cell),
            values[value],
            spellings[cell],
            len(cell),
            is_mixed_case,
            cell,
        )

    return max(rows, key=rank)


def _values(name: str, cells: Sequence[str], data: Dataset) -> Callable[[int], Hashable]:
    """A compared field also knows the several ways to write one date or phone number."""
    codes = next((x.codes[data.record_of].tolist() for x in data.fields if x.name == name), None)

    @functools.cache
    def value_of(row: int) -> Hashable:
        if _ZERO.fullmatch(cells[row]):
            return "0"
        return codes[row] if codes else cleaning.unspaced(cleaning.plain(cells[row]))

    return value_of
