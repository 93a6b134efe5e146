"""`kmatch compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch import console
from kmatch.cli import options, output
from kmatch.cli.training_flags import training_flags
from kmatch.training.catalogue import OBJECTIVE_NAMES


@options.sharing(training_flags)
def compare(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the runs and the comparison.")
    ],
    arms: Annotated[
        list[str] | None,
        typer.Option(
            "--objective",
            metavar="A[+B]",
            help="An objective to test. Repeat it for more, or combine several with +: "
            f"{', '.join(OBJECTIVE_NAMES)}.",
        ),
    ] = None,
    seeds: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many seeds to train each variant with.")
    ] = 3,
    margin: Annotated[
        float,
        typer.Option(
            help="Variants that differ by less than this are equivalent. 0.01 is a point."
        ),
    ] = 0.01,
    jobs: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many runs to train side by side.")
    ] = 1,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Find out whether objectives or a teacher help, over several seeds.

    Each is compared with a control that has the same head, splits and budget. The same command
    resumes, and one with more objectives or seeds trains only those.
    """
    arms = [name.lower() for name in arms or ()]
    comparison = kmatch.compare(**options.keywords(locals()))
    if as_json:
        output.print_json(comparison)
    else:
        from kmatch.report.comparison import print_comparison

        print_comparison(comparison)
    console.note(f"The runs, comparison.html and TensorBoard's logs are in {out}.")
