"""A collection: the rows of one table, each with an id and a text."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from kmatch import console
from kmatch.data.columns import find_fields
from kmatch.errors import InputError
from kmatch.tables import collection_names
from kmatch.tables.column_names import name_key
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import record_text
from kmatch.tables.table import Table
from kmatch.tables.whole_table import WholeTable, read_whole_table

# Text such as `name+brand`, or a sequence of columns.
Fields = str | Sequence[str | int] | None


@dataclasses.dataclass(frozen=True, repr=False)
class Collection:
    """Rows to search, link or deduplicate.

    Attributes:
        source: The file's name, or words for what else it came from.
        ids: Each row's id, or else its number from 1. No two are the same.
        texts: Each row's text. It may be empty, and then the row matches nothing.
        columns: The names of all the table's columns.
        cells: Each row's cells, under `columns`.
        text_columns: The columns that were joined into `texts`, in that order.
        id_column: The column that `ids` are from, if any.
    """

    source: str
    ids: list[str]
    texts: list[str]
    columns: list[str]
    cells: list[list[str]]
    text_columns: tuple[str, ...]
    id_column: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Collection of {len(self):,} rows from {self.source}>"


def read_collection(
    source: Any,
    columns: Fields = None,
    *,
    preferred: Sequence[Sequence[str]] = (),
    needs_ids: bool = True,
    side: str = "",
    **how: Any,
) -> Collection:
    """Reads a table, and notes which columns are its ids and its text.

    Args:
        source: A file that `read` takes, a text file of one text a line, a DataFrame, or a list of
            texts or dicts.
        columns: The text's fields, as in `"name+brand"`. By default they are guessed.
        preferred: Lists of fields, such as those of the sides that a model was trained on. The
            first that the table has in full is used in place of a guess.
        needs_ids: False numbers the rows whatever their columns, as for queries.
        side: `"left"` or `"right"`, which tells two tables in memory apart in messages.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `read`.
    """
    fields = fields_text(columns)
    whole = read_whole_table(source, ReadOptions(**how), [fields] if fields else [], side=side)
    return collection_of(whole, fields, preferred, needs_ids=needs_ids)


def collection_of(
    whole: WholeTable,
    fields: str | None,
    preferred: Sequence[Sequence[str]] = (),
    *,
    cluster: int | None = None,
    needs_ids: bool = True,
) -> Collection:
    """Chooses a table's ids and text. The column `cluster` is neither."""
    table = whole.table
    others = [place for place in range(len(table.names)) if place != cluster]
    id_place = _id_column(whole, others) if needs_ids else None
    if fields:
        places = list(find_fields(table, fields))
    else:
        others = [place for place in others if place != id_place]
        places = _preferred(table, preferred) or _guessed(table, others)
    is_spare = needs_ids and id_place is None and 0 not in (*places, cluster)
    if is_spare and collection_names.is_serial_name(table.names[0]) and not _id_problem(whole, 0):
        id_place = 0
    if cluster in places:
        raise InputError(f"{table.name}: --columns names one column twice.")
    if len(places) == 1:
        texts = whole.column(places[0])
    else:
        texts = [record_text([row[place] for place in places]) for row in whole.rows]
    _describe(whole, places, id_place, cluster, texts)
    return Collection(
        source=table.name,
        ids=list(map(str, whole.numbers)) if id_place is None else whole.column(id_place),
        texts=texts,
        columns=table.names,
        cells=whole.rows,
        text_columns=tuple(table.names[place] for place in places),
        id_column=None if id_place is None else table.names[id_place],
    )


def fields_text(columns: Fields) -> str | None:
    """One table's fields as the command line writes them."""
    return columns if columns is None or isinstance(columns, str) else "+".join(map(str, columns))


