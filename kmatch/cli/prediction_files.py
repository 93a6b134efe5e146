"""Writes predictions beside the rows that they are of."""

import contextlib
import csv
import re
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from kmatch import atomic, console
from kmatch.cli import options, output
from kmatch.cli.stored_model import Prediction
from kmatch.data.labels import is_number
from kmatch.errors import InputError
from kmatch.model.tasks import Task

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

Write = Callable[[Sequence[str], Prediction], object]

_FORMATS = {".csv": "csv", ".tsv": "tsv", ".jsonl": "json", ".ndjson": "json", ".json": "json"}
_UNWRITTEN = (".xlsx", ".xls", ".parquet", ".gz", ".zip", ".keras")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]\s*\S")


def choose_format(out: Path | None, as_json: bool) -> str:
    """`"csv"`, `"tsv"` or `"json"`, having checked that `out` can be written so."""
    asked = "json" if as_json else "csv"
    if out is None:
        return asked
    options.check_file(out)
    if out.suffix.lower() in _UNWRITTEN:
        raise InputError(f"{out}: predictions are written as .csv, .tsv or .jsonl. Name it so.")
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
    model: "Matcher",
    separator: str = ",",
    plain: bool = False,
) -> Iterator[Write]:
    """Yields a function that writes one row: to `out`, whole or not at all, or standard output.

    With `plain`, standard output gets a sentence in place of a table.
    """
    if plain and out is None and form != "json":
        threshold = model.calibration.threshold
        yield lambda _, prediction: output.say(model.task.in_words(prediction.record, threshold))
        return
    with contextlib.ExitStack() as stack:
        if out is None:
            file = output.utf8_stdout()
        else:
            draft = stack.enter_context(atomic.writing(out))
            file = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
        if form == "json":
            yield _json_lines(file, names, model.task)
        else:
            yield _table(file, separator, names, model.task)


def _json_lines(file: TextIO, names: Sequence[str], task: Task) -> Write:
    # Programs rely on the prediction's keys, so here it is the input's that give way.
    ours = (*task.outputs, "truncated")
    keys = _distinct(f"input_{name}" if name in ours else name for name in names)
    return lambda cells, prediction: file.write(
        output.json_line(
            dict(zip(keys, cells, strict=True))
            | prediction.record
            | {"truncated": prediction.truncated}
        )
    )


def _table(file: TextIO, separator: str, names: Sequence[str], task: Task) -> Write:
    shown = console.printable if file.isatty() else str
    # Only with its own line end does `csv` quote a cell that holds a carriage return.
    lines = types.SimpleNamespace(write=lambda line: file.write(f"{shown(line[:-2])}\n"))
    writer = csv.writer(lines, delimiter=separator)
    added = [*task.columns(), "truncated"]
    writer.writerow(map(_as_text, [*names, *_distinct(added, taken=names)]))
    return lambda cells, prediction: writer.writerow(
        [
            *map(_as_text, cells),
            *_cells(prediction.record),
            "true" if prediction.truncated else "false",
        ]
    )


def _cells(record: Mapping[str, object]) -> Iterator[object]:
    for value in record.values():
        if isinstance(value, Mapping):
            yield from value.values()
        else:
            yield _as_text(value) if isinstance(value, str) else value


def _as_text(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell.strip()) else cell


def _distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with `_2`, `_3` and so on after those that are in use."""
    used, found = set(taken), []
    for name in names:
        candidate, number = name, 1
        while candidate in used:
            number += 1
            candidate = f"{name}_{number}"
        used.add(candidate)
        found.append(candidate)
    return found
