"""What all shapes share: a query, its candidates, and the pairs that they make."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from kmatch.tables import column_names
from kmatch.tables.formats.grid import Row
from kmatch.tables.record_names import is_id_name
from kmatch.tables.table import Table

_QUERY = (*column_names.TEXT1, frozenset({"instruction", "input"}))
_PAIR = ("text1", "text2", "label", "group")
_UNPACKED = ("text1", "text2", "label", "positive", "negative")
# NumPy prints an array with no commas, and Python would join its strings into one.
_PRINTED_ARRAY = re.compile(r"""\[(?:'[^'\n]*'|"[^"\n]*")\s+['"]""")


class BadRow(Exception):
    """Why a row gives no pairs."""


class Shape(NamedTuple):
    """How to read one table.

    Attributes:
        name: What the shape is called, for people.
        columns: The columns of each role. `text1` is the query, and `group` is optional.
        candidates: Gives a row's texts, each with its label, or raises `BadRow`.
        has_labels: False if every candidate is a match.
    """

    name: str
    columns: dict[str, tuple[int, ...]]
    candidates: Callable[[list[str]], Iterable[tuple[str, str]]]
    has_labels: bool = True

    def names(self, table: Table) -> list[str]:
        """The columns of `rows`, when it keeps the others."""
        others = (table.names[place] for place in self._others(table))
        return [*_PAIR, *(f"input_{name}" if name in _PAIR else name for name in others)]

    def _others(self, table: Table) -> list[int]:
        """The columns that a pair does not already show, by content or under their own name."""
        shown = {
            place
            for role, places in self.columns.items()
            for place in places
            if role in _UNPACKED or table.names[place] == role == "group"
        }
        return [place for place in range(len(table.names)) if place not in shown]

    def rows(self, table: Table, keeps_others: bool = False) -> Iterator[Row]:
        """Rows of query, candidate, label and group. With no group column, a query is a group.

        With `keeps_others`, each goes on with the other cells of the row that it came from.
        """
        others = self._others(table) if keeps_others else []
        (query,) = self.columns["text1"]
        (group,) = self.columns.get("group", (query,))
        seen: set[int] = set()
        for line, cells in table.rows(0):
            if isinstance(cells, str):
                yield line, cells
                continue
            try:
                text, name = filled(table, cells, query), filled(table, cells, group)
                found = list(self.candidates(cells))
            except BadRow as reason:
                yield line, str(reason)
                continue
            if not found:
                table.leave_out(line, "a tie, or no candidates")
            rest = [cells[place] for place in others]
            for candidate, label in found:
                # Triplets repeat a positive for each negative, which would distort MAP.
                if (key := hash((name, text, candidate, label, *rest))) in seen:
                    table.leave_out(line, "candidate already listed for its query")
                else:
                    seen.add(key)
                    yield line, [text, candidate, label, name, *rest]


def query_and_group(table: Table, taken: Iterable[int]) -> dict[str, tuple[int, ...]]:
    """The query's column, by name or as the only text left, and any group's. Empty if unclear."""
    rest = [place for place in range(len(table.names)) if place not in set(taken)]
    texts = [place for place in plain_texts(table) if place in rest]
    query = table.by_name(texts, _QUERY, "the query")
    if query is None and len(texts) != 1:
        return {}
    group = table.by_name(rest, column_names.GROUP, "the group")
    roles = {"text1": texts[0] if query is None else query, "group": group}
    return {role: (place,) for role, place in roles.items() if place is not None}


def plain_texts(table: Table) -> list[int]:
    """The columns that hold one text a row."""
    return [
        place
        for place in table.prose
        if table.keys[place] not in column_names.NOT_TEXT
        and not is_id_name(table.names[place])
        and not holds_lists(table, place)
    ]


def filled(table: Table, cells: list[str], place: int) -> str:
    """A cell that may not be empty."""
    if not (text := cells[place].strip()):
        raise BadRow(f"column {table.listed([place])} is empty")
    return text


def texts_in(table: Table, cells: list[str], place: int) -> list[str]:
    """The texts of a cell, which holds one or a list of them."""
    text = filled(table, cells, place)
    if (items := as_list(text)) is None:
        return [text]
    if not all(isinstance(item, str) and item.strip() for item in items):
        raise BadRow(f"column {table.listed([place])} holds a list whose items are not all texts")
    return [item.strip() for item in items]


def holds_lists(table: Table, place: int) -> bool:
    """Whether every cell of a column is a list."""
    values = table.columns[place]
    return bool(values) and all(as_list(value) is not None for value in values)


def as_list(cell: str) -> list[Any] | None:
    """The list that a cell spells, in JSON or as pandas writes it to CSV."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    if _PRINTED_ARRAY.match(cell):
        return [None]
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    with (
        contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return found if isinstance(found := ast.literal_eval(cell), list) else None
    return None
