"""Writes that either finish or leave no trace."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kmatch.errors import KmatchError

_DRAFT_PREFIX = ".partial-"


@contextlib.contextmanager
def writing(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path at which to make a file or folder, then moves it to `destination` whole.

    The draft has the destination's name, since some writers go by the suffix.
    """
    destination = Path(destination)
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=destination.parent) as folder:
            draft = Path(folder) / destination.name
            yield draft
            _flush(draft)
            draft.replace(destination)
    except OSError as error:
        raise KmatchError(f"{destination}: cannot be written: {error.strerror or error}.") from None


def write_text(destination: str | os.PathLike[str], text: str) -> None:
    """Writes UTF-8 text atomically."""
    with writing(destination) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_drafts(folder: Path) -> None:
    """Clears what a killed process left in a folder that nothing else is writing to."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        shutil.rmtree(draft, ignore_errors=True)


def _flush(draft: Path) -> None:
    # Without this, a power cut can keep the rename and lose the contents.
    for path in draft.rglob("*") if draft.is_dir() else [draft]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
