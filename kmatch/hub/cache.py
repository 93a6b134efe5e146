"""Keeps what was worked out from a pretrained model, in kmatch's cache."""

import contextlib
import hashlib
import os
import zipfile
from pathlib import Path

import numpy as np

from kmatch import atomic
from kmatch.download import cache_folder
from kmatch.errors import KmatchError
from kmatch.text.vectors import is_on_hub

Source = str | os.PathLike[str]
"""`hf://NAME`, a folder or a file."""

_VERSION = 1


def read_cached(source: Source, key: object) -> dict[str, np.ndarray] | None:
    """The arrays stored for a model under `key`, if they are there and whole."""
    missing = (OSError, zipfile.BadZipFile, EOFError, KeyError, ValueError)
    with contextlib.suppress(*missing), np.load(_file(source, key)) as arrays:
        return dict(arrays)
    return None


def write_cached(source: Source, key: object, arrays: dict[str, np.ndarray]) -> None:
    """Stores arrays. A cache that cannot be written costs the next run some time, and no more."""
    with contextlib.suppress(KmatchError), atomic.writing(_file(source, key)) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def _file(source: Source, key: object) -> Path:
    identity = str(source)
    if not is_on_hub(source):  # A folder's files may change.
        files = sorted(Path(source).expanduser().resolve().iterdir())
        identity = str([(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    name = hashlib.sha256(f"{_VERSION} {identity} {key}".encode()).hexdigest()[:16]
    return cache_folder() / "subwords" / f"{name}.npz"
