"""An index of one table, and searching it: retrieve, then rerank."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch import console
from kmatch.data.in_memory import is_frame
from kmatch.errors import InputError, positive
from kmatch.matching import candidates, finder, index_file, job
from kmatch.matching.distinct import DistinctTexts
from kmatch.matching.neighbours import MAX_NEIGHBOURS, Neighbours
from kmatch.matching.stored_rows import StoredRows
from kmatch.tables.column_names import beside
from kmatch.tables.records import Fields, read_records

if TYPE_CHECKING:
    from kmatch.matching.finder import Finder

TOP = 5

_PAIRS_AT_ONCE = 20_000
_FRAME_COLUMNS = ("query", "rank", "id", "text", "probability", "is_match")

Matches = list[dict[str, Any]]


def index(
    model: job.Model,
    table: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    columns: Fields = None,
    **how: Any,
) -> "Index":
    """Prepares a table for searching.

    Args:
        model: A run folder, a `.keras` file, an `hf://NAME` reranker or a `Matcher`.
        table: A file, a DataFrame, or a list of texts or dicts.
        out: A file to save the index in, with its rows and its model.
        columns: The fields to search, as in `"title+body"`. By default, those that the model was
            trained on, or else a guess. Results carry all the columns.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `kmatch.data.read`.

    Example:
        >>> faq = kmatch.index("runs/faq", "faq.csv", "faq.index")
        >>> faq.search("I lost my card")[0]["row"]["answer"]
    """
    if out is not None:
        index_file.check_destination(Path(out).expanduser())
    table = read_records(
        table, columns, preferred=job.trained_sides(model)[::-1], every_field=False, **how
    )
    distinct = DistinctTexts(table.texts)
    rows, texts = StoredRows.of(table, distinct), distinct.texts
    del table  # A large one takes as much memory as the vectors will.
    opened = finder.open_finder(model, texts)
    vectors = Neighbours.build(len(texts), lambda some: opened.encode([texts[at] for at in some]))
    built = Index(opened, rows, vectors)
    if out is not None:
        built.save(out)
    return built


def load_index(path: str | os.PathLike[str]) -> "Index":
    """Loads an index that `kmatch.index` or `kmatch index` saved. It needs no other file."""
    with console.progress("Loading the index"):
        return Index(*index_file.read(path))


class Index:
    """A table that is ready to be searched. `kmatch.index` and `kmatch.load_index` return one."""

    def __init__(self, finder: "Finder", rows: StoredRows, vectors: Neighbours) -> None:
        self._finder, self._rows, self._vectors = finder, rows, vectors

    def __len__(self) -> int:
        return self._rows.row_count

    def search(
        self,
        queries: Any,
        top: int = TOP,
        *,
        threshold: float | None = None,
        columns: Fields = None,
        **how: Any,
    ) -> Any:
        """Finds each query's best rows. If none has `is_match`, the answer is "no match".

        Args:
            queries: One text, or many: a list of texts or dicts, a DataFrame or a file's `Path`.
            top: How many rows to give for each query.
            threshold: The lowest probability of a match. By default, the model's own.
            columns: In a table of queries, their fields.
            **how: As for `kmatch.index`.

        Returns:
            For one text, a list of dicts, best first: `id`, `text`, `probability`, `is_match` and
            `row`, which holds the row's cells as strings. For many, such a list for each. A
            DataFrame gives a DataFrame with a row for each result, under its query's index.
        """
        check_search(top, threshold)
        if isinstance(queries, str):
            return next(self.search_each([queries], top, threshold))
        if isinstance(queries, list) and all(isinstance(query, str) for query in queries):
            texts = queries
        elif is_frame(queries) and not len(queries):
            texts = []
        else:
            sides = self._finder.columns or ()
            texts = read_records(
                queries, columns, preferred=sides, needs_ids=False, every_field=False, **how
            ).texts
        results = list(self.search_each(texts, top, threshold))
        return self._frame(queries, texts, results) if is_frame(queries) else results

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file that holds the rows and the model. It replaces only another index."""
        with console.progress("Writing the index"):
            index_file.write(Path(path).expanduser(), self._finder, self._rows, self._vectors)

    def search_each(
        self, texts: Sequence[str], top: int, threshold: float | None
    ) -> Iterator[Matches]:
        """Each text's results in turn, in bounded memory."""
        threshold = self._finder.threshold("search") if threshold is None else threshold
        depth = max(self._finder.depth, top)
        for start in range(0, len(texts), step := _PAIRS_AT_ONCE // depth):
            distinct = DistinctTexts(texts[start : start + step])
            ranked = self._ranked(distinct.texts, depth) if distinct.texts else []
            for query in distinct.groups.tolist():
                yield [] if query < 0 else self._best(ranked[query], top, threshold)

    def _ranked(self, queries: list[str], depth: int) -> list[list[tuple[int, float]]]:
        """Each query's candidates with their probabilities, best first."""
        vectors = self._finder.encode(queries)
        positions, cosines = self._vectors.search(vectors, depth)
        rows = np.repeat(np.arange(len(queries)), positions.shape[1])
        found = candidates.Candidates(queries, self._rows, rows, positions.ravel(), cosines.ravel())
        scores = self._finder.probabilities(found, "search").reshape(positions.shape)
        return [
            sorted(zip(*each, strict=True), key=lambda candidate: -candidate[1]) if has_word else []
            for *each, has_word in zip(
                positions.tolist(), scores.tolist(), vectors.any(axis=1), strict=True
            )
        ]

    def _best(self, ranked: list[tuple[int, float]], top: int, threshold: float) -> Matches:
        matches: Matches = []
        for position, probability in ranked[:top]:
            verdict = {
                "probability": job.rounded(probability),
                "is_match": probability >= threshold,
            }
            rows = self._rows.with_text(position, top - len(matches))
            matches += ({"id": at, "text": text, **verdict, "row": row} for at, text, row in rows)
        return matches

    def _frame(self, queries: Any, texts: list[str], results: list[Matches]) -> Any:
        import pandas

        rows = [
            [query, rank, *(match[key] for key in _FRAME_COLUMNS[2:]), *match["row"].values()]
            for query, matches in zip(texts, results, strict=True)
            for rank, match in enumerate(matches, 1)
        ]
        names = [*_FRAME_COLUMNS, *beside(self._rows.columns, _FRAME_COLUMNS)]
        return pandas.DataFrame(rows, queries.index.repeat(list(map(len, results))), names)


def check_search(top: int, threshold: float | None) -> None:
    """Refuses settings that no search can have."""
    job.check_threshold(threshold)
    if positive("--top", top) > MAX_NEIGHBOURS:
        raise InputError(f"--top can be at most {MAX_NEIGHBOURS:,}, not {top:,}.")
