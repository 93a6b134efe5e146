"""`kmatch evaluate`."""

from typing import Annotated, Any

import typer

import kmatch
from kmatch.cli import options, output

_CLEARLY_WORSE = 3


@options.sharing(options.labelled_pairs)
def evaluate(
    model: options.Run,
    data: options.Data,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="OLD_RUN",
            help="Compare with this model. The exit status is 3 if RUN is clearly worse.",
        ),
    ] = None,
    negatives: options.Negatives = "random",
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Measure a model on labelled pairs, with 95% intervals.

    A folder or named set gives its test split. A file of matches only gets negatives. A model
    with two classes is measured on graded pairs by how it orders them.
    """
    figures = kmatch.evaluate(**options.keywords(locals()))
    from kmatch.model.saved import Saved
    from kmatch.report.terminal import print_against, print_figures

    if as_json:
        output.print_json(figures)
    else:
        print_figures(figures, Saved(model).report.get("settings"))
        if against:
            print_against(model, figures["against"])
    if against and figures["against"]["outcome"] == "worse":
        raise typer.Exit(_CLEARLY_WORSE)
