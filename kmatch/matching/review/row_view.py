"""A job's rows as the user wrote them, for pages and explanations."""

import functools
from collections.abc import Sequence
from pathlib import Path

from kmatch.data.id_lookup import IdLookup
from kmatch.errors import InputError
from kmatch.matching.records.job import Job
from kmatch.tables.records import Records


class RowView:
    """Rows are counted through the left table and on through the right.

    Attributes:
        ids: Each row's id.
        names: Each table's file, without its folder.
        fields: The names of the compared fields, in the order of the left table's columns.
    """

    def __init__(self, job: Job) -> None:
        self.tables, self.ids = job.tables, job.ids
        self.is_link = len(job.tables) > 1
        self.names = [Path(table.source).name for table in job.tables]
        self._lookups = [IdLookup(table) for table in job.tables]
        columns = job.tables[0].columns
        self._pairings = sorted(job.pairings, key=lambda x: min(map(columns.index, x.left)))
        self.fields = [pairing.name for pairing in self._pairings]

    def side(self, row: int) -> int:
        """0 for a row of the left or only table, and 1 for one of the right."""
        return int(row >= len(self.tables[0]))

    def find_pair(self, left_id: str, right_id: str) -> tuple[int, int]:
        """The two rows with these ids."""
        row, other = self._find(left_id, 0), self._find(right_id, 1)
        if row == other:
            raise InputError(f'"{left_id[:80]}" is given twice. Name two different rows.')
        return row, other

    def _find(self, row_id: str, side: int) -> int:
        table = self.tables[side * self.is_link]
        (position,) = self._lookups[side * self.is_link].positions([row_id.strip()])
        if position is None:
            raise InputError(
                f'{table.source}: has no row with the id "{row_id[:80]}".'
                + " It has no id column, so its rows are numbered from 1." * (not table.id_column)
            )
        return position + side * self.is_link * len(self.tables[0])

    def search(self, query: str) -> list[int]:
        """The rows with that id, or else those whose cells hold every word of the query."""
        if found := [row for row, each in enumerate(self.ids) if each == query]:
            return found
        words = query.casefold().split()
        return [row for row, text in enumerate(self._searched) if all(x in text for x in words)]

    @functools.cached_property
    def _searched(self) -> list[str]:
        return [" ".join(cells).casefold() for table in self.tables for cells in table.cells]

    def text(self, row: int) -> str:
        """A row's fields, joined."""
        table, position = self._located(row)
        return table.texts[position]

    def cells(self, row: int) -> list[str]:
        """A row's text in each of `fields`."""
        sides = [(pairing.left, pairing.right)[self.side(row)] for pairing in self._pairings]
        return [self._joined(row, names) for names in sides]

    def other_cells(self, row: int) -> dict[str, str]:
        """A row's text in the columns that are not compared, but for its id."""
        table, _ = self._located(row)
        used = {name for x in self._pairings for name in (x.left, x.right)[self.side(row)]}
        unused = [name for name in table.columns if name not in {*used, table.id_column}]
        return {name: self._joined(row, [name]) for name in unused}

    def _located(self, row: int) -> tuple[Records, int]:
        side = self.side(row)
        return self.tables[side], row - side * len(self.tables[0])

    def _joined(self, row: int, names: Sequence[str]) -> str:
        table, position = self._located(row)
        cells = (table.cells[position][table.columns.index(name)].strip() for name in names)
        return " ".join(filter(None, cells))
