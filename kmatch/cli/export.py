"""`kmatch export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch.cli import options, output
from kmatch.exporting.formats import DEFAULT_FORMAT, FORMATS, writer
from kmatch.inference.limits import TRANSFORMER_REQUEST_TOKENS, Limits


def _limit(name: str, help: str) -> Any:
    default = f"{getattr(Limits, name):,}"
    if name == "max_request_tokens":
        default += f", or {TRANSFORMER_REQUEST_TOKENS:,} for a transformer"
    return typer.Option(metavar="N", help=f"{help} Default: {default}.")


def export(
    model: options.Run,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of versions: DIR/1, DIR/2, ...")
    ],
    format: Annotated[str, options.choice(list(FORMATS), "The export format.")] = DEFAULT_FORMAT,
    int8: Annotated[
        bool,
        typer.Option("--int8", help="Quantise a transformer's ONNX export, which makes it faster."),
    ] = False,
    max_text_bytes: Annotated[
        int | None, _limit("max_text_bytes", "Cut and flag a longer text.")
    ] = None,
    max_length_product: Annotated[
        int | None,
        _limit(
            "max_length_product", "Cut and flag a pair whose lengths in tokens multiply to more."
        ),
    ] = None,
    max_request_pairs: Annotated[
        int | None, _limit("max_request_pairs", "Refuse a request with more pairs.")
    ] = None,
    max_request_bytes: Annotated[
        int | None, _limit("max_request_bytes", "Refuse a request with more text.")
    ] = None,
    max_request_tokens: Annotated[
        int | None, _limit("max_request_tokens", "Refuse a request with more tokens.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a model's next version for TF Serving or kmatch-lite, and check it."""
    version = kmatch.export(**options.keywords(locals(), file="model"))
    command = writer(format).serve_command(version.parent)
    key, verb = ("docker_command", "serve") if format == DEFAULT_FORMAT else ("command", "try")
    if as_json:
        output.print_json({"path": str(version), "version": int(version.name), key: command})
    else:
        output.say(f"Wrote {version}. To {verb} it:\n\n{command}")
