"""`kmatch.predict`."""

import array
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kmatch import console
from kmatch.api.scorers import Prediction, Row, Scorer, open_scorer
from kmatch.console import counted
from kmatch.data import in_memory
from kmatch.data.reading import PairStream
from kmatch.errors import InputError
from kmatch.model.tasks import Task
from kmatch.tables.column_names import beside, distinct_names
from kmatch.tables.formats.dataframe import is_frame, open_frame
from kmatch.tables.output_paths import check_output, format_of
from kmatch.tables.read_options import ColumnChoice
from kmatch.tables.writing import write_table
from kmatch.training.own_files import check_file

_TRUNCATED, _STAGE = "truncated", "stage"
_QUIET_ROWS = 64


def predict(
    model: Any,
    data: Any = None,
    *,
    pair: tuple[str, str] | None = None,
    out: str | os.PathLike[str] | None = None,
    columns: ColumnChoice = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> list[Prediction]:
    """Labels or scores pairs. With an ONNX export, it needs no TensorFlow.

    The keywords from `columns` on are those of `kmatch.data.read`.

    Args:
        model: A run folder, a `.keras` file, an `hf://` reranker, an ONNX export or a loaded model.
        data: A file of pairs, a DataFrame, a dict of columns, `Pairs`, `(texts1, texts2)` or a list
            of pairs. Of a table, the model reads its own fields.
        pair: Just two texts, in place of `data`.
        out: A `.csv`, `.tsv`, `.jsonl`, `.parquet` or `.xlsx` file for the rows with their answers.

    Returns:
        An answer for each pair, in their order. With `out` the list is empty, so that a file of
        any length can be scored.

    Example:
        >>> (answer,) = kmatch.predict("run", pair=("A dog runs.", "An animal moves."))
        >>> answer.label, answer.probabilities
    """
    if out is not None:
        check_file(Path(out).expanduser())
        check_output(out, [_TRUNCATED], [data])
    how = {"columns": columns, "encoding": encoding, "separator": separator, "header": header}
    rows = PairsToScore(open_scorer(model), data, pair, how)
    if out is None:
        return [prediction for _, prediction in rows.scored()]
    write_table(out, *rows.table(format_of(out)), rows.separator)
    console.note(f"Wrote {counted(rows.total, 'row')} to {out}.")
    return []


class PairsToScore:
    """Rows that are checked at once, and then scored as they stream by."""

    def __init__(self, scorer: Scorer, data: Any, pair: Any, how: Mapping[str, Any]) -> None:
        if (data is None) == (pair is None):
            raise InputError("Give either a FILE of pairs or --pair TEXT1 TEXT2.")
        self.scorer, self.separator = scorer, None
        self._rows: Iterable[Row]
        if isinstance(data, str | os.PathLike):
            stream = PairStream(data, fields=scorer.fields, **how)
            self._rows, self.names, self.separator = stream, stream.names, stream.reading.separator
        else:
            self._rows, self.names = _in_memory([pair] if data is None else data, scorer, how)
        self.total = _check_rows(self._rows)

    def scored(self, shows_progress: bool = True) -> Iterator[tuple[Sequence[Any], Prediction]]:
        """Each row's cells and its answer."""
        cut = array.array("q")
        with console.progress("Scoring", self.total, shown=shows_progress) as advance:
            scored = self.scorer.predictions(_quietly(self._rows), advance)
            for number, (row, prediction) in enumerate(scored, 1):
                if prediction.truncated:
                    cut.append(number)
                yield row[2], prediction
        self.scorer.warn_of_cuts(cut, self.total, "row")

    def table(
        self, form: str, shows_progress: bool = True
    ) -> tuple[list[str], Iterator[list[Any]]]:
        """The names and the rows of a table in the format `form`, with the answers added."""
        task, scored = self.scorer.task, self.scored(shows_progress)
        self.scorer.threshold  # noqa: B018  A model that cannot load fails before a header is out.
        flags = [_TRUNCATED, _STAGE] if self.scorer.is_assisted else [_TRUNCATED]
        if form == "json":
            ours = [*task.outputs, *flags]
            rows = ([*cells, *(getattr(each, name) for name in ours)] for cells, each in scored)
            return [*beside(self.names, ours), *ours], rows
        names = [*self.names, *distinct_names([*task.columns(), *flags], taken=self.names)]
        return names, ([*cells, *_cells(each, task, form)] for cells, each in scored)


def _in_memory(data: Any, scorer: Scorer, how: Mapping[str, Any]) -> tuple[list[Row], list[str]]:
    if is_frame(data := in_memory.framed(data, fields=scorer.fields)):
        pairs = in_memory.frame_texts(data, scorer.fields, how["columns"])
        grid = open_frame(data)
        assert grid.names is not None and grid.values is not None
        names, cells = grid.names, [row for _, row in grid.values()]
    else:
        pairs = in_memory.texts_to_score(data, scorer.fields)
        names, cells = ["text1", "text2"], list(zip(pairs.texts1, pairs.texts2, strict=True))
    return list(zip(pairs.texts1, pairs.texts2, cells, strict=True)), names


def _check_rows(rows: Iterable[Row]) -> int:
    """Counts the rows in a pass of its own, so that a bad one is found before any is written."""
    total = empty = 0
    for text1, text2, _ in rows:
        total += 1
        empty += not (text1 and text2)
    if empty:
        console.note(f"Scoring {counted(empty, 'row')} with an empty text, like any other.")
    return total


def _quietly(rows: Iterable[Row]) -> Iterator[Row]:
    """A second pass, without the notes that the first has given."""
    unread = iter(rows)
    while True:
        with console.silenced():
            some = list(itertools.islice(unread, _QUIET_ROWS))
        if not some:
            return
        yield from some


def _cells(prediction: Prediction, task: Task, form: str) -> list[Any]:
    answer: list[Any] = (
        [prediction.label, *prediction.probabilities.values()]
        if task.labels
        else [prediction.score]
    )
    truncated = prediction.truncated if form == "parquet" else str(prediction.truncated).lower()
    return [*answer, truncated, prediction.stage] if prediction.stage else [*answer, truncated]
