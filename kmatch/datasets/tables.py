"""Prepared splits in the cache: gzipped, unquoted tables, laid out as `$KMATCH_DATA` is."""

import gzip
import zlib
from pathlib import Path

from kmatch import atomic
from kmatch.data.pairs import Pairs
from kmatch.errors import InputError

_HEADER = ("text1", "text2", "label", "group")


def write(path: Path, pairs: Pairs) -> None:
    """Stores labelled pairs whose texts hold no tabs or line breaks."""
    columns = [field for field in (pairs.texts1, pairs.texts2, pairs.labels, pairs.groups) if field]
    with (
        atomic.writing(path) as draft,
        gzip.open(draft, "wt", compresslevel=3, encoding="utf-8", newline="\n") as file,
    ):
        print(*_HEADER[: len(columns)], sep="\t", file=file)
        for row in zip(*columns, strict=True):
            file.write("\t".join(map(str, row)) + "\n")


def read(path: Path) -> Pairs:
    """Reads back exactly what `write` stored, with no guess about quotes or columns."""
    try:
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
            header, *rows = (line.removesuffix("\n").split("\t") for line in file)
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        fields = [columns[name] for name in _HEADER[: max(3, len(header))]]
    except (EOFError, KeyError, ValueError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path}: is damaged. Remove it to have it made again.") from None
    return Pairs(*fields, source=str(path), lines=range(2, len(rows) + 2))
