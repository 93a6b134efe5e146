"""`kmatch search`."""

import sys
from typing import Annotated

import typer

import kmatch
from kmatch import console
from kmatch.cli import collection_options as shared
from kmatch.cli import options, output
from kmatch.errors import InputError

_SHOWN_CHARACTERS = 200


def search(
    index: Annotated[str, typer.Argument(metavar="INDEX", help="A file that `index` wrote.")],
    query: Annotated[str | None, typer.Argument(metavar="QUERY", help="The text to find.")] = None,
    queries: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table, or one query a line; - for standard input."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="Rows to show for a query.")] = 5,
    threshold: shared.Threshold = None,
    columns: shared.Fields = None,
    skip_bad_rows: shared.SkipBadRows = False,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    as_json: options.Json = False,
) -> None:
    """Find the rows of an index that best match a query."""
    if (query is None) == (queries is None):
        raise InputError("Give either a QUERY or --queries FILE.")
    if query is not None and not options.checked_text(query).strip():
        raise InputError("The query is empty.")
    from kmatch.matching.search.index import check_search

    check_search(top, threshold)
    loaded, texts = kmatch.load_index(index), [query or ""]
    if queries is not None:
        texts = loaded.read_queries(
            options.or_stdin(queries),
            columns,
            skip_bad_rows=skip_bad_rows,
            encoding=encoding,
            separator=separator,
            header=header,
        )
    results = loaded.search_each(texts, top, threshold)
    # Results that scroll past are progress enough, and a bar would garble them.
    with console.progress("Searching", len(texts), shown=not sys.stdout.isatty()) as advance:
        for text, matches in zip(texts, results, strict=True):
            if as_json:
                output.print_json({"query": text, "matches": matches})
            else:
                _show(text if queries else None, matches)
            advance(1)


def _show(query: str | None, matches: "list[kmatch.SearchResult]") -> None:
    if query is not None:
        output.say(f"\n{_on_one_line(query)}")
    if not any(match["is_match"] for match in matches):
        output.say("No match." + " The nearest rows:" * bool(matches))
    width = max((len(match["id"]) for match in matches), default=0)
    for rank, match in enumerate(matches, 1):
        verdict = "match" if match["is_match"] else ""
        start = f"{rank:>3}  {match['probability']:.3f}  {verdict:5}  id {match['id']:{width}}  "
        output.say(start + _on_one_line(match["text"]))
        for name, cell in match["row"].items():
            is_shown = cell.strip() == match["id"] or cell.strip() in match["text"]
            if not is_shown:
                output.say(f"{' ' * len(start)}{name}: {_on_one_line(cell)}")


def _on_one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else f"{line[: _SHOWN_CHARACTERS - 3]}..."