def two_sides(columns: str | Sequence[Fields] | None) -> tuple[str | None, str | None]:
    """The two parts of `"name+brand,title"`. The second is None if there is only one."""
    parts = columns.split(",") if isinstance(columns, str) else columns or ()
    if len(parts) > 2:
        raise InputError(
            f"--columns has {len(parts)} parts, and takes one or two. Join fields with +, as in "
            "name+brand,title+maker."
        )
    first, second, *_ = [(fields_text(part) or "").strip() or None for part in (*parts, "", "")]
    return first, second


def _id_column(whole: WholeTable, among: list[int]) -> int | None:
    table = whole.table
    if len(among) < 2:
        return None
    if not table.has_header:
        is_code = among[0] not in table.prose and bool(table.prose)
        return among[0] if is_code and _id_problem(whole, among[0]) is None else None
    named = [place for place in among if collection_names.is_row_id_name(table.names[place])]
    plain = [place for place in named if table.keys[place] == "id"]
    problems = {place: _id_problem(whole, place) for place in plain or named}
    sound = [place for place, problem in problems.items() if problem is None]
    # Further right, a column such as `brand_id` is likelier to point at another table.
    if not sound and (meant := plain or [place for place in named if place == 0]):
        raise InputError(
            f"{problems[meant[0]]}. Give each row its own id, or remove the column "
            f"{table.listed(meant[:1])} to have the rows numbered."
        )
    return sound[0] if sound else None


def _id_problem(whole: WholeTable, place: int) -> str | None:
    first_seen: dict[str, int] = {}
    for position, cell in enumerate(whole.column(place)):
        if not cell:
            return f"{whole.where(position)}: the id is empty"
        if (first := first_seen.setdefault(cell, position)) != position:
            other = f"{whole.table.unit} {whole.lines[first]}"
            return f'{whole.where(position)}: the id "{cell[:80]}" is also on {other}'
    return None


def _preferred(table: Table, preferred: Sequence[Sequence[str]]) -> list[int]:
    keys = list(map(name_key, table.names))
    for names in preferred:
        wanted = list(map(name_key, names))
        # Columns that had no names say nothing of another table's.
        is_named = not all(key.removeprefix("column").isdigit() for key in wanted)
        if wanted and is_named and set(wanted) <= set(keys):
            return list(map(keys.index, wanted))
    return []


def _guessed(table: Table, among: list[int]) -> list[int]:
    if not table.has_header or len(among) == 1:
        return among
    # A column with no name, before named ones, is the index that pandas or R saved.
    names = {place: table.names[place] for place in among if table.keys[place] != "column1"}
    if not (places := collection_names.text_fields(names)):
        raise InputError(
            f"{table.name}: none of {table.listed(range(len(table.names)))} is named like a text. "
            "Choose with --columns NAME, or join several with +."
        )
    return places


def _describe(
    whole: WholeTable,
    places: list[int],
    id_place: int | None,
    cluster: int | None,
    texts: list[str],
) -> None:
    table = whole.table
    if not any(texts):
        raise InputError(f"{table.name}: has no text in {table.listed(places) or 'any column'}.")
    roles = [f"text = {' + '.join(table.listed([place]) for place in places)}"]
    roles.append("ids are row numbers" if id_place is None else f"id = {table.listed([id_place])}")
    roles += [] if cluster is None else [f"cluster = {table.listed([cluster])}"]
    used = {*places, id_place, cluster}
    unused = table.listed(place for place in range(len(table.names)) if place not in used)
    is_guess = table.source is not None and not table.has_header
    console.note(
        f"{table.name}: {len(texts):,} row{'s' * (len(texts) > 1)}"
        f"{', no header (if it has one: --header)' * is_guess}. Columns: {', '.join(roles)}."
        + f" Not compared: {unused}."
        * bool(unused)
    )
    if empty := texts.count(""):
        rows = "1 row has" if empty == 1 else f"{empty:,} rows have"
        console.caution(
            f"{table.name}: {rows} no text and can match nothing, "
            f"{'the first ' * (empty > 1)}at {table.unit} {whole.lines[texts.index('')]}."
        )
