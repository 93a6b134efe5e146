"""The file that holds a review's answers. `--labels` and `train` read it."""

import contextlib
import enum
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import filelock

from kmatch import console
from kmatch.data import id_pairs
from kmatch.data.id_lookup import IdLookup
from kmatch.data.id_pairs import REVIEW_COLUMNS
from kmatch.errors import InputError
from kmatch.matching.records.job import Job
from kmatch.tables.formats import open_grids
from kmatch.tables.formats.input_file import InputFile
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.whole_table import read_whole_table
from kmatch.tables.writing import write_table

RowPair = tuple[int, int]
"""Two rows of a job, the lower first."""


class Judgement(enum.StrEnum):
    """What a person says of two rows."""

    SAME = "same"
    DIFFERENT = "different"
    UNSURE = "unsure"


_LABELS = {Judgement.SAME: "1", Judgement.DIFFERENT: "0", Judgement.UNSURE: "unsure"}

_Line = tuple[RowPair | None, dict[str, str]]
"""A line's pair, if it is about rows of this job, and its cells."""


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Refuses a file that cannot take answers, and keeps other reviews off it."""
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"{path}: answers are written as .csv or .tsv. Name it so.")
    target = Path(os.path.realpath(path))
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"{path}: another kmatch review is writing to it. Use its page, or stop it."
        ) from None
    try:
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            Path(lock.lock_file).unlink()


class LabelFile:
    """Keeps whatever else the file holds: other columns, and lines about other rows.

    Attributes:
        answers: In the order in which they were given.
    """

    def __init__(self, path: Path, job: Job, skip_bad_rows: bool = False) -> None:
        self.path, self._options = path, ReadOptions(skip_bad_rows=skip_bad_rows)
        lookups = [IdLookup(table) for table in job.tables]
        self._left, self._right = lookups[0], lookups[-1]
        self._offset = len(job.tables[0]) * (len(job.tables) - 1)
        self._ids, self._texts = job.ids, job.texts
        self.answers: dict[RowPair, Judgement] = {}
        self._lines: list[_Line] = []
        self._names: list[str] = []
        self._separator: str | None = None
        self._read()

    def refresh(self) -> bool:
        """Reads the file again if something else has changed it, and says whether it had."""
        if is_changed := self._stamp != self._current_stamp():
            with console.silenced():
                self._read()
        return is_changed

    def write(self, changes: Mapping[RowPair, Judgement | None], chances: list[float]) -> None:
        """Returns when the changes are on disk. None takes an answer back."""
        old = {pair: cells for pair, cells in self._lines if pair in changes}
        lines = [line for line in self._lines if line[0] not in changes]
        for (pair, answer), chance in zip(changes.items(), chances, strict=True):
            notes = {k: v for k, v in old.get(pair, {}).items() if k not in REVIEW_COLUMNS}
            if answer or any(notes.values()):
                ids, texts = ([each[row] for row in pair] for each in (self._ids, self._texts))
                cells = (*ids, *texts, f"{chance:.4f}", _LABELS[answer] if answer else "")
                lines.append((pair, notes | dict(zip(REVIEW_COLUMNS, cells, strict=True))))
        rows = ([cells.get(name, "") for name in self._names] for _, cells in lines)
        write_table(self.path, self._names, rows, self._separator)
        self._lines, self._stamp = lines, self._current_stamp()
        self.answers = with_changes(self.answers, changes)

    def _current_stamp(self) -> tuple[int, ...]:
        if not self.path.exists():
            return ()
        status = self.path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _read(self) -> None:
        stamp = self._current_stamp()
        names, separator = list(REVIEW_COLUMNS), None
        lines: list[_Line] = []
        answers: dict[RowPair, Judgement] = {}
        if self._has_lines():
            # No bad row is skipped here, since writing the file would then drop it.
            whole = read_whole_table(self.path, ReadOptions(), may_be_one_column=False)
            names, separator = whole.table.names, whole.separator
            if not set(REVIEW_COLUMNS) <= set(names) or len(set(names)) < len(names):
                raise InputError(
                    f"{self.path}: is not a review file, so no answer is added to it. To use its "
                    "labels, follow it with another --labels, which names a new file."
                )
            labelled = self._labelled()
            for place, row in enumerate(whole.rows):
                cells = dict(zip(names, row, strict=True))
                pair, answer = self._understood(cells, labelled.get(whole.where(place)))
                lines.append((pair, cells))
                if pair and answer and answers.get(pair, Judgement.UNSURE) == Judgement.UNSURE:
                    answers[pair] = answer
        self._stamp, self._names, self._separator, self._lines = stamp, names, separator, lines
        self.answers = answers

    def _has_lines(self) -> bool:
        """Taking back every answer leaves only the header."""
        if not (self.path.exists() and self.path.stat().st_size):
            return False
        rows = [cells for _, cells in open_grids(InputFile(self.path))[0].rows() if any(cells)]
        return len(rows) != 1 or not set(REVIEW_COLUMNS) <= set(rows[0])

    def _labelled(self) -> dict[str, id_pairs.LabelledPair]:
        """The labels as `--labels` reads them, by where they stand."""
        found = list(
            id_pairs.read_id_pairs(self.path, self._left, self._right, self._options, None)
        )
        id_pairs.distinct_pairs(found)
        return {pair.where: pair for pair in found}

    def _understood(
        self, cells: dict[str, str], labelled: id_pairs.LabelledPair | None
    ) -> tuple[RowPair | None, Judgement | None]:
        if labelled:
            if labelled.ids[0] != cells["left_id"].strip():
                raise InputError(f"{labelled.where}: has the two tables in the other order.")
            answer = Judgement.SAME if labelled.is_match else Judgement.DIFFERENT
            return (labelled.left, labelled.right + self._offset), answer
        row, other = (
            lookup.row_with(lookup.positions([key])[0], key, cells[f"{side}_text"])
            for side, lookup in (("left", self._left), ("right", self._right))
            for key in [cells[f"{side}_id"].strip()]
        )
        if row is None or other is None or row == other + self._offset:
            return None, None
        pair = in_order(row, other + self._offset)
        return pair, Judgement.UNSURE if cells["label"].strip() else None


def in_order(row: int, other: int) -> RowPair:
    """The pair of two rows."""
    return min(row, other), max(row, other)


def with_changes(
    answers: Mapping[RowPair, Judgement], changes: Mapping[RowPair, Judgement | None]
) -> dict[RowPair, Judgement]:
    """The answers that stay, and then the new ones."""
    kept = {pair: answer for pair, answer in answers.items() if pair not in changes}
    return kept | {pair: answer for pair, answer in changes.items() if answer}
