"""`kmatch explain`."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch.cli import options, output, record_options


@options.sharing(record_options.deciding)
def explain(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN TEXT1 TEXT2 | [RUN] FILE [RIGHT]",
            help="A run and two texts. With --ids, what link or dedupe takes.",
        ),
    ],
    ids: Annotated[
        tuple[str, str] | None, typer.Option(metavar="ID1 ID2", help="The two rows to explain.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Also write it as a web page.")
    ] = None,
    one_to_one: record_options.OneToOne = False,
    columns: record_options.Columns = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Show why two texts, or two rows, do or do not match.

    For texts: which words counted, and how they align. For rows: each field's evidence. Give it the
    same options as link or dedupe, and the score is the one that they use.
    """
    if ids:
        sources = list(map(options.or_stdin, sources))
    else:
        sources = [sources[0], *map(options.checked_text, sources[1:])]
    found = kmatch.explain(
        *sources, ids=ids, out=out, one_to_one=one_to_one, columns=columns, **shared
    )
    from kmatch.matching.review.terminal import print_waterfall
    from kmatch.report.terminal import print_explanation

    if as_json:
        output.print_json(dataclasses.asdict(found))
    elif isinstance(found, kmatch.RecordExplanation):
        print_waterfall(found)
    else:
        print_explanation(found)
