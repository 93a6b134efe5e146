"""An index of one table, and searching it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, overload

import numpy as np

from kmatch import console
from kmatch.errors import InputError, positive
from kmatch.matching import job
from kmatch.matching.candidates import Candidates
from kmatch.matching.distinct import DistinctTexts
from kmatch.matching.neighbours import MAX_NEIGHBOURS, Neighbours
from kmatch.matching.search.rows import IndexRows
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import index as index_file
from kmatch.tables.column_names import beside
from kmatch.tables.formats.dataframe import is_pandas
from kmatch.tables.records import Fields, Records, read_records

if TYPE_CHECKING:
    import pandas

TOP = 5

_PAIRS_AT_ONCE = 20_000
_CHECKED_TEXTS = 3
_FRAME_COLUMNS = ("query", "rank", "id", "text", "probability", "is_match")

_Ranking = list[tuple[int, float]]
"""The positions of a query's candidates with their probabilities, best first."""


class SearchResult(TypedDict):
    """One row that a query found.

    Attributes:
        id: The row's id.
        text: Its text that was searched.
        probability: That it matches the query.
        is_match: Whether that reaches the threshold.
        row: All its cells, by column.
    """

    id: str
    text: str
    probability: float
    is_match: bool
    row: dict[str, str]


class Index:
    """A table that is ready to be searched. `kmatch.index` and `kmatch.load_index` return one."""

    def __init__(self, model: TrainedModel, rows: IndexRows, vectors: Neighbours) -> None:
        self._model, self._rows, self._vectors = model, rows, vectors
        if model.needs_reranker():
            model.load_reranker()  # Now, so that the first query does not wait or fail.

    @classmethod
    def build(cls, model: TrainedModel, records: Records) -> "Index":
        distinct = DistinctTexts(records.texts)
        rows, texts = IndexRows.of(records, distinct), distinct.texts
        del records  # A large table takes as much memory as the vectors will.
        model = model.for_texts(texts)
        vectors = Neighbours.build(len(texts), lambda some: model.encode([texts[i] for i in some]))
        return cls(model, rows, vectors)

    @classmethod
    def from_stored(
        cls, model: TrainedModel, stored: index_file.StoredIndex, path: Path
    ) -> "Index":
        rows = IndexRows(stored.columns, stored.lines, stored.starts)
        try:
            vectors = Neighbours.from_arrays(stored.vectors)
            _check_vectors(model, rows, vectors)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path}: is damaged ({error!s:.120}). {index_file.REMEDY}") from error
        return cls(model, rows, vectors)

    def __len__(self) -> int:
        return self._rows.row_count

    @overload
    def search(
        self, queries: str, top: int = TOP, *, threshold: float | None = None
    ) -> list[SearchResult]: ...

    @overload
    def search(
        self,
        queries: "list[Any] | os.PathLike[str] | pandas.DataFrame",
        top: int = TOP,
        *,
        threshold: float | None = None,
        columns: Fields = None,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
    ) -> "list[list[SearchResult]] | pandas.DataFrame": ...

    def search(
        self,
        queries: Any,
        top: int = TOP,
        *,
        threshold: float | None = None,
        columns: Fields = None,
        skip_bad_rows: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
    ) -> Any:
        """Finds each query's best rows. If none has `is_match`, the answer is "no match".

        Args:
            queries: One text, or many: a list of texts or dicts, a DataFrame or a file's `Path`.
            top: How many rows to give for each query.
            threshold: The lowest probability of a match. By default, the model's own.
            columns: In a table of queries, their fields.
            skip_bad_rows: In a file of queries, leaves out rows with the wrong number of cells.
            encoding: That file's encoding. By default it is detected, as are the next two.
            separator: What stands between its cells.
            header: Whether its first row names the columns.

        Returns:
            For one text, a list of `SearchResult` dicts, best first. For many, such a list for
            each. A DataFrame gives a DataFrame with a row for each result, under its query's index.
        """
        check_search(top, threshold)
        if isinstance(queries, str):
            return next(self.search_each([queries], top, threshold))
        texts = self.read_queries(
            queries,
            columns,
            skip_bad_rows=skip_bad_rows,
            encoding=encoding,
            separator=separator,
            header=header,
        )
        results = list(self.search_each(texts, top, threshold))
        return self._frame(queries, texts, results) if is_pandas(queries) else results

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file that holds the rows and the model. It replaces only another index."""
        model, rows = self._model, self._rows
        with console.progress("Writing the index"):
            stored = index_file.StoredIndex(
                columns=rows.columns,
                lines=rows.lines,
                starts=rows.starts,
                vectors=self._vectors.arrays(),
                first_stage=model.to_stored(),
                reranker=model.load_reranker().files() if model.needs_reranker() else {},
            )
            index_file.write(Path(path).expanduser(), stored)

    def read_queries(self, queries: Any, columns: Fields, **file_options: Any) -> list[str]:
        """The text of each of many queries."""
        if isinstance(queries, list) and all(isinstance(query, str) for query in queries):
            return queries
        if is_pandas(queries) and not len(queries):
            return []
        records = read_records(
            queries,
            columns,
            preferred=self._model.fields,
            needs_ids=False,
            every_field=False,
            **file_options,
        )
        return records.texts

    def search_each(
        self, texts: Sequence[str], top: int = TOP, threshold: float | None = None
    ) -> Iterator[list[SearchResult]]:
        """Each text's results in turn, in bounded memory."""
        threshold = self._model.threshold() if threshold is None else threshold
        depth = max(self._model.search_depth, top)
        queries_at_once = _PAIRS_AT_ONCE // depth
        for start in range(0, len(texts), queries_at_once):
            distinct = DistinctTexts(texts[start : start + queries_at_once])
            rankings = self._rankings(distinct.texts, depth)
            for query in distinct.groups.tolist():
                yield self._results(rankings.get(query, []), top, threshold)

    def _rankings(self, queries: list[str], depth: int) -> dict[int, _Ranking]:
        """By each query's position. A query with no word has none."""
        vectors = self._model.encode(queries)
        asking = np.flatnonzero(vectors.any(axis=1))
        if not len(asking):
            return {}
        positions, cosines = self._vectors.search(vectors[asking], depth)
        askers = np.repeat(asking, positions.shape[1])
        found = Candidates(queries, self._rows, askers, positions.ravel(), cosines.ravel())
        probabilities = self._model.probabilities(found).reshape(positions.shape)
        rankings = {}
        for query, candidates, chances in zip(asking, positions, probabilities, strict=True):
            order = np.argsort(-chances, kind="stable")
            ranking = zip(candidates[order].tolist(), chances[order].tolist(), strict=True)
            rankings[int(query)] = list(ranking)
        return rankings

    def _results(self, ranking: _Ranking, top: int, threshold: float) -> list[SearchResult]:
        results: list[SearchResult] = []
        for position, probability in ranking[:top]:
            for row_id, text, cells in self._rows.with_text(position, top - len(results)):
                result = SearchResult(
                    id=row_id,
                    text=text,
                    probability=job.rounded(probability),
                    is_match=probability >= threshold,
                    row=cells,
                )
                results.append(result)
        return results

    def _frame(
        self, queries: "pandas.DataFrame", texts: list[str], results: list[list[SearchResult]]
    ) -> "pandas.DataFrame":
        import pandas

        rows = []
        for query, found in zip(texts, results, strict=True):
            for rank, each in enumerate(found, 1):
                verdict = each["id"], each["text"], each["probability"], each["is_match"]
                rows.append([query, rank, *verdict, *each["row"].values()])
        names = [*_FRAME_COLUMNS, *beside(self._rows.columns, _FRAME_COLUMNS)]
        return pandas.DataFrame(rows, queries.index.repeat(list(map(len, results))), names)


def check_search(top: int, threshold: float | None) -> None:
    """Refuses settings that no search can have."""
    job.check_threshold(threshold)
    if positive("--top", top) > MAX_NEIGHBOURS:
        raise InputError(f"--top can be at most {MAX_NEIGHBOURS:,}, not {top:,}.")


def _check_vectors(model: TrainedModel, rows: IndexRows, vectors: Neighbours) -> None:
    """Encodes a few of the texts again."""
    positions = np.linspace(0, len(rows) - 1, _CHECKED_TEXTS, dtype=int)
    expected = model.encode([rows[position] for position in positions])
    stored = vectors.vectors_at(positions)
    if stored.shape != expected.shape or not np.allclose(stored, expected, atol=0.01):
        raise ValueError("its vectors were not made by its model")
