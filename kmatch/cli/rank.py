"""`kmatch rank`."""

from typing import Annotated, Any

import typer

import kmatch
from kmatch.cli import options, output


@options.sharing(options.text_file)
def rank(
    model: options.Run,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="The text1 of every pair.")],
    candidates: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A table, or one candidate a line; - for standard input."
        ),
    ],
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show only the best N.")
    ] = None,
    positive_label: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The class to rank by. By default, that of a match."),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="A table's column of candidates. Join fields with +."),
    ] = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Order candidates by how well they match a query."""
    options.checked_text(query)
    ranked = kmatch.rank(**options.keywords(locals(), file="candidates"))
    if as_json:
        for each in ranked:
            output.print_json(
                {key: value for key, value in vars(each).items() if value is not None}
            )
        return
    has_class = ranked[0].is_match is not None
    output.say(f"{'rank':>6}  {'score':>8}{'  match' * has_class}  {'line':>6}  candidate")
    for each in ranked:
        match = f"  {'yes' if each.is_match else 'no':>5}" * has_class
        output.say(f"{each.rank:>6}  {each.score:8.4f}{match}  {each.line:>6}  {each.text}")
