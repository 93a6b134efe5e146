"""An index's rows, which are kept as bytes and parsed only when a query finds them."""

import json
from typing import Any

import numpy as np

from kmatch.matching.distinct import DistinctTexts
from kmatch.tables.column_names import distinct_names
from kmatch.tables.records import Records


class IndexRows:
    """A sequence of distinct texts, each with the rows that have it.

    Args:
        columns: The table's columns.
        lines: A line of JSON for each row, `[id, text, cells]`, with those of one text together.
        starts: Each text's first line, and last the number of lines.
    """

    def __init__(self, columns: list[str], lines: bytes, starts: np.ndarray) -> None:
        self.columns, self.lines, self.starts = columns, lines, starts
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1
        self._offsets = np.concatenate([[0], ends])
        self.row_count = len(ends)

    @classmethod
    def of(cls, table: Records, distinct: DistinctTexts) -> "IndexRows":
        """The rows of a table that have a text."""
        rows = ([table.ids[at], table.texts[at], table.cells[at]] for at in distinct.rows.tolist())
        lines = b"".join(json.dumps(row).encode() + b"\n" for row in rows)
        return cls(distinct_names(table.columns), lines, distinct.starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, position: int) -> str:
        return self._line(self.starts[:-1][position])[1]

    def with_text(self, position: int, most: int) -> list[tuple[str, str, dict[str, str]]]:
        """The id, the text and the cells of the first rows that have a text."""
        lines = map(self._line, range(self.starts[position], self.starts[position + 1])[:most])
        return [(at, text, dict(zip(self.columns, row, strict=True))) for at, text, row in lines]

    def _line(self, number: int) -> Any:
        return json.loads(self.lines[self._offsets[number] : self._offsets[number + 1]])
