"""`kmatch review`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import kmatch
from kmatch.cli import collection_options, options
from kmatch.cli import record_options as shared


def review(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN] FILE [RIGHT]",
            help="One table to deduplicate, or two to link. A trained run may come first.",
        ),
    ],
    labels: Annotated[
        list[Path],
        typer.Option(
            metavar="FILE",
            help="The .csv file for your answers. If repeated, all but the last are only read.",
        ),
    ],
    port: Annotated[int, typer.Option(metavar="N", help="0 takes any free one.")] = 0,
    browser: Annotated[
        bool, typer.Option(help="Open the page in the web browser, if this is a terminal.")
    ] = True,
    must_agree: shared.MustAgree = None,
    threshold: shared.Threshold = None,
    one_to_one: shared.OneToOne = False,
    columns: shared.Columns = None,
    skip_bad_rows: collection_options.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
) -> None:
    """Label pairs, and correct clusters or links, on a local page.

    It needs no labels to begin. Give the file of answers to dedupe or link as --labels.
    """
    kmatch.review(
        *map(options.or_stdin, sources),
        labels=labels,
        port=port,
        browser=browser and sys.stdout.isatty(),
        must_agree=must_agree,
        threshold=threshold,
        one_to_one=one_to_one,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )
