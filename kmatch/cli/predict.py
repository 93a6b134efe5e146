"""`kmatch predict`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch import console
from kmatch.cli import options, output
from kmatch.errors import InputError


@options.sharing(options.text_file)
def predict(
    model: options.Run,
    data: Annotated[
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
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Label or score a file of pairs, or one pair.

    The rows keep their order and columns, and come out as CSV or, with --json, as JSON Lines.
    A row of several candidates, such as a triplet, becomes a row for each: text1, text2, label
    and group, then its other columns.
    """
    how: dict[str, Any] = shared | {"columns": columns}
    data = data and options.or_stdin(data)
    pair = pair and (options.checked_text(pair[0]), options.checked_text(pair[1]))
    if out is None:
        _print(model, data, pair, how, "json" if as_json else "csv")
        return
    from kmatch.tables.output_paths import format_of

    if as_json and format_of(out) != "json":
        raise InputError(f"{out}: --json writes JSON Lines. Name it .jsonl, or leave out --json.")
    kmatch.predict(model, data, pair=pair, out=out, **how)


def _print(model: str, data: str | None, pair: Any, how: dict[str, Any], form: str) -> None:
    """Prints rows as they are scored, so that a long file needs little memory."""
    from kmatch.api.predicting import PairsToScore
    from kmatch.api.scorers import open_scorer
    from kmatch.tables.writing import write_lines

    scorer = open_scorer(model)
    rows = PairsToScore(scorer, data, pair, how)
    if pair and form != "json":
        ((_, prediction),) = rows.scored(shows_progress=False)
        stage = f", from stage {prediction.stage}" if prediction.stage else ""
        output.say(scorer.task.in_words(vars(prediction), scorer.threshold) + stage)
        return
    file, is_terminal = output.utf8_stdout(), sys.stdout.isatty()
    shown = console.printable if is_terminal and form != "json" else str
    # Rows that scroll past are progress enough, and a bar would garble them.
    names, cells = rows.table(form, shows_progress=not is_terminal)
    write_lines(lambda line: file.write(shown(line)), form, names, cells, rows.separator)
