"""Tells the files that kmatch wrote from the user's, which it never replaces."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from kmatch import atomic
from kmatch.errors import InputError
from kmatch.inference import export as layout
from kmatch.store import names
from kmatch.store.archives import read_npz
from kmatch.store.index import is_index

_HEAD_BYTES = 4096
# How every release has begun these files, so that one that is cut short is still known.
_JSON_START = re.compile(rb'\{\s*"format_version":')
_PAGE_START = re.compile(rb"<!doctype html>.* \xc2\xb7 kmatch</title>", re.DOTALL)
_SCORES_START = re.compile(rb"PK\x03\x04.{26}(?:dev|test)_probabilities\.npy", re.DOTALL)


def refuse_foreign(folder: Path, files: Iterable[str]) -> None:
    """Raises `InputError` if one of `files` is in `folder`, and kmatch did not write it."""
    for path in (folder / name for name in files):
        if os.path.lexists(path) and not _is_recognised(path):
            raise InputError(
                f"{path} was not written by kmatch, which would replace it. "
                "Move it, or choose another folder."
            )


def check_file(path: Path, may_be_index: bool = False, may_be_folder: bool = False) -> None:
    """Refuses a place where no file could be put, or where one would spoil a stored model."""
    if path.exists() and not (path.is_file() or (may_be_folder and path.is_dir())):
        raise InputError(f"{path}: is a folder or a device. Give --out the name of a file.")
    if not may_be_index and is_index(path):
        raise InputError(f"{path}: is an index. Give --out another name.")
    if owner := owner_of(path):
        raise InputError(f"{path}: belongs to {owner}. Give --out another name.")
    atomic.check_folder(Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent)


def owner_of(path: Path) -> str | None:
    """The run, comparison or export that `path` is a part of, in words."""
    for place in (path.absolute(), Path(os.path.realpath(path))):
        folder, name = place.parent, place.name.lower()  # Some file systems ignore case.
        if name in names.RUN_FILES and (folder / names.RECORD).is_file():
            return f"the run in {folder}"
        if name in names.COMPARISON_FILES and any(folder.glob(f"*/seed*/{names.RECORD}")):
            return f"the comparison in {folder}"
        if name.endswith(".keras") and place.exists():
            return "a saved model"
        if version := next(filter(layout.is_version, place.parents[:2]), None):
            return f"the export in {version}"
        if name.startswith("events.out.tfevents."):
            return "TensorBoard's logs"
    return None


def _is_recognised(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name == names.TEACHER_SCORES and (arrays := read_npz(path)):
        return arrays.keys() == {"key", "logits"}
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    start = {".json": _JSON_START, ".html": _PAGE_START}.get(path.suffix)
    start = _SCORES_START if path.name == names.SCORES else start
    return not head or bool(start and start.match(head))
