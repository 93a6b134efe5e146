"""`kmatch evaluate`."""

from typing import Annotated

import typer

from kmatch import console
from kmatch.cli import options, output

_CLEARLY_WORSE = 3


def evaluate(
    run: options.Run,
    data: options.Data,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="OLD_RUN",
            help="Compare with this model. The exit status is 3 if RUN is clearly worse.",
        ),
    ] = None,
    columns: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    negatives: options.Negatives = "random",
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    keep_labels: options.KeepLabels = None,
    as_json: options.Json = False,
) -> None:
    """Measure a model on labelled pairs, with 95% intervals.

    A folder or named set gives its test split. A file of matches only gets negatives. A model
    with two classes is measured on graded pairs by how it orders them.
    """
    from kmatch.model.saved import Saved
    from kmatch.report.terminal import print_against, print_figures
    from kmatch.training.evaluating import evaluate_on
    from kmatch.training.held_out import read_held_out

    model, old = Saved(run), None if against is None else Saved(against)
    held_out = read_held_out(
        model,
        options.or_stdin(data),
        negatives,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
        keep_labels=keep_labels,
    )
    figures = evaluate_on(model, held_out, old)
    if as_json:
        output.print_json(figures)
    else:
        if "f1" in figures:
            threshold = model.model.calibration.threshold
            console.note(f'The threshold for "{model.task.positive_label}" is {threshold:.1%}.')
        print_figures(figures, model.report.get("settings"))
        if old:
            print_against(run, figures["against"])
    if old and figures["against"]["outcome"] == "worse":
        raise typer.Exit(_CLEARLY_WORSE)
