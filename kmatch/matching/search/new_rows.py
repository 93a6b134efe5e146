"""Reads a table into an index's rows: its first ones, or more of them."""

import dataclasses
from collections import Counter
from typing import Any

from kmatch import console
from kmatch.errors import InputError
from kmatch.store.first_stage import Sides
from kmatch.store.index import Schema
from kmatch.tables.cells import Cells
from kmatch.tables.column_names import name_key
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.records import Fields, Records, fields_text, records_of
from kmatch.tables.whole_table import read_whole_table


@dataclasses.dataclass(frozen=True)
class NewRows:
    """Rows with their cells under the columns of `schema`, which is the index's from now on."""

    schema: Schema
    ids: list[str]
    texts: list[str]
    cells: Cells

    def with_text(self) -> tuple[list[str], list[str], list[list[str]]]:
        """The ids, texts and cells of those that can be found."""
        kept = [row for row, text in enumerate(self.texts) if text]
        ids, texts = [self.ids[row] for row in kept], [self.texts[row] for row in kept]
        return ids, texts, [self.cells[row] for row in kept]


def read_fields(
    table: Any, columns: Fields, preferred: Sides, options: ReadOptions, needs_ids: bool = True
) -> tuple[Records, Records]:
    """A table with the fields that search reads, and with those that `link` would compare."""
    fields = fields_text(columns)
    whole = read_whole_table(table, options, [fields] if fields else [])
    searched = records_of(whole, fields, preferred, needs_ids=needs_ids, every_field=False)
    if len(searched.fields) == 1:
        return searched, searched
    with console.silenced():
        return searched, records_of(whole, fields, preferred, needs_ids=needs_ids)


def first_rows(searched: Records, compared: Records) -> NewRows:
    """The rows of a new index."""
    schema = Schema(
        columns=searched.columns,
        fields=list(searched.fields),
        record_fields=list(compared.fields),
        id_column=searched.id_column,
        last_number=0 if searched.id_column else int(searched.ids[-1]),
    )
    return NewRows(schema, searched.ids, searched.texts, searched.cells)


def more_rows(schema: Schema, records: Records) -> NewRows:
    """Rows for an index that exists. Their columns are paired with its own by name."""
    names = _names_in_index(schema, records)
    columns = list(dict.fromkeys(schema.columns + names))
    places = [names.index(name) if name in names else None for name in columns]
    cells = Cells(["" if at is None else row[at] for at in places] for row in records.cells)
    schema = dataclasses.replace(schema, columns=columns)
    if schema.id_column is None:
        numbers = range(schema.last_number + 1, schema.last_number + 1 + len(records))
        schema = dataclasses.replace(schema, last_number=numbers[-1])
        return NewRows(schema, list(map(str, numbers)), records.texts, cells)
    if schema.id_column not in names:
        raise InputError(
            f'{records.source}: has no column "{schema.id_column}", which the ids of the index '
            "are in. Give each new row an id."
        )
    ids = records.field(records.columns[names.index(schema.id_column)])
    for row_id, count in Counter(ids).items():
        if count > 1 or not row_id:
            problem = f'the id "{row_id[:80]}" is on {count} rows' if row_id else "an id is empty"
            raise InputError(f"{records.source}: {problem}. Give each row its own id.")
    return NewRows(schema, ids, records.texts, cells)


def _names_in_index(schema: Schema, records: Records) -> list[str]:
    """The index's name for each column. A lone text stands for its lone text, whatever its name."""
    known = {name_key(name): name for name in schema.columns}
    names = [x if x in schema.columns else known.get(name_key(x), x) for x in records.columns]
    if len(schema.fields) == len(records.fields) == 1 and schema.fields[0] not in names:
        place = records.columns.index(records.fields[0])
        if names[place] in schema.columns:
            raise InputError(
                f'{records.source}: has no column "{schema.fields[0]}", which the index searches. '
                "A row replaces the whole row of its id, so give all its columns."
            )
        names[place] = schema.fields[0]
    return names
