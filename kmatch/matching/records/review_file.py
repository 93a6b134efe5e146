"""A file of pairs for a person to label, which `--labels` and training read back."""

import contextlib
import os
from pathlib import Path

from kmatch import console
from kmatch.data.id_pairs import REVIEW_COLUMNS
from kmatch.errors import InputError, positive
from kmatch.matching.records.job import Job
from kmatch.matching.records.questions import questions
from kmatch.matching.records.solution import Solution
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.whole_table import read_whole_table
from kmatch.tables.writing import write_table

REVIEW_SIZE = 100


class ReviewFile:
    """Where a review file goes. Making one checks that no work of the user's is there."""

    def __init__(self, path: str | os.PathLike[str], size: int = REVIEW_SIZE) -> None:
        self.path, self.size = Path(path).expanduser(), positive("--review-size", size)
        if self.path.suffix.lower() not in (".csv", ".tsv"):
            raise InputError(f"{path}: a review file is written as .csv or .tsv. Name it so.")
        self._refuse_to_overwrite()

    def write(self, job: Job, solution: Solution) -> None:
        """Writes the pairs whose labels would help most, with an empty label column."""
        pairs, ids, texts = questions(solution, self.size), job.ids, job.texts
        rows = (
            [ids[one], ids[other], texts[one], texts[other], f"{probability:.4f}", ""]
            for (one, other), probability in zip(pairs, solution.chances(pairs), strict=True)
        )
        self._refuse_to_overwrite()  # It may have been labelled while the job ran.
        write_table(self.path, REVIEW_COLUMNS, rows)
        console.note(
            f"Wrote {len(pairs):,} pairs to {self.path}. In its label column, write 1 for a match "
            "and 0 otherwise, and then give it to --labels."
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
