"""Writes predictions beside the rows that they are of."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from kmatch import console
from kmatch.cli import options, output
from kmatch.cli.stored_model import Prediction
from kmatch.errors import InputError
from kmatch.model.tasks import Task
from kmatch.tables.column_names import beside, distinct_names
from kmatch.tables.output_paths import check_output, format_of
from kmatch.tables.writing import write_lines, write_table

_TRUNCATED = "truncated"


def choose_format(out: Path | None, as_json: bool, source: str | None) -> str:
    """The format of the predictions, having checked that they can be written to `out`."""
    if out is None:
        return "json" if as_json else "csv"
    options.check_file(out)
    form = format_of(out)
    if as_json and form != "json":
        raise InputError(f"{out}: --json writes JSON Lines. Name it .jsonl, or leave out --json.")
    check_output(out, [_TRUNCATED], [source])
    return form


def write(
    out: Path | None,
    form: str,
    names: Sequence[str],
    scored: Iterable[tuple[Sequence[Any], Prediction]],
    task: Task,
    separator: str | None,
) -> None:
    """Writes each row with its prediction: to `out`, whole or not at all, or standard output."""
    rows: Iterable[list[Any]]
    if form == "json":
        ours = [*task.outputs, _TRUNCATED]
        names = [*beside(names, ours), *ours]
        rows = (
            [*cells, *(each.record[name] for name in task.outputs), each.truncated]
            for cells, each in scored
        )
    else:
        names = [*names, *distinct_names([*task.columns(), _TRUNCATED], taken=names)]
        spelled = (
            {True: True, False: False} if form == "parquet" else {True: "true", False: "false"}
        )
        rows = ([*cells, *_cells(each.record), spelled[each.truncated]] for cells, each in scored)
    if out is not None:
        return write_table(out, names, rows, separator)
    file = output.utf8_stdout()
    shown = console.printable if sys.stdout.isatty() and form != "json" else str
    write_lines(lambda line: file.write(shown(line)), form, names, rows, separator)


def _cells(record: Mapping[str, object]) -> Iterator[object]:
    for value in record.values():
        yield from value.values() if isinstance(value, Mapping) else [value]
