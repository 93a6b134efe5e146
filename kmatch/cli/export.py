"""`kmatch export`."""

from pathlib import Path
from typing import Annotated

import typer

import kmatch
from kmatch.cli import options, output
from kmatch.serving.formats import DEFAULT_FORMAT, FORMATS, writer


def export(
    run: options.Run,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of versions: DIR/1, DIR/2, ...")
    ],
    format: Annotated[str, options.choice(list(FORMATS), "The export format.")] = DEFAULT_FORMAT,
    as_json: options.Json = False,
) -> None:
    """Write a model's next version for TF Serving, and check it."""
    options.check_folder(folder)
    version = kmatch.export(run, folder, format=format)
    command = writer(format).serve_command(version.parent)
    if as_json:
        output.print_json(
            {"path": str(version), "version": int(version.name), "docker_command": command}
        )
    else:
        output.say(f"Wrote {version}. To serve it:\n\n{command}")
