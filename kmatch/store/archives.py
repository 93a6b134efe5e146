"""Reads zip files of arrays and JSON that may be damaged, or come from anyone."""

import contextlib
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError, KmatchError

# Real files compress far less than this. A small one may unpack to the least size in any case.
_LARGEST_EXPANSION, _LEAST_SIZE = 20, 1 << 26


@contextlib.contextmanager
def opened(file: IO[bytes], source: object, remedy: str) -> Iterator[zipfile.ZipFile]:
    """Yields the archive. Any sign of damage in the block becomes an `InputError`.

    That names the `source`, and ends with the `remedy`.
    """
    try:
        size = file.seek(0, os.SEEK_END)
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, size)
            yield archive
    except (KmatchError, MemoryError):
        raise
    except Exception as error:  # Zip, JSON and NumPy each have many errors for damage.
        raise InputError(f"{source}: is damaged ({error!s:.120}). {remedy}") from error


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """One member's array. Reading it to its end checks its checksum."""
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise ValueError(f"{name} holds more than an array")
    return array


def write_array(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    """Adds an array, without a copy of it in memory."""
    with archive.open(name, "w", force_zip64=True) as member:
        np.save(member, array, allow_pickle=False)


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """The arrays in a file that NumPy wrote. There are none if it is missing or damaged."""
    damaged = OSError, zipfile.BadZipFile, zlib.error, EOFError, ValueError
    with contextlib.suppress(*damaged), np.load(path) as arrays:
        return dict(arrays)
    return {}


def write_npz(path: Path, *unnamed: np.ndarray, **named: Any) -> None:
    """Writes arrays, whole or not at all."""
    with atomic.writing(path) as draft:
        np.savez(draft, *unnamed, **named)


def _check_size(archive: zipfile.ZipFile, size: int) -> None:
    members = archive.infolist()
    # Python puts no bound on what bzip2 or LZMA unpack at a time.
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
        raise ValueError("it is compressed in a way that kmatch never uses")
    if sum(member.file_size for member in members) > max(_LARGEST_EXPANSION * size, _LEAST_SIZE):
        raise ValueError("it unpacks to far more than its size")
