"""An index on disk: one zip file, so that a single rename replaces the whole of an older one."""

import contextlib
import io
import json
import os
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError, KmatchError
from kmatch.matching.neighbours import Neighbours
from kmatch.matching.stored_rows import StoredRows

if TYPE_CHECKING:
    from kmatch.matching.finder import Finder

INDEX_FORMAT = 2

_MANIFEST, _ROWS, _STARTS, _VECTORS = "kmatch-index.json", "rows.jsonl", "starts.npy", "vectors"
_MODEL = "model"
_ZIP_HEADER_BYTES = 30
# Nothing is compressed. This leaves room for a file that someone has zipped again.
_LARGEST_EXPANSION = 20
_AGAIN = "Make it again with `kmatch index`."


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


def write(path: Path, opened: "Finder", rows: StoredRows, neighbours: Neighbours) -> None:
    """Writes an index, whole or not at all."""
    check_destination(path)
    manifest = {
        "format_version": INDEX_FORMAT,
        "rows": rows.row_count,
        "columns": rows.columns,
        "trained_columns": opened.columns or [],
    }
    with (
        atomic.writing(path) as draft,
        zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive,
        tempfile.TemporaryDirectory(dir=draft.parent) as folder,
    ):
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.writestr(_ROWS, rows.lines)
        with archive.open(_STARTS, "w") as file:
            np.save(file, rows.starts)
        for name, array in neighbours.arrays().items():
            with archive.open(f"{_VECTORS}/{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array)
        Path(folder, _MODEL).mkdir()
        opened.save(Path(folder, _MODEL))
        for part in sorted(Path(folder, _MODEL).rglob("*")):
            archive.write(part, part.relative_to(folder))


def trained_sides(source: str | os.PathLike[str]) -> list[list[str]]:
    """The left and the right fields that an index's model was trained on, without loading it."""
    with _opened(Path(source).expanduser()) as (_, manifest):
        return manifest["trained_columns"]


def read(source: str | os.PathLike[str]) -> tuple["Finder", StoredRows, Neighbours]:
    """Reads an index. What is damaged or too new is refused before the model is loaded."""
    from kmatch.matching import finder  # Every command that writes a file asks `is_index`.

    path = Path(source).expanduser()
    with tempfile.TemporaryDirectory(prefix="kmatch-") as folder:
        with _opened(path) as (archive, manifest):
            rows, neighbours = _rows_and_vectors(archive, manifest)
            first_text = rows[0]
            archive.extractall(
                folder, [name for name in archive.namelist() if name.startswith(_MODEL)]
            )
        try:
            opened = finder.load_finder(Path(folder, _MODEL))
        except KmatchError as error:
            raise InputError(str(error).replace(folder, str(path))) from None
    vector, stored = opened.encode([first_text]), neighbours.vectors_at(np.arange(1))
    if vector.shape != stored.shape or not np.allclose(vector, stored, atol=0.01):
        raise InputError(f"{path}: its vectors were not made by its model. {_AGAIN}")
    return opened, rows, neighbours


def _rows_and_vectors(
    archive: zipfile.ZipFile, manifest: dict[str, Any]
) -> tuple[StoredRows, Neighbours]:
    unpacked = sum(part.file_size for part in archive.infolist())
    if unpacked > _LARGEST_EXPANSION * Path(archive.filename or "").stat().st_size:
        raise ValueError("it unpacks to far more than its size")
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} fails its checksum")
    starts = np.lib.format.read_array(archive.open(_STARTS), allow_pickle=False)
    rows = StoredRows(manifest["columns"], archive.read(_ROWS), starts)
    neighbours = Neighbours.from_arrays(_vector_arrays(archive))
    if not manifest["rows"] == rows.row_count == starts[-1] or len(rows) != neighbours.size:
        raise ValueError("its rows and its vectors do not belong together")
    return rows, neighbours


def _vector_arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    if _VECTORS in archive.namelist():
        return {"vectors": _vectors_of_format_1(archive.read(_VECTORS))}
    return {
        Path(name).stem: np.lib.format.read_array(archive.open(name), allow_pickle=False)
        for name in archive.namelist()
        if name.startswith(f"{_VECTORS}/")
    }


def _vectors_of_format_1(content: bytes) -> np.ndarray:
    """A NumPy array, or faiss's `IndexRefine`, which ends in its float16 vectors and one float."""
    if not content.startswith(b"IxRF"):
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    width, rows = struct.unpack_from("<iq", content, 4)
    start = len(content) - 4 - 2 * rows * width
    return np.frombuffer(content, "<f2", rows * width, start).reshape(rows, width)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its manifest. Zip, JSON and NumPy each have many errors for damage."""
    if not is_index(path):
        what = "is not an index" if path.exists() else "does not exist"
        raise InputError(f"{path}: {what}. Make one with `kmatch index RUN FILE --out INDEX`.")
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.load(archive.open(_MANIFEST))
            if (version := manifest["format_version"]) > INDEX_FORMAT:
                raise InputError(
                    f"{path}: is an index of format {version}, and this kmatch reads up to "
                    f"{INDEX_FORMAT}. Upgrade kmatch."
                )
            yield archive, manifest
    except Exception as error:
        if isinstance(error, KmatchError | MemoryError) or getattr(error, "errno", None):
            raise
        raise InputError(f"{path}: is damaged ({error!s:.120}). {_AGAIN}") from error
