"""The `kmatch` command.

Each command imports what it needs when it runs, and checks all its input before it touches a
model: help and complaints never wait for TensorFlow.
"""

import contextlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kmatch import __version__, console, runtime
from kmatch.cli import (
    add,
    calibrate,
    compare,
    dedupe,
    evaluate,
    explain,
    export,
    index,
    inspect,
    link,
    predict,
    rank,
    remove,
    review,
    search,
    serve,
    train,
)
from kmatch.errors import KmatchError, KmatchWarning


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with console.command_line(), _delivering_results(), runtime.explaining_missing_packages():
            _quieten_libraries()
            try:
                return super().invoke(ctx)
            except MemoryError:
                raise KmatchError("Out of memory. Use fewer or shorter texts at a time.") from None


def _quieten_libraries() -> None:
    """Hides warnings that are addressed to programmers, unless `PYTHONWARNINGS` asks for them."""
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", KmatchWarning)
        logging.getLogger("tensorflow").setLevel(logging.ERROR)


@contextlib.contextmanager
def _delivering_results() -> Iterator[None]:
    """Lets a reader such as `head` stop early, and makes a full disk an ordinary error."""
    with contextlib.suppress(BrokenPipeError):
        try:
            yield
        finally:
            try:
                sys.stdout.flush()
            except OSError:
                # Or else Python tries again as it exits, and complains.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                raise


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kmatch {__version__}")
        raise typer.Exit


_app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Its boxes would double the time that --help takes.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@_app.callback()
def _kmatch(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Text matching: from a file of pairs to a served model.

    \b
      kmatch train pairs.csv --out run
      kmatch evaluate run test.csv
      kmatch export run exported/mine
    """


for _command in (
    inspect.inspect,
    train.train,
    compare.compare,
    evaluate.evaluate,
    calibrate.calibrate,
    predict.predict,
    rank.rank,
    index.index,
    search.search,
    add.add,
    remove.remove,
    link.link,
    dedupe.dedupe,
    review.review,
    explain.explain,
    export.export,
    serve.serve,
):
    _app.command()(_command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs one command, and exits."""
    _app(arguments, prog_name="kmatch")
