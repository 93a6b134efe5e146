"""The file in which a run on known matches remembers its labels. Rows are known by hashes alone."""

import dataclasses
from pathlib import Path

import numpy as np

from kmatch import atomic
from kmatch.store import archives, names, versions


@dataclasses.dataclass(frozen=True, eq=False)
class StoredLabels:
    """The labelled rows of the training tables, and what was said of them.

    Attributes:
        keys: `[rows, 2]`: a hash of each row's id and fields, and one of its fields alone.
        is_right: Whether each row was in the second table.
        classes: A number from 1 for each row's cluster, or 0 if the user gave it none.
        matches: `[n, 2]` places in `keys`.
        non_matches: The same for the pairs that were labelled as different.
    """

    keys: np.ndarray
    is_right: np.ndarray
    classes: np.ndarray
    matches: np.ndarray
    non_matches: np.ndarray


def read(run: Path) -> StoredLabels | None:
    """None for a run of a release that kept no labels."""
    path = run / names.LABELS
    if not path.exists():
        return None
    remedy = "Restore it from a copy, or train again."
    with path.open("rb") as file, archives.opened(file, path, remedy) as archive:
        version = archives.read_array(archive, "format_version.npy").item()
        versions.refuse_newer(path, {"format_version": version}, versions.LABELS)
        fields = dataclasses.fields(StoredLabels)
        return StoredLabels(*(archives.read_array(archive, f"{x.name}.npy") for x in fields))


def write(run: Path, stored: StoredLabels) -> None:
    """Writes it into a run, whole or not at all."""
    with atomic.writing(run / names.LABELS) as draft, draft.open("wb") as file:
        np.savez_compressed(file, format_version=versions.LABELS, **vars(stored))
