"""`kmatch export`."""

from pathlib import Path
from typing import Annotated

import typer

from kmatch.cli import options, output


def export(
    run: options.Run,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of versions: DIR/1, DIR/2, ...")
    ],
    as_json: options.Json = False,
) -> None:
    """Write a model's next version for TF Serving, and check it."""
    from kmatch.cli.stored_model import StoredModel

    options.check_folder(folder)
    model = StoredModel(run).model

    from kmatch.serving.export import docker_command, write_next_version

    version = write_next_version(model, folder)
    command = docker_command(folder)
    if as_json:
        output.print_json(
            {"path": str(version), "version": int(version.name), "docker_command": command}
        )
    else:
        output.say(f"Wrote {version}. To serve it:\n\n{command}")
