"""`kmatch.index`, `kmatch.load_index` and `kmatch.search`."""

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from kmatch import console
from kmatch.api import models
from kmatch.errors import InputError
from kmatch.matching.search.index import TOP, Index, SearchResult, check_search
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import index as index_file
from kmatch.tables.records import Fields, read_records

if TYPE_CHECKING:
    import pandas


def index(
    model: models.ModelSource,
    table: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    columns: Fields = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> Index:
    """Prepares a table for searching.

    Args:
        model: A run folder, a `.keras` file, an `hf://NAME` reranker or a loaded model.
        table: A file, a DataFrame, or a list of texts or dicts.
        out: A file to save the index in, with its rows and its model.
        columns: The fields to search, as in `"title+body"`. By default, those that the model was
            trained on, or else a guess. Results carry all the columns.
        skip_bad_rows: Leaves out rows with the wrong number of cells.
        encoding: The file's encoding. By default it is detected, as are the next two.
        separator: What stands between its cells.
        header: Whether its first row names the columns.

    Example:
        >>> faq = kmatch.index("runs/faq", "faq.csv", "faq.index")
        >>> faq.search("I lost my card")[0]["row"]["answer"]
    """
    if out is not None:
        index_file.check_destination(Path(out).expanduser())
    opened = models.open_model(model)
    # No name here holds the table, so `build` can free it.
    built = Index.build(
        opened,
        read_records(
            table,
            columns,
            preferred=opened.fields[::-1],
            every_field=False,
            skip_bad_rows=skip_bad_rows,
            encoding=encoding,
            separator=separator,
            header=header,
        ),
    )
    if out is not None:
        built.save(out)
    return built


def load_index(path: str | os.PathLike[str]) -> Index:
    """Loads an index that `kmatch.index` or `kmatch index` saved. It needs no other file."""
    path = Path(path).expanduser()
    with console.progress("Loading the index"):
        stored = index_file.read(path)
        load_reranker = functools.partial(models.reranker_of_index, stored.reranker, path)
        model = TrainedModel.from_stored(stored.first_stage, load_reranker)
        return Index.from_stored(model, stored, path)


@overload
def search(
    index: str | os.PathLike[str] | Index,
    query: str,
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


def search(
    index: str | os.PathLike[str] | Index,
    query: str | None = None,
    *,
    queries: Any = None,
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
        query: One text.
        queries: In its place, many: a file, a DataFrame, or a list of texts or dicts.

    Example:
        >>> kmatch.search("faq.index", "I lost my card")[0]["row"]["answer"]
    """
    if (query is None) == (queries is None):
        raise InputError("Give either one query, or many as `queries`.")
    check_search(top, threshold)
    loaded = index if isinstance(index, Index) else load_index(index)
    if query is not None:
        return loaded.search(query, top, threshold=threshold)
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
