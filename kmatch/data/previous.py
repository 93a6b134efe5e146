"""Reads an earlier result of `dedupe`, and finds its rows in today's table."""

import dataclasses
import re
from collections import defaultdict, deque
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data.id_lookup import IdLookup
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_missing
from kmatch.tables.column_names import beside, distinct_names
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.record_text import plain_number
from kmatch.tables.records import Records
from kmatch.tables.whole_table import WholeTable, read_whole_table

CONFIDENCE, CLUSTER = "cluster_probability", "cluster"
ABSENT = -1

Cells = tuple[str, ...]

_CLUSTER_ID = re.compile(r"(\d{1,15})(?:[.,]0+)?")


@dataclasses.dataclass(frozen=True)
class Previous:
    """An earlier result.

    Attributes:
        clusters: The cluster id of each of its rows, or `ABSENT`.
        rows: Where each of them is in today's table, or `ABSENT`.
    """

    clusters: np.ndarray
    rows: np.ndarray


def read_previous(source: Any, table: Records) -> Previous:
    """Rows are recognised by their ids, or by their cells if the ids only count the rows."""
    whole = read_whole_table(source, ReadOptions(), may_be_one_column=False)
    names = distinct_names(whole.table.names)
    if CLUSTER not in names:
        raise InputError(
            f'{whole.table.name}: has no column "{CLUSTER}". --previous takes an earlier result '
            "of dedupe."
        )
    clusters = _cluster_ids(whole, names.index(CLUSTER))
    written = zip(table.columns, beside(table.columns, [CONFIDENCE, CLUSTER]), strict=True)
    old = {own: whole.column(names.index(name)) for own, name in written if name in names}
    if table.id_column not in old and not set(table.fields) & set(old):
        raise InputError(
            f"{whole.table.name}: has neither the ids nor the fields of {table.source}, so its "
            "rows cannot be recognised. --previous takes the file that --out wrote."
        )

    earlier, today = _contents(old, table)
    rows = by_cells = _rows_by_cells(earlier, today, len(clusters))
    if table.id_column in old:
        rows = _rows_by_id(whole, old[table.id_column], table)
        pairs = zip(rows, earlier, strict=False)
        unchanged = sum(row != ABSENT and today[row] == cells for row, cells in pairs)
        # Some exports count their rows afresh each time.
        if unchanged < np.sum(by_cells != ABSENT) / 2:
            console.caution(
                f'{whole.table.name}: most of its rows have another "{table.id_column}" in '
                f"{table.source}, so they are recognised by their cells."
            )
            rows = by_cells
    if (rows == ABSENT).all():
        console.caution(f"{whole.table.name}: none of its rows is in {table.source}.")
    return Previous(clusters, rows)


def _cluster_ids(whole: WholeTable, place: int) -> np.ndarray:
    found = np.full(len(whole.rows), ABSENT)
    for row, cell in enumerate(whole.column(place)):
        if number := _CLUSTER_ID.fullmatch(cell):
            found[row] = int(number[1])
        elif not is_missing(cell):
            raise InputError(
                f'{whole.where(row)}: the cluster "{cell[:80]}" is not a whole number, as '
                "dedupe's cluster ids are."
            )
    return found


def _rows_by_id(whole: WholeTable, ids: list[str], table: Records) -> np.ndarray:
    firsts: dict[str, int] = {}
    for row, each in enumerate(ids):
        if each and firsts.setdefault(each, row) != row:
            raise InputError(f'{whole.where(row)}: the id "{each[:80]}" is there twice.')
    found = np.full(len(ids), ABSENT)
    for row, (each, at) in enumerate(zip(ids, IdLookup(table).positions(ids), strict=True)):
        # The lookup takes `007` for `7`, which is wrong if the earlier result had both.
        if at is not None and (table.ids[at] == each or table.ids[at] not in firsts):
            found[row] = at
    return found


def _rows_by_cells(earlier: list[Cells], today: list[Cells], size: int) -> np.ndarray:
    """Equal rows are paired off in their order."""
    places: dict[Cells, deque[int]] = defaultdict(deque)
    for row, cells in enumerate(today):
        places[cells].append(row)
    found = np.full(size, ABSENT)
    for row, cells in enumerate(earlier):
        if places[cells]:
            found[row] = places[cells].popleft()
    return found


def _contents(old: dict[str, list[str]], table: Records) -> list[list[Cells]]:
    """Each earlier row's cells, and each of today's, in the fields that both have."""
    shared = [name for name in table.fields if name in old and name != table.id_column]
    sides = [old[name] for name in shared], [table.field(name) for name in shared]
    return [list(zip(*(map(plain_number, x) for x in side), strict=True)) for side in sides]
