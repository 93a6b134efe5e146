"""Keeps what was worked out from a pretrained model, in kmatch's cache."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import atomic
from kmatch.download import cache_folder
from kmatch.errors import KmatchError
from kmatch.store.archives import read_npz, write_npz
from kmatch.text.vectors import is_on_hub

Source = str | os.PathLike[str]
"""`hf://NAME`, a folder or a file."""

_VERSION = 2


def pinned(source: Source) -> str:
    """A name on the hub, at the commit that it had when vectors were first worked out from it.

    So all the arrays of one name come from one commit, and finding them needs no network.
    """
    with contextlib.suppress(OSError):
        return _commit_file(source).read_text("utf-8")
    return str(source)


def pin(source: Source, name_at_commit: str) -> None:
    """Sets what `pinned` gives, unless that is set."""
    if not (file := _commit_file(source)).exists():
        with contextlib.suppress(KmatchError):
            atomic.write_text(file, name_at_commit)


def read_cached(source: Source, key: object) -> dict[str, np.ndarray] | None:
    """The arrays stored for a model under `key`, if they are there and whole."""
    with contextlib.suppress(OSError):
        return read_npz(_file(source, key)) or None
    return None


def write_cached(source: Source, key: object, arrays: dict[str, Any]) -> None:
    """Stores arrays. A cache that cannot be written costs the next run some time, and no more."""
    with contextlib.suppress(KmatchError):
        write_npz(_file(source, key), **arrays)


def _file(source: Source, key: object) -> Path:
    identity = pinned(source)
    if not is_on_hub(source):  # A folder's files may change.
        files = sorted(Path(source).expanduser().resolve().iterdir())
        identity = str([(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    return _place(f"{identity} {key}").with_suffix(".npz")


def _commit_file(source: Source) -> Path:
    return _place(str(source)).with_suffix(".commit")


def _place(identity: str) -> Path:
    name = hashlib.sha256(f"{_VERSION} {identity}".encode()).hexdigest()[:16]
    return cache_folder() / "subwords" / name
