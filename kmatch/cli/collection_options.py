"""What the commands for collections share."""

from typing import Annotated

import typer

from kmatch.cli import options

IndexFile = Annotated[str, typer.Argument(metavar="INDEX", help="A file that `index` wrote.")]
Table = Annotated[
    str,
    typer.Argument(metavar="FILE", help="A table, or one text a line; - for standard input."),
]
Fields = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="FIELDS",
        help="The columns of text, joined with +. By default, the model's own or a guess.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="The lowest probability of a match. By default, the model's."),
]
SkipBadRows = Annotated[
    bool, typer.Option("--skip-bad-rows", help="Leave out rows with the wrong number of cells.")
]


@options.sharing(options.text_file)
def table_file(skip_bad_rows: SkipBadRows = False) -> None:
    """The options for reading a table."""
