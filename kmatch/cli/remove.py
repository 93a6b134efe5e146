"""`kmatch remove`."""

from typing import Annotated

import typer

import kmatch
from kmatch.cli import collection_options as shared
from kmatch.cli import options, output


def remove(
    index: shared.IndexFile,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The rows' ids.")],
    as_json: options.Json = False,
) -> None:
    """Remove rows from an index.

    Their text is then gone from the file.
    """
    change = kmatch.remove(index, ids)
    if as_json:
        output.print_json(change)
    else:
        removed, left = (output.counted(n, "row") for n in (change["removed"], change["rows"]))
        output.say(f"Removed {removed}. {index} has {left}.")
