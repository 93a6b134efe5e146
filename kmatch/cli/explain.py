"""`kmatch explain`."""

import dataclasses
import warnings
from pathlib import Path
from typing import Annotated

import typer

from kmatch import console
from kmatch.cli import options, output
from kmatch.errors import InputError, KmatchWarning


def explain(
    run: options.Run,
    text1: Annotated[str, typer.Argument(metavar="TEXT1", help="The premise, question or title.")],
    text2: Annotated[str, typer.Argument(metavar="TEXT2", help="The other text.")],
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Also write it as a web page.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show which words drove a decision, and how the texts align."""
    from kmatch.cli.stored_model import StoredModel

    text1, text2 = map(options.checked_text, (text1, text2))
    if out:
        options.check_file(out)
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{out}: --out writes a web page, so end its name in .html.")
    stored = StoredModel(run)
    ((_, prediction),) = stored.predictions([(text1, text2, ())])

    from kmatch.evaluation.explanation import explain as explain_pair
    from kmatch.report.explanation import write_explanation
    from kmatch.report.terminal import print_explanation

    with warnings.catch_warnings():
        # It would count every trial pair as cut, where the user gave one.
        warnings.simplefilter("ignore", KmatchWarning)
        found = explain_pair(stored.model, text1, text2)
    if prediction.truncated:
        limit = stored.model.encoder.preprocessor.max_length
        found.notes.append(f"The pair was cut at the model's limit of {limit:,} tokens.")
    if out:
        write_explanation(found, out)
        console.note(f"Wrote {out}.")
    if as_json:
        output.print_json(dataclasses.asdict(found) | {"truncated": prediction.truncated})
    else:
        print_explanation(found)
