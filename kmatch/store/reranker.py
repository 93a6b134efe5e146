"""The ONNX form of a reranker: the files of an ONNX export, in one zip file."""

import dataclasses
import io
import json
import zipfile
from pathlib import Path
from typing import Any

from kmatch.store import archives, versions

REMEDY = "Restore it from a copy, or make it again."

_SETTINGS = "kmatch.json"


@dataclasses.dataclass(frozen=True)
class StoredReranker:
    """All that is in the file.

    Attributes:
        about: The export's metadata.
        files: Its other files, by name.
        label_weights: How much each label's probability says for a match. Empty for scores.
    """

    about: dict[str, Any]
    files: dict[str, bytes]
    label_weights: list[float]


def to_bytes(stored: StoredReranker) -> bytes:
    settings = {
        "format_version": versions.EXPORT,
        "about": stored.about,
        "label_weights": stored.label_weights,
    }
    members = {_SETTINGS: json.dumps(settings).encode(), **stored.files}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def from_bytes(content: bytes, source: Path) -> StoredReranker:
    """Reads a file. Messages call it `source`."""
    with archives.opened(io.BytesIO(content), source, REMEDY) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        settings = json.loads(files.pop(_SETTINGS))
        versions.refuse_newer(source, settings, versions.EXPORT)
        return StoredReranker(settings["about"], files, settings["label_weights"])
