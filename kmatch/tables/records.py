"""Records: the rows of one table, each with an id and named fields."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from kmatch import console
from kmatch.errors import InputError
from kmatch.tables import role_names
from kmatch.tables.cells import Cells
from kmatch.tables.column_names import count_known, distinct_names, name_key
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.record_text import record_text
from kmatch.tables.table import Table
from kmatch.tables.whole_table import WholeTable, read_whole_table

# Text such as `name+brand`, or a sequence of columns.
Fields = str | Sequence[str | int] | None

_SPARSE_KEY = 20


@dataclasses.dataclass(frozen=True, repr=False)
class Records:
    """Rows to search, link or deduplicate.

    Attributes:
        source: The file's name, or words for what else it came from.
        ids: Each row's id, or else its number from 1. No two are the same.
        columns: The names of all the table's columns. No two are the same.
        cells: Each row's cells as text, under `columns`.
        fields: The columns that are compared.
        id_column: The column that `ids` are from, if any.
        separator: What stood between the cells, in a text file.
        arrow_types: The type of each column, in Parquet or Arrow.
        read_values: Reads the typed values again, in a format that has types.
    """

    source: str
    ids: list[str]
    columns: list[str]
    cells: Cells
    fields: tuple[str, ...]
    id_column: str | None = None
    separator: str | None = None
    arrow_types: Sequence[Any] = ()
    read_values: Callable[[], Iterable[list[Any]]] | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Records: {len(self):,} rows from {self.source}>"

    def field(self, name: str) -> list[str]:
        """Each row's text in one column, stripped. A missing value is empty."""
        return self.cells.column(self.columns.index(name))

    @functools.cached_property
    def texts(self) -> list[str]:
        """Each row's fields, joined. A row whose text is empty matches nothing."""
        if len(self.fields) == 1:
            return self.field(self.fields[0])
        places = list(map(self.columns.index, self.fields))
        return [record_text([row[place] for place in places]) for row in self.cells]

    def comparing_its_ids(self) -> "Records":
        """The same rows, with the column of ids among the fields."""
        fields = [name for name in self.columns if name in (*self.fields, self.id_column)]
        return dataclasses.replace(self, fields=tuple(fields))

    def values(self) -> Iterable[list[Any]]:
        """Each row under `columns`, with the types that its source has, such as JSON's `null`."""
        return self.cells if self.read_values is None else self.read_values()

    def arrow_type(self, column: str | None) -> Any:
        """The type of a column's `values`, if it is known. No column is the rows' numbers."""
        if column is None or self.read_values is None:
            return "int64" if column is None else "string"
        return dict(zip(self.columns, self.arrow_types, strict=False)).get(column)

    def typed_ids(self) -> list[Any]:
        """The ids as `values` reads them again, so that they can be joined to the source."""
        if self.id_column is None:
            return list(map(int, self.ids))
        place = self.columns.index(self.id_column)
        return [row[place] for row in self.values()]


def read_records(
    source: Any,
    columns: Fields = None,
    *,
    preferred: Sequence[Sequence[str]] = (),
    needs_ids: bool = True,
    every_field: bool = True,
    side: str = "",
    **how: Any,
) -> Records:
    """Reads a table, and notes which columns are its ids and its fields.

    Args:
        source: A file that `read` takes, a text file of one text a line, a DataFrame, or a list of
            texts or dicts.
        columns: The fields to compare, as in `"name+brand"`. By default they are guessed.
        preferred: Lists of fields, such as those of the sides that a model was trained on. The
            first that the table has in full is used. A table of other fields is refused.
        needs_ids: False numbers the rows whatever their columns, as for queries.
        every_field: Whether the guess is every column but the row's id and cluster, as for linking.
            False also leaves out answers, labels and annotations, as for searching.
        side: `"left"` or `"right"`, which tells two tables in memory apart in messages.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `read`.
    """
    fields = fields_text(columns)
    whole = read_whole_table(source, ReadOptions(**how), [fields] if fields else [], side=side)
    return records_of(whole, fields, preferred, needs_ids=needs_ids, every_field=every_field)


def records_of(
    whole: WholeTable,
    fields: str | None,
    preferred: Sequence[Sequence[str]] = (),
    *,
    cluster: int | None = None,
    needs_ids: bool = True,
    every_field: bool = True,
) -> Records:
    """Chooses a table's ids and fields. The column `cluster` is neither."""
    table = whole.table
    others = [place for place in range(len(table.names)) if place != cluster]
    id_place = _id_column(whole, others) if needs_ids else None
    if fields:
        places = list(table.find_fields(fields))
        if id_place in places and not role_names.is_row_id_name(table.names[id_place]):
            id_place = None
    else:
        if id_place is not None and _only_identifies(whole, id_place):
            others.remove(id_place)
        if not (places := _preferred(table, preferred)):
            places = _guessed(whole, others, every_field)
            if needs_ids and preferred:
                _check_stand_in(table, places, preferred[0])
    if cluster in places:
        raise InputError(f"{table.name}: --columns names one column twice.")
    table.check_computed(place for place in (*places, id_place, cluster) if place is not None)
    columns = distinct_names(table.names)
    records = Records(
        source=table.name,
        ids=list(map(str, whole.numbers)) if id_place is None else whole.column(id_place),
        columns=columns,
        cells=whole.rows,
        fields=tuple(columns[place] for place in places),
        id_column=None if id_place is None else columns[id_place],
        separator=whole.separator,
        arrow_types=table.grid.arrow_types[: len(columns)],
        read_values=whole.values if table.grid.values else None,
    )
    _note_columns(whole, places, id_place, cluster)
    return records


