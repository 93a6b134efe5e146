"""Finds a trained model's fields in a table of pairs."""

import contextlib

from kmatch import console
from kmatch.data.columns import Columns, choose_columns
from kmatch.data.label_column import find_label
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.field_names import FieldNames, Places, places_of
from kmatch.tables.read_options import COLUMNS_FLAG
from kmatch.tables.record_names import is_id_name
from kmatch.tables.table import Table


def field_names(table: Table, columns: Columns) -> FieldNames | None:
    """The names of the chosen columns; None if they would not lead back to those columns."""
    names = {role: tuple(table.names[at] for at in places) for role, places in columns.items()}
    if any(places_of(names[role], table.names) != columns[role] for role in columns):
        return None
    used = set(sum(names.values(), ()))
    label, group = (names.get(role, (None,))[0] for role in ("label", "group"))
    unused = tuple(name for name in table.names if name not in used)
    return FieldNames(names["text1"], names["text2"], label, group, unused)


def find_sides(table: Table, fields: FieldNames) -> tuple[Places, Places] | None:
    """The columns that hold the model's own fields, if the table has them all."""
    sides = fields.in_pairs(table.names)
    if sides is None or table.has_header:
        return sides
    # Columns are then known by their numbers, which hold only for a file of the same build.
    roles = [*fields.text1, *fields.text2, *filter(None, (fields.label, fields.group))]
    is_as_wide = len(table.names) == len(roles) + len(fields.unused)
    has_words = all(set(side) & set(table.prose) for side in sides)
    label = _place_of(fields.label, table)
    is_label_a_text = label is not None and table.is_wordy(label) and table.is_varied(label)
    return sides if is_as_wide and has_words and not is_label_a_text else None


def models_columns(table: Table, fields: FieldNames, texts_only: bool) -> Columns:
    """The model's fields, or two texts that can only stand for them. Refuses any other table."""
    sides = find_sides(table, fields)
    if sides is None:
        return _standing_in(table, fields, texts_only)
    columns = {"text1": sides[0], "text2": sides[1]}
    if texts_only:
        return columns
    rest = [place for place in range(len(table.names)) if place not in sides[0] + sides[1]]
    group, label = _place_of(fields.group, table), _place_of(fields.label, table)
    if group is None:
        # A column that training passed over did not group its rows.
        new = [place for place in rest if table.names[place] not in fields.unused]
        group = table.by_name(new, column_names.GROUP, "the group")
    if label is None:
        others = [place for place in rest if place != group and not is_id_name(table.names[place])]
        label = find_label(table, others)
    roles = {"label": label, "group": group}
    return columns | {role: (place,) for role, place in roles.items() if place is not None}


def _place_of(name: str | None, table: Table) -> int | None:
    places = name and places_of([name], table.names)
    return places[0] if places else None


def _standing_in(table: Table, fields: FieldNames, texts_only: bool) -> Columns:
    """The columns of a table that lacks the model's names."""
    found = None
    with contextlib.suppress(InputError):
        found = field_names(table, choose_columns(table, (), texts_only=True))
    texts = {*found.text1, *found.text2} if found and table.has_header else set()
    were_passed_over = not texts.isdisjoint(fields.unused)
    if not were_passed_over and (fields.are_whole_texts or (found and found.are_whole_texts)):
        return choose_columns(table, (), texts_only)
    if were_passed_over or fields.is_record or not (found and _are_the_only_texts(table, found)):
        raise InputError(
            f"{table.name}: the model reads the columns {fields}, and this has "
            f"{table.listed(range(len(table.names)))}. Name them as the model does, or say which "
            f"stand for them with {COLUMNS_FLAG}."
        )
    columns = choose_columns(table, (), texts_only)
    if table.has_header and (found.text1 == fields.text2 or found.text2 == fields.text1):
        columns["text1"], columns["text2"] = columns["text2"], columns["text1"]
    shown = table.listed(columns["text1"] + columns["text2"])
    console.caution(f"{table.name}: reading {shown} for the model's {fields}.")
    return columns


def _are_the_only_texts(table: Table, found: FieldNames) -> bool:
    others = (place for place in table.prose if table.names[place] not in found.text1 + found.text2)
    has_more = any(table.is_wordy(place) and table.is_varied(place) for place in others)
    return not (found.is_record or has_more)
