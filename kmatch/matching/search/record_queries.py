"""Answers queries that are records, by linking them to an index's rows."""

import dataclasses
from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from kmatch.matching.records.job import THRESHOLD, Guidance, Job
from kmatch.matching.search.rows import IndexRows
from kmatch.tables.records import Records

RECORD_THRESHOLD = THRESHOLD

# Linking takes time for each row, so a few records are not linked to all of a large table.
_WHOLE_TABLE_ROWS, _ROWS_PER_QUERY = 5000, 20
# Among these, it still learns which values are rare.
_SAMPLE_ROWS = 2000


def rows_to_link(rows: IndexRows, queries: int, candidates: Iterable[int]) -> np.ndarray:
    """All the rows or, of many, the `candidates` for the queries and an even sample."""
    if rows.row_count <= max(_WHOLE_TABLE_ROWS, _ROWS_PER_QUERY * queries):
        return np.arange(rows.row_count)
    sample = np.linspace(0, rows.row_count - 1, _SAMPLE_ROWS, dtype=np.int64)
    return np.union1d(sample, np.fromiter(candidates, np.int64))


def linked(
    queries: Records, rows: IndexRows, numbers: np.ndarray, guidance: Guidance | None, top: int
) -> list[list[tuple[int, float]]]:
    """For each query, the best of the rows `numbers` with their probabilities, the best first."""
    if not len(numbers):
        return [[] for _ in queries.ids]
    # A field that a form left empty is one that was not asked for.
    filled = tuple(name for name in queries.fields if any(queries.field(name)))
    asked = dataclasses.replace(queries, fields=filled or queries.fields)
    solution = Job(asked, rows.table(numbers.tolist()), guidance=guidance).solve()
    records = solution.data.record_of.tolist()
    rows_of: dict[int, list[int]] = {}
    for record, number in zip(records[len(queries) :], numbers.tolist(), strict=True):
        rows_of.setdefault(record, []).append(number)

    found: dict[int, list[tuple[int, float]]] = {}
    order = np.argsort(-solution.scores, kind="stable")
    pairs, chances = solution.found.pairs[order].tolist(), expit(solution.scores[order]).tolist()
    for (query, record), chance in zip(pairs, chances, strict=True):
        found.setdefault(query, []).extend((number, chance) for number in rows_of[record][:top])

    results = []
    for query, own in zip(records, rows.find(queries.texts).tolist(), strict=False):
        same = rows.rows_of(own)[:top].tolist() if own >= 0 else []
        others = [each for each in found.get(query, []) if each[0] not in same]
        results.append([*((number, 1.0) for number in same), *others][:top])
    return results
