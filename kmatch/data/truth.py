"""Reads the truth about one or two tables: which rows are the same thing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data.id_pairs import read_labelled_pairs
from kmatch.data.splitting import connected
from kmatch.errors import InputError
from kmatch.tables import role_names
from kmatch.tables.cluster_names import means_no_cluster
from kmatch.tables.column_names import name_key
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Records
from kmatch.tables.whole_table import WholeTable, read_whole_table

_ENTITY_NAMES = role_names.CLUSTER[0] | role_names.CLUSTER[1]


def read_truth(source: Any, tables: Sequence[Records]) -> np.ndarray:
    """A number for each row of the first table and then the second, shared by one thing's rows.

    Args:
        source: Pairs of ids, or each id with its entity. A row that it omits has no match.
        tables: One or two.
    """
    with console.silenced():
        whole = read_whole_table(source, ReadOptions(), may_be_one_column=False)
    names = whole.table.names
    entity_columns = [at for at, name in enumerate(names) if role_names.is_cluster_name(name)]
    size = sum(map(len, tables))
    id_columns = [at for at, name in enumerate(names) if role_names.is_row_id_name(name)]
    if len(names) == 2 and len(entity_columns) == 1:
        return _entities(whole, 1 - entity_columns[0], entity_columns[0], tables)
    entity_columns = [at for at in entity_columns if name_key(names[at]) in _ENTITY_NAMES]
    if len(id_columns) == len(entity_columns) == 1:
        return _entities(whole, id_columns[0], entity_columns[0], tables)
    pairs, is_match = read_labelled_pairs([source], tables[0], (*tables, None)[1])
    return connected(size, pairs[is_match] + [0, size - len(tables[-1])])


def _entities(
    whole: WholeTable, id_column: int, column: int, tables: Sequence[Records]
) -> np.ndarray:
    ids = [each for table in tables for each in table.ids]
    rows = {each: row for row, each in enumerate(ids)}
    if len(rows) < len(ids):
        raise InputError(
            f"{whole.table.name}: the two tables share some ids, so an id alone does not name a "
            "row. Give the truth as pairs of ids."
        )
    numbers, firsts, said = np.arange(len(ids)), dict[str, int](), dict[str, str]()
    both = zip(whole.column(id_column), whole.column(column), strict=True)
    for place, (own, entity) in enumerate(both):
        if own not in rows:
            raise InputError(
                f'{whole.where(place)}: no row has the id "{own[:80]}". A table with no column '
                '"id" may have its rows numbered from 1.'
            )
        if said.setdefault(own, entity) != entity:
            raise InputError(f'{whole.where(place)}: the id "{own[:80]}" has another entity above.')
        if not means_no_cluster(entity):
            numbers[rows[own]] = firsts.setdefault(entity, rows[own])
    return numbers
