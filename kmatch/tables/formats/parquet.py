"""Parquet files and folders of them, read a batch at a time."""

import itertools
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kmatch.errors import InputError
from kmatch.tables.formats.dataframe import arrow_values
from kmatch.tables.formats.grid import Grid, typed_grid
from kmatch.tables.formats.input_file import BOMB_RATIO, InputFile

_BATCH = 1024
# More than for an archive, since Parquet stores a repeated text only once.
_ALLOWED_BYTES = 500_000_000
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def recognises(file: InputFile) -> bool:
    """Goes by the format's first bytes."""
    return file.head.startswith(b"PAR1\x15") or bool(file.parts)


def grids(file: InputFile) -> list[Grid]:
    """The one table, if it unpacks to a size that is in proportion."""
    paths = file.parts or [file.plain_path()]
    first, *others = schemas = _checked_schemas(file, paths)
    partitions = [_partition(file, path, first.names) for path in paths]
    for path, schema, partition in zip(paths, schemas, partitions, strict=True):
        if (schema.names, partition.keys()) != (first.names, partitions[0].keys()):
            raise InputError(f"{path}: has other columns than {paths[0]}, so they are no table.")

    def values() -> Iterator[tuple[Any, ...]]:
        for path, partition in zip(paths, partitions, strict=True):
            with file.library("pyarrow.parquet", "Parquet") as pq, pq.ParquetFile(path) as table:
                for batch in table.iter_batches(_BATCH, use_threads=False):
                    fixed = map(itertools.repeat, partition.values())
                    yield from zip(*map(arrow_values, batch.columns), *fixed, strict=False)

    types = first.types if all(schema.types == first.types for schema in others) else ()
    return [typed_grid("Parquet", values, [*first.names, *partitions[0]], types)]


def _checked_schemas(file: InputFile, paths: list[Path]) -> list[Any]:
    schemas, packed, unpacked = [], sum(path.stat().st_size for path in paths), 0
    for path in paths:
        with file.library("pyarrow.parquet", "Parquet") as pq, pq.ParquetFile(path) as table:
            schemas.append(table.schema_arrow)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            sizes = [group.total_byte_size for group in groups]
            file.refuse_bomb(sum(sizes), packed)
            # Only reading shows what repeats add up to, and one row may be as large as its group.
            rows = min(max(BOMB_RATIO * packed // max([1, *sizes]), 8), _BATCH)
            for batch in table.iter_batches(rows, use_threads=False):
                unpacked += sum(_plain(column).nbytes for column in batch.columns)
                file.refuse_bomb(unpacked, packed, _ALLOWED_BYTES)
    return schemas


def _partition(file: InputFile, path: Path, stored: list[str]) -> dict[str, str | None]:
    """The columns that stand in the names of a part's folders, as in `country=FR`."""
    folders = path.parent.relative_to(Path(file.name).expanduser()).parts if file.parts else ()
    pairs = (map(urllib.parse.unquote, name.split("=", 1)) for name in folders if "=" in name)
    return {
        name: None if value == _NO_PARTITION else value
        for name, value in pairs
        if name not in stored
    }


def _plain(column: Any) -> Any:
    return column.dictionary_decode() if hasattr(column, "dictionary") else column
