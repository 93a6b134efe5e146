"""An index of one table: searching it, and changing its rows."""

import dataclasses
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, overload

import numpy as np

from kmatch import console
from kmatch.errors import InputError, positive
from kmatch.matching import job
from kmatch.matching.distinct import DistinctTexts
from kmatch.matching.neighbours import MAX_NEIGHBOURS
from kmatch.matching.search.corpus import NOTHING, Corpus, Ranking
from kmatch.matching.search.exact import ExactRules
from kmatch.matching.search.models import SearchModel, Trained
from kmatch.matching.search.new_rows import NewRows, read_fields
from kmatch.matching.search.record_queries import RECORD_THRESHOLD, linked, rows_to_link
from kmatch.matching.search.stems import Stems
from kmatch.store import index as index_file
from kmatch.tables.cluster_names import means_no_answer
from kmatch.tables.column_names import beside
from kmatch.tables.formats.dataframe import is_pandas
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Fields, Records

if TYPE_CHECKING:
    import pandas

TOP = 5

_PAIRS_AT_ONCE, _USUAL_CANDIDATES = 20_000, 30
_CHECKED_TEXTS = 3
_MOST_VECTOR_DRIFT = 0.5
_FRAME_COLUMNS: tuple[str, ...] = ("query", "rank", "id", "text", "probability", "is_match")

Queries = list[str] | Records
"""Many queries: texts, or records that are linked."""


class SearchResult(TypedDict):
    """One row that a query found.

    Attributes:
        id: The row's id.
        text: Its text that was searched.
        passage: The part of that text that matched, which of a short text is all.
        probability: That it matches the query.
        is_match: Whether that reaches the threshold.
        row: All its cells, by column.
    """

    id: str
    text: str
    passage: str
    probability: float
    is_match: bool
    row: dict[str, str]


