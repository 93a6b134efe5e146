"""How well an index ranks the rows that are known to be relevant, beside BM25 alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict

import numpy as np

from kmatch.matching.search.corpus import Corpus

DEPTH = 10

Grades = Mapping[str, float]
"""How relevant some rows are to one query, by their ids."""

_DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)
_PASSAGES = 100


class RankingFigures(TypedDict):
    """Means over the queries, for the first 10 results."""

    ndcg: float
    mrr: float
    recall: float


class SearchFigures(TypedDict):
    """What `kmatch.search` returns for a `truth`.

    Attributes:
        queries: How many have a relevant row. The others are left out.
        kmatch: The index's `ndcg`, `mrr` and `recall`, for the first 10 results.
        bm25: The same for BM25 alone.
    """

    queries: int
    kmatch: RankingFigures
    bm25: RankingFigures


def ranking_figures(found: Iterable[Sequence[str]], truth: Sequence[Grades]) -> RankingFigures:
    """From each query's ids, best first. A row gains its grade, and is relevant above 0."""
    figures = []
    for ids, grades in zip(found, truth, strict=True):
        gains = np.array([grades.get(each, 0.0) for each in ids[:DEPTH]])
        ideal = np.sort(list(grades.values()))[::-1]
        hits = np.flatnonzero(gains > 0)
        reciprocal_rank = 1 / (hits[0] + 1) if len(hits) else 0
        figures.append((_dcg(gains) / _dcg(ideal), reciprocal_rank, len(hits) / sum(ideal > 0)))
    ndcg, mrr, recall = np.mean(figures, axis=0).round(6).tolist()
    return RankingFigures(ndcg=ndcg, mrr=mrr, recall=recall)


def bm25_ids(corpus: Corpus, queries: Iterable[str]) -> Iterator[list[str]]:
    """The first rows that BM25 finds for each query."""
    for query in queries:
        passages = corpus.words.best(corpus.words.read(query), _PASSAGES)
        texts = list(dict.fromkeys(corpus.owners[passages].tolist()))[:DEPTH]
        numbers = [number for text in texts for number in corpus.rows.rows_of(text)[:DEPTH]]
        yield [corpus.rows.row(number)[0] for number in numbers[:DEPTH]]


def _dcg(gains: np.ndarray) -> float:
    return float(gains[:DEPTH] @ _DISCOUNTS[: len(gains)])
