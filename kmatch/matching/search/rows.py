"""An index's rows, which are kept as bytes and parsed only when a query finds them."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kmatch.store.index import Schema
from kmatch.tables.cells import Cells
from kmatch.tables.records import Records
from kmatch.text.words import text_key


@dataclasses.dataclass(frozen=True, eq=False)
class IndexRows:
    """A sequence of distinct texts, each with the rows that have it.

    Attributes:
        schema: The table's columns, and their roles.
        lines: A line of JSON for each row: `[id, text, cells]`.
        owners: For each row, the position of its text.
        id_hashes: For each row, the hash of its id.
        text_hashes: For each text, the hash of its `text_key`.
    """

    schema: Schema
    lines: bytes
    owners: np.ndarray
    id_hashes: np.ndarray
    text_hashes: np.ndarray

    @classmethod
    def empty(cls, schema: Schema) -> "IndexRows":
        return cls(schema, b"", np.zeros(0, np.int64), hashes([]), hashes([]))

    def __len__(self) -> int:
        return len(self.text_hashes)

    def __getitem__(self, position: int) -> str:
        return self._line(self.rows_of(position)[0])[1]

    @property
    def row_count(self) -> int:
        return len(self.owners)

    def arrays(self) -> dict[str, np.ndarray]:
        """What there is to store besides `schema` and `lines`."""
        return {"owners": self.owners, "id_hashes": self.id_hashes, "text_hashes": self.text_hashes}

    def has(self, ids: Sequence[str]) -> np.ndarray:
        """Whether each id is a row's."""
        return np.isin(hashes(ids), self.id_hashes)

    def rows_of(self, position: int) -> np.ndarray:
        """The rows that have a text, in the order in which they were added."""
        order, starts = self._grouped
        return order[starts[:-1][position] : starts[1:][position]]

    def row(self, number: int) -> tuple[str, str, dict[str, str]]:
        """A row's id, its text, and its cells. It is empty in the columns that came after it."""
        row_id, text, cells = self._line(number)
        columns = self.schema.columns
        return row_id, text, dict(zip(columns, cells + [""] * len(columns), strict=False))

    def table(self, numbers: Iterable[int]) -> Records:
        """Some rows, as records to be linked."""
        rows = [self.row(number) for number in numbers]
        ids, cells = [row[0] for row in rows], Cells(list(row[2].values()) for row in rows)
        schema = self.schema
        return Records("The index", ids, schema.columns, cells, tuple(schema.record_fields))

    def find(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's position, or -1. Letter case and spacing do not count."""
        return self._positions(hashes(map(text_key, texts)))

    def adding(
        self, ids: Sequence[str], texts: Sequence[str], cells: Iterable[list[str]]
    ) -> tuple["IndexRows", list[str]]:
        """A copy with more rows, and those of their texts that are new, which come last."""
        keys = hashes(map(text_key, texts))
        owners = self._positions(keys)
        new = np.flatnonzero(owners < 0)
        _, firsts, groups = np.unique(keys[new], return_index=True, return_inverse=True)
        owners[new] = len(self) + np.argsort(np.argsort(firsts))[groups]
        firsts = new[np.sort(firsts)]
        lines = (json.dumps(row).encode() + b"\n" for row in zip(ids, texts, cells, strict=True))
        rows = IndexRows(
            self.schema,
            b"".join([self.lines, *lines]),
            np.r_[self.owners, owners],
            np.r_[self.id_hashes, hashes(ids)],
            np.r_[self.text_hashes, keys[firsts]],
        )
        return rows, [texts[at] for at in firsts.tolist()]

    def keeping(self, is_kept: np.ndarray) -> tuple["IndexRows", np.ndarray]:
        """A copy with only some rows, and for each text whether it still has a row."""
        has_row = np.bincount(self.owners[is_kept], minlength=len(self)) > 0
        edges = self._offsets[np.flatnonzero(np.diff(is_kept, prepend=False, append=False))]
        rows = IndexRows(
            self.schema,
            b"".join(self.lines[start:end] for start, end in edges.reshape(-1, 2).tolist()),
            (has_row.cumsum() - 1)[self.owners[is_kept]],
            self.id_hashes[is_kept],
            self.text_hashes[has_row],
        )
        return rows, has_row

    def _positions(self, wanted: np.ndarray) -> np.ndarray:
        if not len(self):
            return np.full(len(wanted), -1)
        order = self._hash_order
        found = order[np.searchsorted(self.text_hashes, wanted, sorter=order) % len(self)]
        return np.where(self.text_hashes[found] == wanted, found, -1)

    def _line(self, number: int) -> Any:
        return json.loads(self.lines[self._offsets[number] : self._offsets[number + 1]])

    @functools.cached_property
    def _offsets(self) -> np.ndarray:
        return np.r_[0, np.flatnonzero(np.frombuffer(self.lines, np.uint8) == ord("\n")) + 1]

    @functools.cached_property
    def _grouped(self) -> tuple[np.ndarray, np.ndarray]:
        return np.argsort(self.owners, kind="stable"), np.r_[0, np.bincount(self.owners).cumsum()]

    @functools.cached_property
    def _hash_order(self) -> np.ndarray:
        return np.argsort(self.text_hashes)


def hashes(texts: Iterable[str]) -> np.ndarray:
    """64 bits for each text: enough to tell millions apart."""
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    digests = (hashlib.blake2b(each, digest_size=8).digest() for each in encoded)
    return np.frombuffer(b"".join(digests), "<u8")
