"""Writes that either finish or leave no trace."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kmatch.errors import InputError, KmatchError

DRAFT_PREFIX = ".partial-kmatch-"


@contextlib.contextmanager
def writing(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path at which to make a file or folder, then moves it to `destination` whole.

    The draft has the destination's name, since some writers go by the suffix. A symbolic link is
    written through, and what is replaced hands on its permissions.
    """
    destination = Path(destination)
    try:
        target = Path(os.path.realpath(destination))
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise OSError("it is a device or a pipe")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=target.parent) as folder:
            draft = Path(folder) / destination.name
            yield draft
            _flush(draft)
            copy_permissions(target, draft)
            draft.replace(target)
        _flush_name(target)
    except OSError as error:
        raise KmatchError(f"{destination}: cannot be written: {error.strerror or error}.") from None


def write_text(destination: str | os.PathLike[str], text: str) -> None:
    with writing(destination) as draft:
        draft.write_text(text, encoding="utf-8")


def copy_permissions(old: Path, new: Path) -> None:
    """Gives `new` the mode of `old`, if there is one, and its owner where that is allowed."""
    try:
        status = old.stat()
    except FileNotFoundError:
        return
    if hasattr(os, "chown"):
        for owner in (status.st_uid, -1):  # Failing the owner, the group alone.
            with contextlib.suppress(OSError):
                os.chown(new, owner, status.st_gid)
    with contextlib.suppress(PermissionError):  # Some file systems have no modes.
        shutil.copymode(old, new)


def remove_drafts(folder: Path) -> None:
    """Clears what a killed process left in a folder that nothing else is writing to."""
    for draft in folder.glob(f"{DRAFT_PREFIX}*"):
        shutil.rmtree(draft, ignore_errors=True)


def _flush(draft: Path) -> None:
    # Without this, a power cut can keep the rename and lose the contents.
    for path in draft.rglob("*") if draft.is_dir() else [draft]:
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())


def _flush_name(path: Path) -> None:
    # Without this, a power cut can undo the rename. Not every system can flush a folder.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def check_folder(folder: Path) -> None:
    """Refuses a folder that could not be made or written in."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, where a folder is needed. Name another.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: you may not write in this folder. Name another.")
