"""The least certain pairs, in a file for a person to label and for training to read back."""

import contextlib
import os
from pathlib import Path

import numpy as np

from kmatch import console
from kmatch.data.id_pairs import REVIEW_COLUMNS
from kmatch.errors import InputError, positive
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Records
from kmatch.tables.whole_table import read_whole_table
from kmatch.tables.writing import write_table

REVIEW_SIZE = 100


class Review:
    """Where a review file goes. Making one checks that no work of the user's is there."""

    def __init__(self, path: str | os.PathLike[str], size: int = REVIEW_SIZE) -> None:
        self.path, self.size = Path(path).expanduser(), positive("--review-size", size)
        if self.path.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"{path}: a review file is written as .csv or .tsv. Name it so.")
        self._refuse_to_overwrite()

    def write(
        self,
        left: Records,
        right: Records,
        pairs: np.ndarray,
        probabilities: np.ndarray,
        threshold: float,
    ) -> None:
        """Writes those of the `[n, 2]` pairs of rows that lie nearest to the threshold."""
        chosen = np.argsort(np.abs(_logit(probabilities) - _logit(threshold)), kind="stable")
        chosen = chosen[: self.size]
        rows = (
            [left.ids[one], right.ids[other], left.texts[one], right.texts[other], f"{p:.4f}", ""]
            for (one, other), p in zip(pairs[chosen], probabilities[chosen], strict=True)
        )
        self._refuse_to_overwrite()  # It may have been labelled while the job ran.
        write_table(self.path, REVIEW_COLUMNS, rows)
        console.note(
            f"Wrote {len(chosen):,} of the least certain pairs to {self.path}. In its label "
            "column, write 1 for a match and 0 otherwise."
        )

    def _refuse_to_overwrite(self) -> None:
        if not self.path.exists() or (self.path.is_file() and not self.path.stat().st_size):
            return
        if not _is_review(self.path):
            raise InputError(f"{self.path}: is not a review file, so it is kept. Name another.")
        refuse_labelled(self.path)


def refuse_labelled(path: Path) -> None:
    """Refuses to replace a review file to which someone has added a label, a column or a match."""
    if not _is_review(path) or len(path.read_bytes().strip().splitlines()) == 1:
        return
    with contextlib.suppress(InputError), console.silenced():
        whole = read_whole_table(path, ReadOptions(), may_be_one_column=False)
        is_as_written = (probability and not label for *_, probability, label in whole.rows)
        if tuple(whole.table.names) == REVIEW_COLUMNS and all(is_as_written):
            return
    raise InputError(f"{path}: holds your labels, which would be lost. Name another file.")


def _is_review(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(4096).replace(b"\0", b"")  # A spreadsheet may have saved UTF-16.
    return all(name.encode() in start for name in REVIEW_COLUMNS)


def _logit(probabilities: np.ndarray | float) -> np.ndarray:
    clipped = np.clip(np.asarray(probabilities, float), 1e-7, 1 - 1e-7)
    return np.log(clipped / (1 - clipped))
