"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kmatch.tables.formats.grid import Grid, typed_grid
from kmatch.tables.formats.input_file import BOMB_RATIO, InputFile

_BATCH = 1024
# More than for an archive, since Parquet stores a repeated text only once.
_ALLOWED_BYTES = 500_000_000


def recognises(file: InputFile) -> bool:
    """Goes by the format's first bytes."""
    return file.head.startswith(b"PAR1\x15")


def grids(file: InputFile) -> list[Grid]:
    """The file's one table, if it unpacks to a size that is in proportion."""
    path = file.plain_path()
    with file.library("pyarrow.parquet", "Parquet") as parquet, parquet.ParquetFile(path) as table:
        schema, packed, unpacked = table.schema_arrow, path.stat().st_size, 0
        sizes = [table.metadata.row_group(n).total_byte_size for n in range(table.num_row_groups)]
        file.refuse_bomb(sum(sizes), packed)
        # Only reading shows what repeats add up to, and one row may be as large as its row group.
        rows = min(max(BOMB_RATIO * packed // max([1, *sizes]), 8), _BATCH)
        for batch in table.iter_batches(rows, use_threads=False):
            unpacked += sum(_plain(column).nbytes for column in batch.columns)
            file.refuse_bomb(unpacked, packed, _ALLOWED_BYTES)

    def values() -> Iterator[tuple[Any, ...]]:
        with file.library("pyarrow.parquet", "Parquet"), parquet.ParquetFile(path) as table:
            for batch in table.iter_batches(_BATCH, use_threads=False):
                yield from zip(*map(_values, batch.columns), strict=True)

    return [typed_grid("Parquet", values, schema.names, schema.types)]


def _plain(column: Any) -> Any:
    return column.dictionary_decode() if hasattr(column, "dictionary") else column


def _values(column: Any) -> list[Any]:
    if column.type == "float32":  # Kept narrow, so that it is written with its own digits.
        return [None if value is None else np.float32(value) for value in column.to_pylist()]
    return list(column.to_pylist())
