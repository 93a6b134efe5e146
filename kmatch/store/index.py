"""The file of an index: one zip file, so that a single rename replaces the whole of an older one.

It is read in memory, and nothing in it can name another file.
"""

import contextlib
import dataclasses
import json
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import atomic
from kmatch.errors import InputError, KmatchError
from kmatch.store import archives, first_stage, names, upgrade, versions

REMEDY = "Make it again with `kmatch index`."

Arrays = dict[str, np.ndarray]

_MANIFEST, _ROWS, _VOCABULARY, _MODEL = "kmatch-index.json", "rows.jsonl", "words.json", "model/"
_MODEL_FILES = (names.RERANKER, names.MODEL, names.EMBEDDER, names.EMBEDDER_SETTINGS)
_VECTORS_OF_FORMAT_1 = "vectors"
_ZIP_HEADER_BYTES = 30


@dataclasses.dataclass(frozen=True)
class Schema:
    """The columns of an index's table.

    Attributes:
        columns: All their names.
        fields: Those that make a row's text.
        record_fields: Those that a query which is a record is compared with.
        id_column: The one that the ids are from. With none, the rows are numbered.
        last_number: The highest number that a row has had, which no new row gets again.
    """

    columns: list[str]
    fields: list[str]
    record_fields: list[str]
    id_column: str | None
    last_number: int = 0


@dataclasses.dataclass(frozen=True, eq=False)
class StoredWords:
    """The terms that BM25 counts. `counts` has the parts of a compressed sparse column matrix."""

    language: str
    stop_words: list[str]
    vocabulary: list[str]
    counts: Arrays


@dataclasses.dataclass(frozen=True, eq=False)
class StoredIndex:
    """All that is in the file. Format 1 has no `rows`, `passages` or `words`.

    Attributes:
        schema: The table's columns.
        lines: A line of JSON for each row: `[id, text, cells]`.
        rows: The other arrays of `IndexRows`.
        passages: Each passage's text and span.
        words: The passages' terms.
        vectors: The arrays of their `Neighbours`.
        is_trained: Whether a trained model ranks the rows.
        first_stage: The text rules and, unless there is an embedder, what made the vectors.
        model_files: The files of any reranker or embedder, by name.
    """

    schema: Schema
    lines: bytes
    rows: Arrays
    passages: Arrays
    words: StoredWords | None
    vectors: Arrays
    is_trained: bool
    first_stage: first_stage.StoredFirstStage
    model_files: dict[str, bytes]


def is_index(path: Path) -> bool:
    """Whether a file begins as an index does, even if the rest is damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(100)[_ZIP_HEADER_BYTES:].startswith(_MANIFEST.encode())


def check_source(path: Path) -> None:
    """Refuses to read anything but an index."""
    if not is_index(path):
        what = "is not an index" if path.exists() else "does not exist"
        raise InputError(f"{path}: {what}. Make one with `kmatch index FILE --out INDEX`.")


def check_destination(path: Path) -> None:
    """Refuses to put an index in the place of anything but an index."""
    is_free = not path.exists() or (path.is_file() and not path.stat().st_size)
    if not (is_free or is_index(path)):
        what = "is a folder, and an index is one file" if path.is_dir() else "is not an index"
        raise InputError(f"{path}: {what}, so it is not replaced. Give --out another name.")


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Waits for any other writer of this index. Readers need no lock."""
    import filelock

    target = Path(os.path.realpath(path))
    try:
        lock = filelock.FileLock(target.with_name(f".{target.name}.kmatch-lock"))
        lock.acquire()
    except OSError as error:
        raise KmatchError(f"{path}: cannot be written: {error.strerror or error}.") from None
    try:
        yield
    finally:
        lock.release()


def write(path: Path, index: StoredIndex) -> None:
    """Writes an index, whole or not at all."""
    check_destination(path)
    words = index.words
    assert words is not None
    manifest = {
        "format_version": versions.INDEX,
        "rows": len(index.rows["owners"]),
        **dataclasses.asdict(index.schema),
        "is_trained": index.is_trained,
        "language": words.language,
        "stop_words": words.stop_words,
    }
    groups = {"rows": index.rows, "passages": index.passages, "words": words.counts}
    model = {names.FIRST_STAGE: first_stage.to_bytes(index.first_stage), **index.model_files}
    with atomic.writing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.writestr(_ROWS, index.lines)
        archive.writestr(_VOCABULARY, json.dumps(words.vocabulary))
        for group, arrays in (groups | {"vectors": index.vectors}).items():
            for name, array in arrays.items():
                archives.write_array(archive, f"{group}/{name}.npy", array)
        for name, content in model.items():
            archive.writestr(_MODEL + name, content)


def read(path: Path) -> StoredIndex:
    """Reads an index of any format so far."""
    check_source(path)
    with path.open("rb") as file, archives.opened(file, path, REMEDY) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        versions.refuse_newer(path, manifest, versions.INDEX)
        stage = first_stage.from_bytes(archive.read(_MODEL + names.FIRST_STAGE), path)
        lines, members = archive.read(_ROWS), archive.namelist()
        if manifest["rows"] != lines.count(b"\n"):
            raise ValueError("its rows and its vectors do not belong together")
        if _VECTORS_OF_FORMAT_1 in members:
            content = archive.read(_VECTORS_OF_FORMAT_1)
            vectors, words = upgrade.index_vectors(content, stage.table.shape[1]), None
            manifest = upgrade.index_manifest(manifest, lines)
        else:
            vectors, words = _read_arrays(archive, "vectors"), _read_words(archive, manifest)
        return StoredIndex(
            schema=Schema(**{x.name: manifest[x.name] for x in dataclasses.fields(Schema)}),
            lines=lines,
            rows=_read_arrays(archive, "rows"),
            passages=_read_arrays(archive, "passages"),
            words=words,
            vectors=vectors,
            is_trained=manifest["is_trained"],
            first_stage=stage,
            model_files={
                x: archive.read(_MODEL + x) for x in _MODEL_FILES if _MODEL + x in members
            },
        )


def _read_arrays(archive: zipfile.ZipFile, group: str) -> Arrays:
    members = [name for name in archive.namelist() if name.startswith(f"{group}/")]
    return {Path(name).stem: archives.read_array(archive, name) for name in members}


def _read_words(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> StoredWords:
    vocabulary, counts = json.loads(archive.read(_VOCABULARY)), _read_arrays(archive, "words")
    return StoredWords(manifest["language"], manifest["stop_words"], vocabulary, counts)
