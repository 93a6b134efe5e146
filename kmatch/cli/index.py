"""`kmatch index`."""

from pathlib import Path
from typing import Annotated

import typer

import kmatch
from kmatch.cli import collection_options as shared
from kmatch.cli import options, output


def index(
    model: options.Run,
    table: shared.Table,
    out: Annotated[Path, typer.Option(metavar="INDEX", help="The file to write.")],
    columns: shared.Fields = None,
    skip_bad_rows: shared.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Prepare a table for searching.

    The index is one file, which holds the rows and the model.
    """
    from kmatch.training.own_files import check_file

    check_file(out, may_be_index=True)
    built = kmatch.index(
        model,
        options.or_stdin(table),
        out,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )
    if as_json:
        output.print_json({"path": str(out), "rows": len(built)})
    else:
        output.say(f"Wrote an index of {output.counted(len(built), 'row')} to {out}.")
