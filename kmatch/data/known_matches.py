"""What a user knows of a collection: which rows match, as pairs of ids or as clusters."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data.id_lookup import IdLookup
from kmatch.data.id_pairs import LabelledPair, distinct_pairs, read_id_pairs
from kmatch.data.splitting import connected
from kmatch.errors import InputError
from kmatch.tables import role_names
from kmatch.tables.cluster_names import cluster_key, means_no_answer, names_cluster
from kmatch.tables.output_paths import is_same_file
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Fields, Records, read_records, records_of, two_sides
from kmatch.tables.whole_table import WholeTable, read_whole_table


@dataclasses.dataclass(frozen=True)
class KnownMatches:
    """One or two tables, and what is known of their rows. An unlisted pair may still match.

    Attributes:
        source: The file of matches or clusters.
        left: The first table, or the only one.
        right: The second table, or None if the matches lie within `left`.
        matches: `[n, 2]` distinct pairs of positions, in `left` and in `right`. Within one table
            the lower comes first. Of clusters it holds just enough pairs to connect each.
        non_matches: The same for the pairs that the user said do not match.
        clusters: Each row's cluster, numbered from 0, if the user gave clusters.
        cluster_column: The column that they came from.
        clustered_rows: The rows whose cell in that column names a cluster.
    """

    source: str
    left: Records
    right: Records | None
    matches: np.ndarray
    non_matches: np.ndarray
    clusters: np.ndarray | None = None
    cluster_column: str | None = None
    clustered_rows: Sequence[int] = ()


def read_known_matches(
    data: Any,
    *,
    left: Any = None,
    right: Any = None,
    clusters: bool = False,
    review: Any = (),
    columns: str | Sequence[Fields] | None = None,
    positive_label: str | None = None,
    **how: Any,
) -> KnownMatches:
    """Reads known matches with their tables. Each source is one that `read_records` takes.

    No pair has a row with no text, and such a row is alone in its cluster.

    Args:
        data: Pairs of ids, with or without labels. With `clusters`, the table itself.
        left: The table of the first ids, or of both.
        right: The table of the second ids.
        clusters: Whether `data` is texts, each with its cluster.
        review: A labelled review file, or a list of them. Rows that are not in the tables are
            added to them, by the review file's texts. A label that contradicts another is refused.
        columns: `"LEFT_FIELDS[,RIGHT_FIELDS]"`, or with `clusters` `"FIELDS[,CLUSTER]"`.
        positive_label: The label of a match, where its name does not tell.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `read`.
    """
    if clusters and not (left is None and right is None):
        raise InputError("--clusters reads one table, so it takes neither --left nor --right.")
    if not clusters and left is None:
        raise InputError("Pairs of ids need the table of the first ids: name it with --left.")
    options, (fields, second) = ReadOptions(**how), two_sides(columns)
    sources = list(review) if isinstance(review, list | tuple) else [review]
    links = np.zeros((0, 2), np.int64)
    cluster_column, clustered_rows = None, []
    if clusters:
        whole = read_whole_table(data, options, [*filter(None, (fields, second))], False)
        place = _cluster_column(whole, second)
        table = records_of(whole, fields, cluster=place, every_field=False)
        links = np.array(_links(whole, place, table.texts), np.int64).reshape(-1, 2)
        name, cluster_column = table.source, table.columns[place]
        clustered_rows = [row for row, x in enumerate(whole.column(place)) if names_cluster(x)]
        left_side = right_side = IdLookup(table, grows=True)
    else:
        name = str(data) if isinstance(data, str | os.PathLike) else "The matches"
        side = "" if right is None else "left"
        left_side = right_side = IdLookup(read_records(left, fields, side=side, **how), grows=True)
        if right is not None and not (is_same_file(left, right) and second in (None, fields)):
            table = read_records(right, second or fields, side="right", **how)
            right_side = IdLookup(table, grows=True)
        sources.insert(0, data)

    labelled = [
        pair
        for source in sources
        for pair in read_id_pairs(source, left_side, right_side, options, positive_label)
    ]
    if clusters:
        labelled = _with_clusters(links, labelled, len(left_side.texts), name)
    pairs, is_match = distinct_pairs(labelled)
    if not is_match.any():
        lack = "no two rows share a cluster" if clusters else "holds no match"
        raise InputError(f"{name}: {lack}, so there is nothing to learn from.")
    return KnownMatches(
        source=name,
        left=left_side.records(),
        right=None if left_side is right_side else right_side.records(),
        matches=pairs[is_match],
        non_matches=pairs[~is_match],
        clusters=connected(len(left_side.texts), pairs[is_match]) if clusters else None,
        cluster_column=cluster_column,
        clustered_rows=clustered_rows,
    )


def _with_clusters(
    links: np.ndarray, reviewed: list[LabelledPair], size: int, source: str
) -> list[LabelledPair]:
    """The pairs that connect each cluster, and then the reviewed ones, which may join clusters."""
    given = connected(size, links)
    across = [pair for pair in reviewed if given[pair.left] != given[pair.right]]
    joins = [(pair.left, pair.right) for pair in across if pair.is_match]
    joined = connected(size, np.array([*links, *joins], np.int64).reshape(-1, 2))
    for pair in reviewed:
        if not pair.is_match and joined[pair.left] == joined[pair.right]:
            raise InputError(
                f'{pair.where}: "{pair.ids[0][:80]}" and "{pair.ids[1][:80]}" are no match here, '
                f"but {source} and the reviewed matches put them in one cluster. Change the label, "
                "or the clusters."
            )
    if joins:
        console.note(f"Reviewed matches that join two whole clusters: {len(joins):,}.")
    return [LabelledPair(one, other, True, [], source) for one, other in links.tolist()] + reviewed


def _cluster_column(whole: WholeTable, name: str | None) -> int:
    table = whole.table
    if name is not None:
        if len(named := table.find_fields(name)) > 1:
            raise InputError(f'{table.name}: the cluster is one column, not "{name}".')
        return named[0]
    places = list(range(len(table.names)))
    by_name = table.by_name(places, role_names.CLUSTER, "the cluster")
    if by_name is not None and places[1:]:
        return by_name
    distinct = [len(set(whole.column(place))) for place in places]
    places = [
        place
        for place in places
        if distinct[place] < len(whole.rows) or place in table.prose or len(distinct) == 2
    ]
    if len(places) != 2:
        raise InputError(
            f"{table.name}: needs a column of text and one of clusters, and has "
            f"{table.listed(range(len(distinct)))}. Name them with --columns TEXT,CLUSTER."
        )
    return min(reversed(places), key=distinct.__getitem__)


def _links(whole: WholeTable, place: int, texts: list[str]) -> list[tuple[int, int]]:
    """Pairs each row with the first of its cluster."""
    cells = whole.column(place)
    keys = {cell: cluster_key(cell) for cell in filter(names_cluster, set(cells))}
    if merged := len({cell.strip() for cell in keys}) - len(set(keys.values())):
        console.caution(
            f"{whole.table.name}: clusters that differ only in spelling, such as letter case, are "
            f"merged: {merged:,}."
        )
    if alone := sum(cell not in keys and not means_no_answer(cell) for cell in cells):
        console.caution(f"{whole.table.name}: rows with no cluster are each alone: {alone:,}.")
    firsts: dict[str, int] = {}
    rows = [row for row, cell in enumerate(cells) if cell in keys and texts[row]]
    links = [(firsts.setdefault(keys[cells[row]], row), row) for row in rows]
    return [(first, row) for first, row in links if first != row]
