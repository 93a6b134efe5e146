"""Pretrained vectors for the pieces of words, from the hub or from a file."""

import contextlib
import dataclasses
import functools
import hashlib
import os
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from kmatch import atomic, console
from kmatch.data.download import cache_folder
from kmatch.errors import InputError, KmatchError
from kmatch.hub.subwords import read_piece_table
from kmatch.text.rules import TextRules
from kmatch.text.vectors import is_model_folder, is_on_hub, read_vectors
from kmatch.text.vocabulary import principal_components

DEFAULT_VECTORS = "hf://sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_WIDTH = 128
_CACHE_VERSION = 1
_Source = str | os.PathLike[str]


class _UnreadableError(InputError):
    """A model whose files cannot all be had."""


@dataclasses.dataclass(frozen=True, eq=False)
class Pieces:
    """Words or subwords, each with a row of `vectors`."""

    names: list[str]
    vectors: np.ndarray
    subwords: bool


def default_pieces(rules: TextRules, width: int | None) -> Pieces | None:
    """The default vectors, or None, with a warning, if they are out of reach."""
    try:
        return read_pieces(DEFAULT_VECTORS, rules, width)
    except _UnreadableError:
        console.warn(
            f"The hub cannot be reached for {DEFAULT_VECTORS}, so training goes on with spelling "
            "alone, which is less accurate. --vectors takes a copy of that model's folder, or none."
        )
        return None


def read_pieces(
    source: _Source,
    rules: TextRules,
    width: int | None,
    wanted: Collection[str] = (),
    extra: int = 0,
) -> Pieces:
    """Reads vectors, centres them, and narrows them to `width`: by default, to at most 128.

    Args:
        source: `hf://NAME`, a model's folder, or what `read_vectors` takes.
        rules: Pieces are folded as text is.
        width: How many principal components to keep.
        wanted: For a file, as in `read_vectors`.
        extra: Likewise.
    """
    if is_on_hub(source) or is_model_folder(source):
        return _folded(*_cached_table(source, width), rules)
    found = read_vectors(source, wanted, extra, functools.partial(_as_in_text, rules))
    kept = [row for row, word in enumerate(found.words) if word]
    return Pieces([found.words[row] for row in kept], _narrowed(found.table[kept], width), False)


def _as_in_text(rules: TextRules, word: str) -> str:
    """The token that text would have for a file's word, or nothing if it would have several."""
    if word.isascii() and word.isalpha():  # Most are, and a file may have millions.
        return word.lower()
    tokens = rules.words(word)
    return tokens[0] if len(tokens) == 1 else ""


def _cache_file(source: _Source, width: int | None) -> Path:
    identity = str(source)
    if not is_on_hub(source):  # A folder's files may change.
        files = sorted(Path(source).expanduser().resolve().iterdir())
        identity = str([(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    name = hashlib.sha256(f"{_CACHE_VERSION} {identity} {width}".encode()).hexdigest()[:16]
    return cache_folder() / "subwords" / f"{name}.npz"


def _cached_table(source: _Source, width: int | None) -> tuple[list[str], np.ndarray]:
    file = _cache_file(source, width)
    missing = (OSError, zipfile.BadZipFile, EOFError, KeyError, ValueError)
    with contextlib.suppress(*missing), np.load(file) as arrays:
        return arrays["names"].tolist(), arrays["vectors"]
    try:
        names, table = read_piece_table(source)
    except InputError as error:
        raise _UnreadableError(*error.args) from error
    vectors = _narrowed(table, width)
    # A cache that cannot be written costs the next run some time, and nothing else.
    with contextlib.suppress(KmatchError), atomic.writing(file) as draft:
        np.savez(draft, names=names, vectors=vectors)
    return names, vectors


def _narrowed(table: np.ndarray, width: int | None) -> np.ndarray:
    width = width or min(table.shape[1], DEFAULT_WIDTH)
    # Zeros join the rows, so that a table of one row, or of none, has a centre too.
    table = principal_components(np.pad(table, [(0, 1), (0, 0)]).astype(np.float64), width)[:-1]
    # Only directions count, and at this size half precision holds any table.
    return (table / (np.abs(table).max(initial=0) or 1) * 16).astype(np.float16)


def _folded(names: list[str], vectors: np.ndarray, rules: TextRules) -> Pieces:
    """Where several pieces fold to one, that already spelled so wins, or else the first."""
    rows: dict[str, int] = {}
    for row, name in enumerate(names):
        folded = name.translate(rules.table)
        if folded and " " not in folded and (folded == name or folded not in rows):
            rows[folded] = row
    return Pieces(list(rows), vectors[list(rows.values())], subwords=True)
