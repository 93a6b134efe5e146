"""Decides which columns hold the texts, the label and the group."""

from collections.abc import Sequence

from kmatch.data.label_column import find_label
from kmatch.data.record_columns import RecordColumns, choose_record_columns
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_values import is_number
from kmatch.tables.read_options import COLUMNS_FLAG
from kmatch.tables.record_names import is_id_name
from kmatch.tables.table import Table

# The columns of each role that has any, counted from 0. A side has one for each of its fields.
Columns = dict[str, tuple[int, ...]]


def choose_columns(table: Table, wanted: Sequence[str], texts_only: bool = False) -> Columns:
    """Finds the columns that the user named, or else guesses by their names and content."""
    label = group = None
    if wanted:
        text1, text2 = (table.find_fields(side) for side in wanted[:2])
        if not texts_only:
            label, group = (table.find(name) if name else None for name in [*wanted, "", ""][2:4])
    else:
        _refuse_ids_alone(table)
        text1, text2, ids = _sides(table)
        if not texts_only:
            rest = [place for place in range(len(table.names)) if place not in text1 + text2]
            group = table.by_name(rest, column_names.GROUP, "the group")
            label = find_label(table, [each for each in rest if each != group and each not in ids])
    others = {"label": label, "group": group}
    chosen = {"text1": text1, "text2": text2}
    chosen |= {role: (place,) for role, place in others.items() if place is not None}
    if len(used_columns(chosen)) < sum(map(len, chosen.values())):
        raise InputError(f"{table.name}: --columns names one column twice.")
    return chosen


def used_columns(columns: Columns) -> set[int]:
    return {place for places in columns.values() for place in places}


def _refuse_ids_alone(table: Table) -> None:
    ids = [place for place, name in enumerate(table.names) if is_id_name(name)]
    others = [
        values
        for place, values in enumerate(table.columns)
        if table.is_wordy(place)
        or (
            not (place in ids or table.keys[place] in column_names.NOT_TEXT)
            # One word on every row names the table that the ids are from.
            and not (all(map(is_number, values)) or (len(values) > 2 and len(set(values)) == 1))
        )
    ]
    if ids[1:] and not others:
        raise InputError(
            f"{table.name}: holds ids ({table.listed(ids)}) and no text, and a pair needs two "
            "columns of text. To train on it, name the tables that the ids are from with --left "
            "and --right."
        )


def _sides(table: Table) -> RecordColumns:
    """The fields of two records, or else one column of text a side."""
    names, values = table.names if table.has_header else [], table.columns
    try:
        text1, text2 = choose_texts(table)
    except InputError:
        records = choose_record_columns(names, table.prose, None)
        if records is None or all(
            values[place] and all(map(is_number, values[place]))
            for place in records.fields1 + records.fields2
        ):
            raise
        return records
    records = choose_record_columns(names, table.prose, (text1, text2))
    return records or RecordColumns((text1,), (text2,), ids=())


def choose_texts(table: Table) -> tuple[int, int]:
    """One column of text for each side."""
    keys, prose, twins = table.keys, table.prose, column_names.twins(table.keys)
    for pairs in (
        [(one, two) for stem, one, two in twins if stem and stem in column_names.TEXT_STEMS],
        [(one, two) for _, one, two in twins if one in prose and two in prose],
    ):
        pairs = [pair for pair in pairs if set(pair) <= set(prose)] or pairs
        if len(pairs) == 1:
            return pairs[0]
        if pairs:
            raise table.unclear(sorted(set(sum(pairs, ()))), "the texts")

    usable = [place for place, column in enumerate(table.columns) if place in prose or not column]
    text1 = table.by_name(usable, column_names.TEXT1, "text1")
    text2 = table.by_name(usable, column_names.TEXT2, "text2")
    if text1 is not None and text2 is not None:
        return text1, text2

    prose = [place for place in prose if keys[place] not in column_names.NOT_TEXT]
    varied, wordy = list(filter(table.is_varied, prose)), list(filter(table.is_wordy, prose))
    if len(keys) == 2 and column_names.NOT_TEXT.isdisjoint(keys) and not table.sample[2:]:
        prose = [0, 1]
    for places in (prose, varied, wordy):
        if len(places) == 2:
            first, second = places
            return (second, first) if text1 == second or text2 == first else (first, second)
    if len(prose) > 2:
        raise table.unclear(prose, "the texts")
    raise InputError(
        f"{table.name}: a pair needs two columns of text, but of {table.listed(range(len(keys)))}, "
        f"{f'only {table.listed(prose)} is' if prose else 'none is'} text. Name the columns with "
        f"{COLUMNS_FLAG}, or what separates them with --separator."
    )
