"""Finds an export's version, and reads its files only if they are whole."""

import os
import re
import zlib
from pathlib import Path
from typing import Any

from kmatch.errors import InputError
from kmatch.store import names, versions
from kmatch.store.runs import read_if_whole

METADATA, CHECKSUMS = names.EXPORT_METADATA, "checksums.json"
TEXT, WORD_TABLES = "text.json", "words.npz"
GENERAL_GRAPH, SHORT_GRAPH, BATCHES_GRAPH = "model.onnx", "short.onnx", "batches.onnx"
WORD_GRAPH = "words.onnx"  # Only in format 2.
ASSISTANT = "assistant-"
"""Goes before the names of a second stage's files."""

_ADVICE = "Write one with `kmatch export RUN DIR --format onnx`."


def newest_version(path: str | os.PathLike[str]) -> Path:
    """The folder itself if it is one version, or else its highest version."""
    return versions_in(path)[0]


def versions_in(path: str | os.PathLike[str]) -> list[Path]:
    """The folder itself if it is one version, or else its versions, highest first."""
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    if is_version(folder):
        return [folder]
    if not (found := exported_in(folder)):
        raise InputError(f"{folder} holds no export. {_ADVICE}")
    return found[::-1]


def is_version(folder: Path) -> bool:
    """Whether a folder holds one exported model, of any format."""
    is_onnx = (folder / TEXT).is_file() and (folder / CHECKSUMS).is_file()
    return is_onnx or (folder / METADATA).is_file() or (folder / "saved_model.pb").is_file()


def is_numbered(path: Path) -> bool:
    """Whether a server would take this name for a version."""
    return bool(re.fullmatch("[0-9]+", path.name))


def numbered(base: Path) -> list[Path]:
    """All that has a version's name in `base`, lowest first."""
    found = filter(is_numbered, base.iterdir()) if base.is_dir() else ()
    return sorted(found, key=lambda path: int(path.name))


def exported_in(base: Path) -> list[Path]:
    """The exported models in `base`, lowest first."""
    return list(filter(is_version, numbered(base)))


def read_metadata(version: Path) -> dict[str, Any]:
    """One version's metadata. An export of the first release has only its labels."""
    return _json(version, METADATA)


def read(version: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A version's metadata, and its other files by name."""
    about = _json(version, METADATA)
    versions.refuse_newer(version, about, versions.EXPORT)
    if about.get("format") != "onnx":
        raise InputError(f"{version} is not an ONNX export. {_ADVICE}")
    files = {}
    checksums = _json(version, CHECKSUMS)
    for stage in ("", ASSISTANT) if "assistant" in about else ("",):
        for kind in (TEXT, WORD_TABLES, GENERAL_GRAPH, SHORT_GRAPH, BATCHES_GRAPH, WORD_GRAPH):
            if (name := stage + kind) in checksums or kind in (TEXT, GENERAL_GRAPH):
                files[name] = _bytes(version, name)
                if zlib.crc32(files[name]) != checksums.get(name):
                    raise damaged(version, f"{name} has changed since it was written")
    return about, files


def damaged(version: Path, cause: str) -> InputError:
    """The error for a version that is not as kmatch wrote it."""
    return InputError(f"{version} is damaged: {cause}. Copy or export it again.")


def _bytes(version: Path, name: str) -> bytes:
    try:
        return (version / name).read_bytes()
    except FileNotFoundError:
        raise damaged(version, f"{name} is missing") from None


def _json(version: Path, name: str) -> dict[str, Any]:
    if not (found := read_if_whole(version / name)):
        raise damaged(version, f"{name} is missing or cannot be read")
    return found
