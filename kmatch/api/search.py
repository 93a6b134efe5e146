"""`kmatch.search`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from kmatch import console
from kmatch.api.indexing import load_index
from kmatch.data.relevance import read_relevance
from kmatch.errors import InputError
from kmatch.matching.search.figures import DEPTH, SearchFigures, bm25_ids, ranking_figures
from kmatch.matching.search.index import TOP, Index, Queries, SearchResult, check_search, texts_of
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Fields

if TYPE_CHECKING:
    import pandas


@overload
def search(
    index: str | os.PathLike[str] | Index,
    query: str | Mapping[str, Any],
    *,
    top: int = TOP,
    threshold: float | None = None,
) -> list[SearchResult]: ...


@overload
def search(
    index: str | os.PathLike[str] | Index,
    *,
    queries: "list[Any] | str | os.PathLike[str] | pandas.DataFrame",
    top: int = TOP,
    threshold: float | None = None,
    columns: Fields = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> "list[list[SearchResult]] | pandas.DataFrame": ...


@overload
def search(
    index: str | os.PathLike[str] | Index,
    *,
    queries: "list[Any] | str | os.PathLike[str] | pandas.DataFrame",
    truth: Any,
    columns: Fields = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> SearchFigures: ...


def search(
    index: str | os.PathLike[str] | Index,
    query: str | Mapping[str, Any] | None = None,
    *,
    queries: Any = None,
    truth: Any = None,
    top: int = TOP,
    threshold: float | None = None,
    columns: Fields = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> Any:
    """Finds the best rows of an index. The other arguments and the results are `Index.search`'s.

    Args:
        index: An index's file, which each call loads anew, or a loaded index.
        query: One text, or one record as a dict.
        queries: In its place, many: a file, a DataFrame, or a list of texts or dicts.
        truth: For `queries`, a table of a query's id, a relevant row's id and perhaps a grade.
            The result is then `SearchFigures`.

    Example:
        >>> kmatch.search("faq.index", "I lost my card")[0]["row"]["answer"]
    """
    if (query is None) == (queries is None):
        raise InputError("Give either one query, or many as `queries`.")
    if truth is not None and queries is None:
        raise InputError("--truth scores many queries: give them with --queries.")
    check_search(top, threshold)
    loaded = index if isinstance(index, Index) else load_index(index)
    if query is not None:
        return loaded.search(query, top, threshold=threshold)
    if truth is not None:
        options = ReadOptions(
            skip_bad_rows=skip_bad_rows, encoding=encoding, separator=separator, header=header
        )
        return _figures(loaded, *loaded.read_query_table(queries, columns, options, True), truth)
    return loaded.search(
        Path(queries) if isinstance(queries, str) else queries,
        top,
        threshold=threshold,
        columns=columns,
        skip_bad_rows=skip_bad_rows,
        encoding=encoding,
        separator=separator,
        header=header,
    )


def _figures(index: Index, ids: list[str], queries: Queries, truth: Any) -> SearchFigures:
    grades = read_relevance(truth, set(ids))
    relevant = sorted({row for each in grades.values() for row in each})
    absent = int((~index.corpus.rows.has(relevant)).sum())
    if absent == len(relevant):
        raise InputError("The truth names no row of the index. Its second column must hold ids.")
    if absent:
        console.caution(f"Relevant rows that the index lacks count as missed: {absent:,}.")
    found = ([match["id"] for match in each] for each in index.search_each(queries, DEPTH))
    judged = [grades[each] for each in ids if each in grades]
    own = [rows for each, rows in zip(ids, found, strict=True) if each in grades]
    texts = [text for each, text in zip(ids, texts_of(queries), strict=True) if each in grades]
    return SearchFigures(
        queries=len(judged),
        kmatch=ranking_figures(own, judged),
        bm25=ranking_figures(bm25_ids(index.corpus, texts), judged),
    )
