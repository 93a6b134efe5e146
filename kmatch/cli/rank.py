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
    has_class, has_stage = ranked[0].is_match is not None, ranked[0].stage is not None
    headings = "  match" * has_class + "  stage" * has_stage
    output.say(f"{'rank':>6}  {'score':>8}{headings}  {'line':>6}  candidate")
    for each in ranked:
        cells = f"  {'yes' if each.is_match else 'no':>5}" * has_class
        cells += f"  {each.stage!s:>5}" * has_stage
        output.say(f"{each.rank:>6}  {each.score:8.4f}{cells}  {each.line:>6}  {each.text}")
