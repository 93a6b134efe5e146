"""`kmatch serve`."""

from pathlib import Path
from typing import Annotated

import typer

import kmatch
from kmatch.server.settings import KEY_VARIABLE, ServerSettings


def serve(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="An ONNX export's folder, or an index's file."),
    ],
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help=f"Any but loopback needs {KEY_VARIABLE}.")
    ] = ServerSettings.host,
    port: Annotated[
        int, typer.Option(metavar="N", help="0 takes any free one.")
    ] = ServerSettings.port,
    workers: Annotated[
        int, typer.Option(metavar="N", help="Processes that answer: at most one for each core.")
    ] = ServerSettings.workers,
    max_body_bytes: Annotated[
        int, typer.Option(metavar="N", help="Refuse a larger request.")
    ] = ServerSettings.max_body_bytes,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="Refuse a client that sends more slowly.")
    ] = ServerSettings.timeout,
) -> None:
    """Serve models and indexes over HTTP: score pairs, rerank and search."""
    kmatch.serve(
        paths, host=host, port=port, workers=workers, max_body_bytes=max_body_bytes, timeout=timeout
    )
