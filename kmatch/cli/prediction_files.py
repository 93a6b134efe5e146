"""Writes predictions beside the rows that they are of."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from kmatch import atomic, console
from kmatch.cli import options, output
from kmatch.cli.stored_model import Prediction
from kmatch.errors import InputError
from kmatch.model.tasks import Task
from kmatch.tables.writing import beside, distinct_names, row_writer

Write = Callable[[Sequence[str], Prediction], object]

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "json", ".ndjson": "json", ".json": "json"}
_UNWRITTEN = (".xlsx", ".xls", ".parquet", ".gz", ".zip", ".keras")


def choose_format(out: Path | None, as_json: bool) -> str:
    """`"csv"`, `"tsv"` or `"json"`, having checked that `out` can be written so."""
    asked = "json" if as_json else "csv"
    if out is None:
        return asked
    options.check_file(out)
    if out.suffix.lower() in _UNWRITTEN:
        raise InputError(f"{out}: results are written as .csv, .tsv or .jsonl. Name it so.")
    form = _FORMATS.get(out.suffix.lower(), asked)
    if as_json and form != "json":
        raise InputError(f"{out}: --json writes JSON Lines. Name it .jsonl, or leave out --json.")
    return form


def csv_separator(of_input: str | None, is_given: bool) -> str:
    """Commas, which programs expect, unless the user named the input's separator."""
    if of_input is None or of_input in ",\t":
        return ","
    if not is_given:
        console.note(f'The output has commas. To keep the input\'s, add --separator "{of_input}".')
    return of_input if is_given else ","


@contextlib.contextmanager
def writing(
    out: Path | None,
    form: str,
    names: Sequence[str],
    task: Task,
    threshold: float,
    separator: str = ",",
    plain: bool = False,
) -> Iterator[Write]:
    """Yields a function that writes one row: to `out`, whole or not at all, or standard output.

    With `plain`, standard output gets a sentence in place of a table.
    """
    if plain and out is None and form != "json":
        yield lambda _, prediction: output.say(task.in_words(prediction.record, threshold))
        return
    with contextlib.ExitStack() as stack:
        if out is None:
            file = output.utf8_stdout()
        else:
            draft = stack.enter_context(atomic.writing(out))
            file = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        if form == "json":
            yield _json_lines(file, names, task)
        else:
            yield _table(file, separator, names, task)


def _json_lines(file: TextIO, names: Sequence[str], task: Task) -> Write:
    keys = beside(names, (*task.outputs, "truncated"))
    return lambda cells, prediction: file.write(
        output.json_line(
            dict(zip(keys, cells, strict=True))
            | prediction.record
            | {"truncated": prediction.truncated}
        )
    )


def _table(file: TextIO, separator: str, names: Sequence[str], task: Task) -> Write:
    shown = console.printable if file.isatty() else str
    write = row_writer(lambda line: file.write(shown(line)), separator)
    write([*names, *distinct_names([*task.columns(), "truncated"], taken=names)])
    return lambda cells, prediction: write(
        [*cells, *_cells(prediction.record), "true" if prediction.truncated else "false"]
    )


def _cells(record: Mapping[str, object]) -> Iterator[object]:
    for value in record.values():
        yield from value.values() if isinstance(value, Mapping) else [value]