class Index:
    """A table that is ready to be searched. `kmatch.index` and `kmatch.load_index` return one.

    It never changes, so any number of threads can search it.
    """

    def __init__(self, model: SearchModel, corpus: Corpus) -> None:
        self._model, self.corpus = model, corpus
        self._ranker = model.ranker(corpus)
        self._rules = ExactRules(corpus, self._ranker.threshold, self._ranker.intents)

    @classmethod
    def build(cls, model: SearchModel, new: NewRows) -> "Index":
        stems = Stems.for_texts(new.texts, model.stage.spelling.read.rules)
        empty = Corpus.empty(new.schema, stems, model.encode)
        rows, texts = empty.rows.adding(*new.with_text())
        del new  # A large table takes as much memory as the vectors will.
        model = model.counting(texts)
        return cls(model, empty.adding(rows, texts, model.encode, model.cuts_passages))

    @classmethod
    def from_stored(cls, model: SearchModel, stored: index_file.StoredIndex, path: Path) -> "Index":
        try:
            corpus = Corpus.from_stored(stored)
            _check_vectors(model, corpus)
        except (LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path}: is damaged ({error!s:.120}). {index_file.REMEDY}") from error
        return cls(model, corpus)

    def __len__(self) -> int:
        return self.corpus.rows.row_count

    @overload
    def search(
        self, queries: str | Mapping[str, Any], top: int = TOP, *, threshold: float | None = None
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
            queries: One text or dict, or many: a list of them, a DataFrame or a file's `Path`.
                A query of several fields, to rows of several, gets the decision of `link`.
            top: How many rows to give for each query.
            threshold: The lowest probability of a match. By default, the model's own.
            columns: In a table of queries, their fields.
            skip_bad_rows: In a file of queries, leaves out rows with the wrong number of cells.
            encoding: That file's encoding. By default it is detected, as are the next two.
            separator: What stands between its cells.
            header: Whether its first row names the columns.

        Returns:
            For one query, a list of `SearchResult` dicts, best first. For many, such a list for
            each. A DataFrame gives a DataFrame with a row for each result, under its query's index.
        """
        check_search(top, threshold)
        if isinstance(queries, str | Mapping):
            with console.silenced():
                one = self.read_queries([queries], columns)
            return next(self.search_each(one, top, threshold))
        many = self.read_queries(
            queries,
            columns,
            skip_bad_rows=skip_bad_rows,
            encoding=encoding,
            separator=separator,
            header=header,
        )
        results = list(self.search_each(many, top, threshold))
        return self._frame(queries, texts_of(many), results) if is_pandas(queries) else results

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one file that holds the rows and the model. It replaces only another index."""
        path = Path(path).expanduser()
        index_file.check_destination(path)
        with index_file.locked(path):
            self.write(path)

    def write(self, path: Path) -> None:
        """As `save`, for a caller that holds the lock."""
        corpus, rows = self.corpus, self.corpus.rows
        with console.progress("Writing the index"):
            first_stage, model_files = self._model.to_stored()
            stored = index_file.StoredIndex(
                schema=rows.schema,
                lines=rows.lines,
                rows=rows.arrays(),
                passages={"owners": corpus.owners, "spans": corpus.spans},
                words=corpus.words.to_stored(),
                vectors=corpus.vectors.arrays(),
                is_trained=isinstance(self._model, Trained),
                first_stage=first_stage,
                model_files=model_files,
            )
            index_file.write(path, stored)

    def adding(self, new: NewRows) -> "Index":
        """A copy with more rows. One whose id is here replaces that row."""
        model, corpus = self._without(new.ids)
        rows, texts = dataclasses.replace(corpus.rows, schema=new.schema).adding(*new.with_text())
        return Index(model, corpus.adding(rows, texts, model.encode, model.cuts_passages))

    def without(self, ids: Sequence[str]) -> "Index":
        """A copy that has no row with any of these ids."""
        return Index(*self._without(ids))

    def read_queries(self, queries: Any, columns: Fields, **file_options: Any) -> Queries:
        """Many queries, as `search_each` takes them."""
        if isinstance(queries, list) and all(isinstance(query, str) for query in queries):
            return queries
        if is_pandas(queries) and not len(queries):
            return []
        return self.read_query_table(queries, columns, ReadOptions(**file_options), False)[1]

    def read_query_table(
        self, table: Any, columns: Fields, options: ReadOptions, needs_ids: bool
    ) -> tuple[list[str], Queries]:
        """The ids of a table's queries, and the queries."""
        searched, compared = read_fields(table, columns, self._model.fields, options, needs_ids)
        are_records = len(searched.fields) > 1 and len(self.corpus.rows.schema.fields) > 1
        return searched.ids, compared if are_records else searched.texts

    def search_each(
        self, queries: Sequence[str] | Records, top: int = TOP, threshold: float | None = None
    ) -> Iterator[list[SearchResult]]:
        """Each query's results in turn. Texts take a bounded memory."""
        if isinstance(queries, Records):
            return self._link(queries, top, RECORD_THRESHOLD if threshold is None else threshold)
        threshold = self._ranker.threshold if threshold is None else threshold
        return (self._results(each, top, threshold) for each in self._rankings(queries, top))

    def _without(self, ids: Sequence[str]) -> tuple[SearchModel, Corpus]:
        corpus, gone = self.corpus.without(ids)
        kept = (corpus.rows[text] for text in range(len(corpus.rows)))
        return self._model.forgetting(gone, kept) if gone else self._model, corpus

    def _rankings(self, texts: Sequence[str], top: int) -> Iterator[Ranking]:
        queries_at_once = _PAIRS_AT_ONCE // max(_USUAL_CANDIDATES, top)
        for start in range(0, len(texts), queries_at_once):
            distinct = DistinctTexts(texts[start : start + queries_at_once])
            asked = distinct.texts if len(self) else []
            found = self._ranker.rank(asked, top) if asked else []
            rankings = dict(enumerate(map(self._rules.apply, asked, found)))
            yield from (rankings.get(query, NOTHING) for query in distinct.groups.tolist())

    def _results(self, ranking: Ranking, top: int, threshold: float) -> list[SearchResult]:
        corpus = self.corpus
        results = (
            self._result(number, probability, threshold, passage)
            for passage, probability in zip(ranking.passages, ranking.probabilities, strict=True)
            for number in corpus.rows.rows_of(corpus.owners[passage])
        )
        if column := self._ranker.intent_column:
            results = (each for each in results if not means_no_answer(each["row"][column]))
        return list(itertools.islice(results, top))

    def _link(self, queries: Records, top: int, threshold: float) -> Iterator[list[SearchResult]]:
        corpus = self.corpus
        candidates = (
            number
            for ranking in self._rankings(queries.texts, top)
            for text in corpus.owners[ranking.passages[: max(top, _USUAL_CANDIDATES)]]
            for number in corpus.rows.rows_of(text)[:top]
        )
        numbers = rows_to_link(corpus.rows, len(queries), candidates)
        for found in linked(queries, corpus.rows, numbers, self._model.guidance(), top):
            yield [self._result(number, probability, threshold) for number, probability in found]

    def _result(
        self, number: int, probability: float, threshold: float, passage: int | None = None
    ) -> SearchResult:
        row_id, text, cells = self.corpus.rows.row(number)
        part = self.corpus[passage] if passage is not None and self.corpus.is_cut(passage) else text
        return SearchResult(
            id=row_id,
            text=text,
            passage=part.strip(),
            probability=job.rounded(probability),
            is_match=bool(probability >= threshold),
            row=cells,
        )

    def _frame(
        self, queries: "pandas.DataFrame", texts: list[str], results: list[list[SearchResult]]
    ) -> "pandas.DataFrame":
        import pandas

        own = _FRAME_COLUMNS + ("passage",) * bool(self.corpus.spans.any())
        rows = []
        for query, found in zip(texts, results, strict=True):
            for rank, each in enumerate(found, 1):
                cells = {"query": query, "rank": rank, **each}
                rows.append([*map(cells.get, own), *each["row"].values()])
        names = [*own, *beside(self.corpus.rows.schema.columns, own)]
        return pandas.DataFrame(rows, queries.index.repeat(list(map(len, results))), names)


def check_search(top: int, threshold: float | None) -> None:
    """Refuses settings that no search can have."""
    job.check_threshold(threshold)
    if positive("--top", top) > MAX_NEIGHBOURS:
        raise InputError(f"--top can be at most {MAX_NEIGHBOURS:,}, not {top:,}.")


def texts_of(queries: Queries) -> list[str]:
    """Each query's text."""
    return queries.texts if isinstance(queries, Records) else queries


def _check_vectors(model: SearchModel, corpus: Corpus) -> None:
    """Encodes a few of the passages again."""
    positions = np.linspace(0, len(corpus) - 1, min(len(corpus), _CHECKED_TEXTS), dtype=int)
    expected = model.encode([corpus[position] for position in positions])
    stored = corpus.vectors.vectors_at(positions)
    if stored.shape != expected.shape or not all(
        np.linalg.norm(stored - expected, axis=1) < _MOST_VECTOR_DRIFT
    ):
        raise ValueError("its vectors were not made by its model")
