"""Finds a table's rows by the ids that a file of pairs gives."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from kmatch.errors import InputError
from kmatch.tables.cells import Cells
from kmatch.tables.column_names import SAVED_INDEX, name_key
from kmatch.tables.record_names import is_id_name, name_words
from kmatch.tables.records import Records
from kmatch.text.words import WORD

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")

_SHARE_UNCHANGED = 0.7


class IdLookup:
    """One table's rows by id. If it `grows`, it takes in the rows that only a review file holds."""

    def __init__(self, records: Records, grows: bool = False) -> None:
        self.table, self._grows = records, grows
        self.source, self.texts = records.source, list(records.texts)
        self._added: dict[tuple[str, str], int] = {}
        self._lookups: dict[str | None, dict[str, int]] = {}

    def column_of(self, ids: Sequence[str], called: str) -> str | None:
        """The column that `ids` are from, such as `sku`, or None for the table's own ids.

        `called` is the name of their column in the file of pairs.
        """
        columns = [name for name in self.table.columns if name != self.table.id_column]
        # Small numbers could be any column's, such as a count.
        if sum(len(each) < 5 and each.isdigit() for each in ids) > len(ids) / 2:
            columns = [
                name
                for name in columns
                if is_id_name(name)
                or name_key(name) in SAVED_INDEX
                or _is_named_after(called, name)
            ]
        named = [name for name in columns if _is_named_after(called, name)]
        if not named and None not in self.positions(ids):
            return None
        unknown = {name: self.positions(ids, name).count(None) for name in (*named, None, *columns)}
        best = min(unknown, key=unknown.__getitem__)
        return best if unknown[best] <= len(ids) / 2 else None

    def positions(self, ids: Sequence[str], column: str | None = None) -> list[int | None]:
        """The row of each id. A column whose values repeat holds no ids."""
        if column not in self._lookups:
            keys = self.table.ids if column is None else self.table.field(column)
            exact = {key: position for position, key in enumerate(keys)}
            loose = {_loose(key): position for key, position in exact.items()}
            unique = [each for each in (loose, exact) if len(each) == len(keys)]
            self._lookups[column] = {key: at for each in unique for key, at in each.items()}
        lookup = self._lookups[column]
        return [lookup[each] if each in lookup else lookup.get(_loose(each)) for each in ids]

    def check_row_numbers(self, ids: Sequence[str], where: str) -> None:
        """Refuses to take `ids` for row numbers if a column gives them to other rows."""
        if self.table.id_column is not None:
            return
        by_number = self.positions(ids)
        for name in self.table.columns:
            by_column = self.positions(ids, name)
            if by_column != by_number and by_column.count(None) <= by_number.count(None) < len(ids):
                raise InputError(
                    f"{where} could hold row numbers of {self.source}, or values of its column "
                    f'"{name}". Give that table a column named "id", with the ids that are meant.'
                )

    def row_with(self, position: int | None, row_id: str, text: str) -> int | None:
        """`position` if the row there has this text, or else a new row that has, or None."""
        has_ids = self.table.id_column is not None
        if position is not None:
            ours, theirs = words(self.texts[position]), words(text)
            # A cell may have been edited, or fewer fields read. But a row's number proves little.
            is_alike = len(ours & theirs) >= _SHARE_UNCHANGED * min(len(ours), len(theirs))
            if ours == theirs or (has_ids and is_alike):
                return position
        if not self._grows:
            return None
        if (position := self._added.setdefault((row_id, text), len(self.texts))) == len(self.texts):
            self.texts.append(text)
        return position

    def records(self) -> Records:
        """The table, and after it the rows that were added."""
        old = self.table
        if not self._added:
            return old
        rows = [
            [text if name == old.fields[0] else "" for name in old.columns]
            for _, text in self._added
        ]
        ids = [f"reviewed-{number}" for number in range(1, len(rows) + 1)]
        cells = Cells(itertools.chain(old.cells, rows))
        return dataclasses.replace(old, ids=old.ids + ids, cells=cells, read_values=None)


def words(text: str) -> set[str]:
    """A text's words, without letter case."""
    return set(WORD.findall(text.casefold()))


def _is_named_after(called: str, column: str) -> bool:
    """Whether a name such as `left_sku` or `sku2` points at a table's column."""
    own = set(name_words(column))
    return bool(own) and own <= set(name_words(called)) and name_key(column) not in SAVED_INDEX


def _loose(row_id: str) -> str:
    """What is left of an id after a spreadsheet or pandas has had it: `007` and `7.0` are `7`."""
    key = row_id.removeprefix("'").casefold()
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key
