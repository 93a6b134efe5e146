"""Reads pairs from a file."""

import gzip
from collections.abc import Sequence
from typing import Any

from kmatch.data.pairs import Pairs


def read(
    path: Any, *, columns: str | Sequence[str | int] | None = None, skip_bad_rows: bool = False
) -> Pairs:
    """Reads a gzipped, tab-separated file of text1, text2, label and perhaps group."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [line.rstrip("\n").split("\t") for line in file][1:]
    return Pairs(*zip(*rows, strict=True), source=str(path), lines=range(2, len(rows) + 2))
