"""`kmatch predict`."""

import array
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from kmatch import console
from kmatch.cli import options, output
from kmatch.errors import InputError


def predict(
    run: options.Run,
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="Pairs to score; - for standard input.")
    ] = None,
    pair: Annotated[
        tuple[str, str] | None, typer.Option(metavar="TEXT1 TEXT2", help="Score just this pair.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a .csv, .tsv, .jsonl, .parquet or .xlsx file."),
    ] = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Label or score a file of pairs, or one pair.

    The rows keep their order and columns, and come out as CSV or, with --json, as JSON Lines.
    A row of several candidates, such as a triplet, becomes a row for each: text1, text2, label
    and group, then its other columns.
    """
    if (file is None) == (pair is None):
        raise InputError("Give either a FILE of pairs or --pair TEXT1 TEXT2.")
    from kmatch.cli import prediction_files
    from kmatch.cli.stored_model import scorer
    from kmatch.data.reading import PairStream

    form = prediction_files.choose_format(out, as_json, file)
    delimiter = None
    stored = scorer(run)
    rows: Iterable[tuple[str, str, Any]]
    if pair is not None:
        text1, text2 = map(options.checked_text, pair)
        names, rows, total = ["text1", "text2"], [(text1, text2, [text1, text2])], 1
    else:
        assert file is not None
        rows = stream = PairStream(
            options.or_stdin(file),
            columns=columns,
            encoding=encoding,
            separator=separator,
            header=header,
            fields=stored.fields,
        )
        names, total = stream.names, _check_rows(stream)
        delimiter = stream.reading.separator

    cut = array.array("q")
    threshold = stored.threshold  # Loads the model, before anything is written.

    def scored(advance: Callable[[int], None]) -> Iterator[tuple[Any, Any]]:
        for number, (row, prediction) in enumerate(stored.predictions(rows, advance), 1):
            if prediction.truncated:
                cut.append(number)
            yield row[2], prediction

    with (
        # Rows that scroll past are progress enough, and a bar would garble them.
        console.progress(
            "Scoring", total, shown=out is not None or not sys.stdout.isatty()
        ) as advance,
        console.silenced(),  # The first pass over the file has said it all.
    ):
        if pair is not None and out is None and not as_json:
            for _, prediction in scored(advance):
                output.say(stored.task.in_words(prediction.record, threshold))
        else:
            prediction_files.write(out, form, names, scored(advance), stored.task, delimiter)
    stored.warn_of_cuts(cut, total, "row")
    if out:
        console.note(f"Wrote {output.counted(total, 'row')} to {out}.")


def _check_rows(rows: Iterable[tuple[str, str, Any]]) -> int:
    """Counts the rows in a pass of its own, so that a bad one is found before any is written."""
    total = empty = 0
    for text1, text2, _ in rows:
        total += 1
        empty += not (text1 and text2)
    if empty:
        console.note(f"Scoring {output.counted(empty, 'row')} with an empty text, like any other.")
    return total
