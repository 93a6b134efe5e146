"""Searches an index, and answers as `kmatch search --json` does."""

from collections.abc import Mapping
from typing import Any

from kmatch import console
from kmatch.errors import InputError
from kmatch.inference.limits import OverLimitError
from kmatch.matching.search.index import TOP, check_search
from kmatch.server import values
from kmatch.server.catalogue import Catalogue
from kmatch.server.jobs import Work
from kmatch.tables.record_text import record_text

_MOST_CHARACTERS = 100_000


def search(catalogue: Catalogue, path: Mapping[str, Any], body: dict[str, Any]) -> Work[Any]:
    """`POST /v1/indexes/NAME:search`: the best rows for a text or a record."""
    served = catalogue.index(path["name"])
    query = values.a_text_or_record(body.get("query"), "query")
    top, threshold = values.a_count(body.get("top"), "top") or TOP, body.get("threshold")
    if threshold is not None and type(threshold) not in (int, float):
        raise values.wrong("threshold", "a number from 0 to 1", threshold)
    check_search(top, threshold)
    text = query if isinstance(query, str) else record_text(query.values())
    if not text.strip():
        raise InputError("The query is empty.")
    if len(text) > _MOST_CHARACTERS:
        raise OverLimitError(f"The query passes the limit of {_MOST_CHARACTERS:,} characters.")

    def run() -> dict[str, Any]:
        with console.silenced():  # Notes on a query would put its text in the log.
            (matches,) = served.index.search([query], top, threshold=threshold)
        return {"query": query, "matches": matches}

    return Work(run, served.seconds(len(text), top))
