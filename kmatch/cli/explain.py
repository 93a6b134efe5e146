"""`kmatch explain`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

import kmatch
from kmatch.cli import options, output


def explain(
    model: options.Run,
    text1: Annotated[str, typer.Argument(metavar="TEXT1", help="The premise, question or title.")],
    text2: Annotated[str, typer.Argument(metavar="TEXT2", help="The other text.")],
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Also write it as a web page.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show which words drove a decision, and how the texts align."""
    found = kmatch.explain(model, options.checked_text(text1), options.checked_text(text2), out=out)
    if as_json:
        output.print_json(dataclasses.asdict(found))
    else:
        from kmatch.report.terminal import print_explanation

        print_explanation(found)
