"""`kmatch search`."""

import sys
from typing import Annotated, Any

import typer

import kmatch
from kmatch import console
from kmatch.cli import collection_options, options, output
from kmatch.errors import InputError

_SHOWN_CHARACTERS = 200


@options.sharing(collection_options.table_file)
def search(
    index: collection_options.IndexFile,
    query: Annotated[str | None, typer.Argument(metavar="QUERY", help="The text to find.")] = None,
    queries: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table, or one query a line; - for standard input."),
    ] = None,
    truth: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Score the search by a table of query id, relevant row id and perhaps a grade.",
        ),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="Rows to show for a query.")] = 5,
    threshold: collection_options.Threshold = None,
    columns: collection_options.Fields = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Find the rows of an index that best match a query."""
    if (query is None) == (queries is None):
        raise InputError("Give either a QUERY or --queries FILE.")
    if query is not None and not options.checked_text(query).strip():
        raise InputError("The query is empty.")
    if truth is not None and queries is None:
        raise InputError("--truth scores many queries: give them with --queries.")
    from kmatch.matching.search.index import Queries, check_search, texts_of

    check_search(top, threshold)
    loaded = kmatch.load_index(index)
    asked: Queries = [query or ""]
    if queries is not None:
        source = options.or_stdin(queries)
        if truth is not None:
            figures = kmatch.search(loaded, queries=source, truth=truth, columns=columns, **shared)
            (output.print_json if as_json else _show_figures)(figures)
            return
        asked = loaded.read_queries(source, columns, **shared)
    texts, results = texts_of(asked), loaded.search_each(asked, top, threshold)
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
        output.say(start + _on_one_line(_matching_part(match)))
        for name, cell in match["row"].items():
            is_shown = cell.strip() == match["id"] or cell.strip() in match["text"]
            if not is_shown:
                output.say(f"{' ' * len(start)}{name}: {_on_one_line(cell)}")


def _matching_part(match: "kmatch.SearchResult") -> str:
    is_opening = match["text"].startswith(match["passage"])
    return match["passage"] if is_opening else f"...{match['passage']}"


def _show_figures(figures: "kmatch.SearchFigures") -> None:
    output.say(f"Queries with a relevant row: {figures['queries']:,}.")
    output.say("        nDCG@10  MRR@10  recall@10")
    for name, own in (("kmatch", figures["kmatch"]), ("BM25", figures["bm25"])):
        output.say(f"{name:6}  {own['ndcg']:7.3f}  {own['mrr']:6.3f}  {own['recall']:9.3f}")


def _on_one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHOWN_CHARACTERS else f"{line[: _SHOWN_CHARACTERS - 3]}..."
