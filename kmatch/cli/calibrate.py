"""`kmatch calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch import console
from kmatch.cli import options, output


@options.sharing(options.labelled_pairs)
def calibrate(
    model: options.Run,
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="RUN2", help="A new folder for the calibrated run.")],
    min_precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="The least share of accepted pairs that are matches: 0.95."),
    ] = None,
    min_recall: Annotated[
        float | None, typer.Option(metavar="R", help="The least share of matches that are found.")
    ] = None,
    unseen: Annotated[
        bool,
        typer.Option(
            "--unseen", help="The model was trained on none of DATA, though it has no record."
        ),
    ] = False,
    negatives: options.Negatives = "random",
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Copy a run, with the threshold for a required precision or recall.

    With neither, the temperature and the threshold are fitted as in training. A folder or named
    set gives its dev split. Pairs that the model was trained on are left out.
    """
    report = kmatch.calibrate(**options.keywords(locals()))
    from kmatch.report.terminal import print_calibration

    (output.print_json if as_json else print_calibration)(report)
    console.note(f"The calibrated model and its report.html are in {out}.")
