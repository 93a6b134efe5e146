"""A table's text cells, in a fraction of the memory that lists of strings take."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

_ROWS_A_BLOCK = 1024


class Cells:
    """Rows of one width, packed as they come. Each reading makes new lists and strings."""

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        unread = iter(rows)
        blocks = iter(lambda: list(itertools.islice(unread, _ROWS_A_BLOCK)), [])
        self._blocks = list(map(_packed, blocks))
        self._size = sum(map(len, self._blocks))

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, position: int) -> list[str]:
        block, row = divmod(range(self._size)[position], _ROWS_A_BLOCK)
        return self._blocks[block][row].tolist()

    def __iter__(self) -> Iterator[list[str]]:
        return itertools.chain.from_iterable(block.tolist() for block in self._blocks)

    def column(self, place: int) -> list[str]:
        """A column's cells, stripped."""
        cells = itertools.chain.from_iterable(block[:, place].tolist() for block in self._blocks)
        return list(map(str.strip, cells))


def _packed(rows: list[Sequence[str]]) -> np.ndarray:
    try:
        return np.array(rows, np.dtypes.StringDType())
    except UnicodeEncodeError:  # Python's strings may hold half of a surrogate pair.
        return np.array(rows, object)