def share_a_key(left: Records, right: Records) -> bool:
    """Whether two tables' ids are one key, such as `tax_id`, and not each table's own numbers."""
    one, other = left.id_column or "id", right.id_column or "id"
    if name_key(one) != name_key(other) or role_names.is_own_id_name(one):
        return False
    # Two counters have values in common too, but they leave few gaps.
    shared = set(left.ids) & set(right.ids)
    numbers = [int(digits or 0) for x in shared for digits in [re.sub(r"[^0-9]", "", x)[-18:]]]
    spread = max(numbers, default=0) - min(numbers, default=0)
    return spread > _SPARSE_KEY * max(len(left), len(right))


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
    named = [place for place in among if role_names.is_row_id_name(table.names[place])]
    plain = [place for place in named if table.keys[place] == "id"]
    named.sort(key=lambda place: not role_names.is_own_id_name(table.names[place]))
    problems = {place: _id_problem(whole, place) for place in plain or named}
    sound = [place for place, problem in problems.items() if problem is None]
    # Further right, a column such as `brand_id` is likelier to point at another table.
    if not sound and (meant := plain or [place for place in named if place == 0]):
        raise InputError(
            f"{problems[meant[0]]}. Give each row its own id, or remove the column "
            f"{table.listed(meant[:1])} to have the rows numbered."
        )
    return sound[0] if sound else _first_column_of_codes(whole, among)


def _first_column_of_codes(whole: WholeTable, among: list[int]) -> int | None:
    """A first column such as `ticket` or `sku`, if it gives each row a code of its own."""
    table = whole.table
    place = next((at for at in among if not table.is_saved_index(at)), None)
    if place is None or place in table.prose or _id_problem(whole, place):
        return None
    return place if role_names.is_serial_name(table.names[place]) else None


def _only_identifies(whole: WholeTable, place: int) -> bool:
    """Whether the ids say nothing of their rows, unlike a `model_id` among the other fields."""
    names = whole.table.names
    if role_names.is_own_id_name(names[place]) or whole.counts_rows(place):
        return True
    if role_names.is_row_id_name(names[place]):
        return all(map(whole.table.is_saved_index, range(place)))
    # A code helps to match products, but not to match the text of a ticket.
    return place not in role_names.text_fields(dict(enumerate(names)))


def _id_problem(whole: WholeTable, place: int) -> str | None:
    cells = whole.column(place)
    if all(cells) and len(set(cells)) == len(cells):
        return None
    first_seen: dict[str, int] = {}
    for position, cell in enumerate(cells):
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


def _check_stand_in(table: Table, places: list[int], trained: Sequence[str]) -> None:
    """Refuses other fields than a model was trained on, unless either has just one whole text."""
    is_one_text = len(places) == 1 and (len(trained) == 1 or table.keys[places[0]] == "text")
    reads_any_text = len(trained) == 1 and count_known(trained) > 0
    is_unnamed = not table.has_header or name_key(trained[0]).removeprefix("column").isdigit()
    if not (is_one_text or reads_any_text or is_unnamed or len(table.names) == 1):
        raise InputError(
            f"{table.name}: the model reads the columns {'+'.join(trained)}, and this has "
            f"{table.listed(range(len(table.names)))}. Say which stand for them with --columns."
        )


def _guessed(whole: WholeTable, among: list[int], every_field: bool) -> list[int]:
    table = whole.table
    if not table.has_header or len(among) == 1:
        return among
    names = {place: table.names[place] for place in among if _describes(whole, place)}
    if not (places := list(names) if every_field else role_names.text_fields(names)):
        raise InputError(
            f"{table.name}: none of {table.listed(range(len(table.names)))} is named like a text. "
            "Choose with --columns NAME, or join several with +."
        )
    return places


def _describes(whole: WholeTable, place: int) -> bool:
    """Whether a column says something of its rows, beyond which they are."""
    table = whole.table
    if place in table.grid.uncomputed:
        console.caution(f"{table.uncomputed_message(place)} Until then it is not compared.")
        return False
    is_id = role_names.is_own_id_name(table.names[place]) and not _id_problem(whole, place)
    return not (
        is_id or table.is_saved_index(place) or role_names.is_truth_name(table.names[place])
    )


def _note_columns(
    whole: WholeTable, places: list[int], id_place: int | None, cluster: int | None
) -> None:
    table, rows = whole.table, len(whole.rows)
    empty: Sequence[int] = range(rows)
    for place in places:
        cells = whole.column(place) if empty else []
        empty = [at for at in empty if not cells[at]]
    if len(empty) == rows:
        raise InputError(f"{table.name}: has no text in {table.listed(places) or 'any column'}.")
    roles = [f"text = {' + '.join(table.listed([place]) for place in places)}"]
    roles.append("ids are row numbers" if id_place is None else f"id = {table.listed([id_place])}")
    roles += [] if cluster is None else [f"cluster = {table.listed([cluster])}"]
    used = {*places, id_place, cluster}
    unused = table.listed(place for place in range(len(table.names)) if place not in used)
    is_guess = table.source is not None and not table.has_header
    console.note(
        f"{table.name}: {console.counted(rows, 'row')}"
        f"{', no header (if it has one: --header)' * is_guess}. Columns: {', '.join(roles)}."
        + f" Not compared: {unused}."
        * bool(unused)
    )
    if empty:
        counted = "1 row has" if len(empty) == 1 else f"{len(empty):,} rows have"
        console.caution(
            f"{table.name}: {counted} no text and can match nothing, "
            f"{'the first ' * (len(empty) > 1)}at {table.unit} {whole.lines[empty[0]]}."
        )
