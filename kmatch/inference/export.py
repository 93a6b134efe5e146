"""Finds an export's version, and reads its files only if they are whole."""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from kmatch.errors import InputError
from kmatch.store import names, versions

METADATA, CHECKSUMS = names.EXPORT_METADATA, "checksums.json"
TEXT, WORD_TABLES = "text.json", "words.npz"
GENERAL_GRAPH, SHORT_GRAPH, WORD_GRAPH = "model.onnx", "short.onnx", "words.onnx"

_ADVICE = "Write one with `kmatch export RUN DIR --format onnx`."


def newest_version(path: str | os.PathLike[str]) -> Path:
    """The folder itself if it is one version, or else its highest version."""
    return versions_in(path)[0]


def versions_in(path: str | os.PathLike[str]) -> list[Path]:
    """The folder itself if it is one version, or else its versions, highest first."""
    folder = Path(path).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    if _is_version(folder):
        return [folder]
    versions = [x for x in folder.iterdir() if re.fullmatch("[0-9]+", x.name) and _is_version(x)]
    if not versions:
        raise InputError(f"{folder} holds no export. {_ADVICE}")
    return sorted(versions, key=lambda version: int(version.name), reverse=True)


def read(version: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A version's metadata, and its other files by name."""
    about = _json(version, METADATA)
    versions.refuse_newer(version, about, versions.EXPORT)
    if about.get("format") != "onnx":
        raise InputError(f"{version} is not an ONNX export. {_ADVICE}")
    files = {}
    checksums = _json(version, CHECKSUMS)
    for name in (TEXT, WORD_TABLES, GENERAL_GRAPH, SHORT_GRAPH, WORD_GRAPH):
        if name in checksums or name in (TEXT, GENERAL_GRAPH):
            files[name] = _bytes(version, name)
            if zlib.crc32(files[name]) != checksums.get(name):
                raise damaged(version, f"{name} has changed since it was written")
    return about, files


def damaged(version: Path, cause: str) -> InputError:
    """The error for a version that is not as kmatch wrote it."""
    return InputError(f"{version} is damaged: {cause}. Copy or export it again.")


def _is_version(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (METADATA, CHECKSUMS, GENERAL_GRAPH))


def _bytes(version: Path, name: str) -> bytes:
    try:
        return (version / name).read_bytes()
    except FileNotFoundError:
        raise damaged(version, f"{name} is missing") from None


def _json(version: Path, name: str) -> dict[str, Any]:
    content = _bytes(version, name)
    try:
        found = json.loads(content)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise damaged(version, f"{name} cannot be read")
    return found
