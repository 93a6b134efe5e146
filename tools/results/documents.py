"""The figures of search with no run, on cranfield's abstracts."""

import json
import os
from pathlib import Path

import kmatch
from kmatch import atomic
from kmatch.data.relevance import read_relevance
from kmatch.matching.search.figures import ranking_figures
from kmatch.matching.search.index import Index
from kmatch.tables.records import read_records
from tools.results.studies import RECORDS

RESULTS = RECORDS / "collections/cranfield.json"
EMBEDDER = "hf://sentence-transformers/all-MiniLM-L6-v2"

_TITLES = {
    "bm25": "BM25 alone",
    "embedder_alone": "all-MiniLM-L6-v2 alone, by each document's nearest passage",
    "default": "`kmatch index FILE`",
    "embedder": f"`kmatch index {EMBEDDER} FILE`",
}


def measure() -> None:
    """Records the figures of each of `_TITLES`."""
    folder = Path(os.environ.get("KMATCH_DATA", "."), "search/cranfield")
    corpus, queries, truth = (folder / f"{x}.csv.gz" for x in ("corpus", "queries", "qrels"))
    default = kmatch.search(kmatch.index(corpus), queries=queries, truth=truth)
    embedded = kmatch.index(EMBEDDER, corpus)
    asked = read_records(queries)
    grades = read_relevance(truth, set(asked.ids))
    record = {
        "bm25": default["bm25"],
        "embedder_alone": ranking_figures(
            _nearest_ids(embedded, asked.texts), [grades[each] for each in asked.ids]
        ),
        "default": default["kmatch"],
        "embedder": kmatch.search(embedded, queries=queries, truth=truth)["kmatch"],
    }
    atomic.write_text(RESULTS, json.dumps(record, indent=1) + "\n")


def lines() -> str:
    """A line of a table for each way to search."""
    return "\n".join(
        f"| {_TITLES[name]} | {' | '.join(f'{value:.3f}' for value in figures.values())} |"
        for name, figures in json.loads(RESULTS.read_bytes()).items()
    )


def _nearest_ids(index: Index, queries: list[str]) -> list[list[str]]:
    corpus = index.corpus
    passages, _ = corpus.vectors.search(index._model.encode(queries), 100)
    return [
        [corpus.rows.row(corpus.rows.rows_of(text)[0])[0] for text in dict.fromkeys(texts)]
        for texts in corpus.owners[passages].tolist()
    ]
