"""Reads relevance judgements (qrels): which rows answer which queries, and how well."""

import math
from collections.abc import Collection
from typing import Any

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_number, number
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.whole_table import WholeTable, read_whole_table

_TREC_COLUMNS = 4


def read_relevance(source: Any, query_ids: Collection[str]) -> dict[str, dict[str, float]]:
    """By each query's id, the grade of each relevant row by its id.

    Args:
        source: A table of a query's id, a row's id and perhaps a grade, or TREC's four columns.
        query_ids: Judgements of any other query are left out.
    """
    with console.silenced():
        whole = read_whole_table(source, ReadOptions())
    grades: dict[str, dict[str, float]] = {}
    for position in range(len(whole.rows)):
        query, row, grade = _judgement(whole, position)
        if query not in query_ids:
            continue
        if not (is_number(grade) and math.isfinite(number(grade))):
            raise InputError(f'{whole.where(position)}: the grade "{grade[:80]}" is not a number.')
        if number(grade) > 0:
            grades.setdefault(query, {})[row] = number(grade)
    if not grades:
        raise InputError(
            f"{whole.table.name}: gives none of the queries a relevant row. Its first column must "
            "hold their ids, which are their row numbers if they have none."
        )
    return grades


def _judgement(whole: WholeTable, position: int) -> tuple[str, str, str]:
    cells = [cell.strip() for cell in whole.rows[position]]
    if len(cells) == 1:
        cells = cells[0].replace(",", " ").split()
    if len(cells) == _TREC_COLUMNS:
        del cells[1]
    if len(cells) not in (2, 3):
        raise InputError(
            f"{whole.where(position)}: needs a query's id, a row's id and perhaps a grade."
        )
    query, row, grade = [*cells, "1"][:3]
    return query, row, grade
