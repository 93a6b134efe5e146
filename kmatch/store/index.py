"""The file of an index: one zip file, so that a single rename replaces the whole of an older one.

It is read in memory, and nothing in it can name another file.
"""

import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError
from kmatch.store import archives, first_stage, names, upgrade, versions

REMEDY = "Make it again with `kmatch index`."

_MANIFEST, _ROWS, _STARTS = "kmatch-index.json", "rows.jsonl", "starts.npy"
_VECTORS, _MODEL = "vectors/", "model/"
_VECTORS_OF_FORMAT_1 = "vectors"
_ZIP_HEADER_BYTES = 30


@dataclasses.dataclass(frozen=True, eq=False)
class StoredIndex:
    """All that is in the file.

    Attributes:
        columns: The table's columns.
        lines: A line of JSON for each row, `[id, text, cells]`, with those of one text together.
        starts: Each distinct text's first line, and last the number of lines.
        vectors: The arrays of the distinct texts' `Neighbours`, by name.
        first_stage: What made the vectors.
        reranker: If a search needs one, its file by name: its ONNX form, or else a Keras model.
    """

    columns: list[str]
    lines: bytes
    starts: np.ndarray
    vectors: dict[str, np.ndarray]
    first_stage: first_stage.StoredFirstStage
    reranker: dict[str, bytes]


def is_index(path: Path) -> bool:
    """Whether a file begins as an index does, even if the rest is damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(100)[_ZIP_HEADER_BYTES:].startswith(_MANIFEST.encode())


def check_destination(path: Path) -> None:
    """Refuses to put an index in the place of anything but an index."""
    is_free = not path.exists() or (path.is_file() and not path.stat().st_size)
    if not (is_free or is_index(path)):
        what = "is a folder, and an index is one file" if path.is_dir() else "is not an index"
        raise InputError(f"{path}: {what}, so it is not replaced. Give --out another name.")


def write(path: Path, index: StoredIndex) -> None:
    """Writes an index, whole or not at all."""
    check_destination(path)
    manifest = {
        "format_version": versions.INDEX,
        "rows": int(index.starts[-1]),
        "columns": index.columns,
    }
    model = {names.FIRST_STAGE: first_stage.to_bytes(index.first_stage), **index.reranker}
    with atomic.writing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.writestr(_ROWS, index.lines)
        archives.write_array(archive, _STARTS, index.starts)
        for name, array in index.vectors.items():
            archives.write_array(archive, f"{_VECTORS}{name}.npy", array)
        for name, content in model.items():
            archive.writestr(_MODEL + name, content)


def read(path: Path) -> StoredIndex:
    """Reads an index of any format so far."""
    if not is_index(path):
        what = "is not an index" if path.exists() else "does not exist"
        raise InputError(f"{path}: {what}. Make one with `kmatch index RUN FILE --out INDEX`.")
    with path.open("rb") as file, archives.opened(file, path, REMEDY) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        versions.refuse_newer(path, manifest, versions.INDEX)
        stage = first_stage.from_bytes(archive.read(_MODEL + names.FIRST_STAGE), path)
        if _VECTORS_OF_FORMAT_1 in archive.namelist():
            vectors = upgrade.index_vectors(
                archive.read(_VECTORS_OF_FORMAT_1), stage.table.shape[1]
            )
        else:
            vectors = _read_vectors(archive)
        index = StoredIndex(
            columns=manifest["columns"],
            lines=archive.read(_ROWS),
            starts=archives.read_array(archive, _STARTS),
            vectors=vectors,
            first_stage=stage,
            reranker=_read_reranker(archive),
        )
        rows_agree = manifest["rows"] == index.lines.count(b"\n") == index.starts[-1]
        if not rows_agree or len(index.starts) - 1 != len(vectors["vectors"]):
            raise ValueError("its rows and its vectors do not belong together")
        return index


def _read_vectors(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    members = [name for name in archive.namelist() if name.startswith(_VECTORS)]
    return {Path(name).stem: archives.read_array(archive, name) for name in members}


def _read_reranker(archive: zipfile.ZipFile) -> dict[str, bytes]:
    held = [name for name in (names.RERANKER, names.MODEL) if _MODEL + name in archive.namelist()]
    return {name: archive.read(_MODEL + name) for name in held}
