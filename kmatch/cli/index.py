"""`kmatch index`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import kmatch
from kmatch.cli import collection_options, options, output
from kmatch.cli.record_options import run_and_tables


@options.sharing(collection_options.table_file)
def index(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN | hf://NAME] FILE",
            help="A table, or one text a line; - for standard input. A trained run, a "
            "sentence-embedding model or a reranker may come first.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="INDEX", help="The file to write.")],
    columns: collection_options.Fields = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Prepare a table for searching.

    It needs no training. The index is one file, which holds the rows and the model.
    """
    model, [table] = run_and_tables(sources, 1)
    from kmatch.training.own_files import check_file

    check_file(out, may_be_index=True)
    built = kmatch.index(model=model, table=table, out=out, columns=columns, **shared)
    if as_json:
        output.print_json({"path": str(out), "rows": len(built)})
    else:
        output.say(f"Wrote an index of {output.counted(len(built), 'row')} to {out}.")
