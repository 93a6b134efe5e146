"""`kmatch train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch import console
from kmatch.cli import options, output
from kmatch.cli.options import choice
from kmatch.cli.training_flags import training_flags
from kmatch.training.catalogue import OBJECTIVE_NAMES


@options.sharing(training_flags)
def train(
    out: Annotated[
        Path, typer.Option(metavar="RUN", help="The folder for the model, report and logs.")
    ],
    left: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="DATA is pairs of ids, and this is the first ids' table."
        ),
    ] = None,
    right: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The second ids' table. By default it is the same one."),
    ] = None,
    clusters: Annotated[
        bool,
        typer.Option("--clusters", help="DATA is texts, and those that share a cluster match."),
    ] = False,
    review: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A labelled review file to add. Repeat it for several."),
    ] = None,
    objectives: Annotated[
        list[str] | None,
        choice(OBJECTIVE_NAMES, "An auxiliary loss to add. Repeat it for several.", "--objective"),
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Go on from this trained model: a run or a .keras file."),
    ] = None,
    assist: Annotated[
        str | None,
        typer.Option(
            metavar="auto|hf://NAME|RUN",
            help="Borrow from a pretrained transformer, as a teacher or for the least sure pairs.",
        ),
    ] = None,
    assist_share: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The share of pairs that it reads, such as 0.2."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Decides the split and all other randomness.")
    ] = 0,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Train a model, and measure it beside cheap baselines.

    What you leave unset is chosen to suit the data. The same command resumes a stopped run.
    """
    review, objectives = review or None, objectives or None
    report = kmatch.train(**options.keywords(locals()))
    if as_json:
        output.print_json(report)
    else:
        from kmatch.report.terminal import print_report

        print_report(report)
    console.note(f"The model, report.html and TensorBoard's logs are in {out}.")
