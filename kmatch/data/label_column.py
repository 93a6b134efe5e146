"""Finds the label column, and asks about any other column that could be it."""

import itertools
import re
from collections.abc import Collection

from kmatch import console
from kmatch.data.labels import class_names
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_values import is_known_label, is_number, number
from kmatch.tables.record_names import is_id_name, name_words
from kmatch.tables.table import Table

_MOST_GUESSED_CLASSES = 20
_CONTRARY = frozenset(
    {"not", "no", "non", "false", "different", "differs", "distinct", "mismatch", "unique"}
    | {"wrong", "incorrect", "irrelevant", "unrelated", "negative", "reject", "rejected"}
)
_WAY_OUT = "--columns TEXT1,TEXT2,LABEL, or just TEXT1,TEXT2 if every row is a match"


def find_label(table: Table, rest: list[int]) -> int | None:
    """The column of classes or scores, if one of `rest` is named so or looks like it."""
    if (named := table.by_name(rest, column_names.LABEL, "the label")) is not None:
        return named
    keys = table.keys
    seen: dict[int, set[str]] = {
        place: set() for place in rest if keys[place] not in column_names.BOOKKEEPING
    }
    # The whole file counts, since it may be sorted by label.
    open_places, rows = list(seen), 0
    for _, cells in table.rows(0):
        if not open_places:
            break
        if isinstance(cells, list):
            rows += 1
            for place in open_places:
                seen[place].add(cells[place].strip()[:60])
            open_places = [place for place in open_places if len(seen[place]) < 100]
    found = {place: set(class_names(values).values()) for place, values in seen.items()}
    found = {place: names for place, names in found.items() if names}
    most = min(_MOST_GUESSED_CLASSES, rows * 0.75)
    few = [place for place, names in found.items() if 1 < len(names) <= most]
    familiar = [place for place, names in found.items() if all(map(is_known_label, names))]
    numeric = [place for place, names in found.items() if _mostly_numbers(names)]
    rated = [place for place in numeric if column_names.is_score_name(keys[place])]
    decimal = [place for place in numeric if re.search("[.,]", "".join(found[place]))]
    percent = [
        place
        for place in numeric
        if all(0 <= number(name) <= 100 for name in filter(is_number, found[place]))
        and not _is_serial(table, place)
    ]
    for places in ([each for each in familiar if each in few], few, familiar, rated, decimal):
        if len(places) > 1:
            raise table.unclear(places, "the label")
        if places and (places[0] in familiar + rated or not table.has_header):
            return _checked_sense(table, places[0])
        percent = places or percent
    # Even one word on some rows, or two words in a short file, may mark those that differ.
    marks = [
        place
        for place, names in found.items()
        if len(names) <= 2 and len(seen[place]) > 1 and not _holds_content(table, place)
    ]
    if doubtful := percent or marks:
        raise InputError(
            f"{table.name}: {table.listed(doubtful)} may or may not be the label. "
            f"Say which with {_WAY_OUT}."
        )
    return None


def _checked_sense(table: Table, place: int) -> int:
    """Refuses a column such as `is_different`, whose yes would be taken for a match."""
    if table.has_header and not _CONTRARY.isdisjoint(name_words(table.names[place])):
        raise InputError(
            f"{table.name}: in {table.listed([place])}, yes may mean that a pair does not match. "
            "Name it with --columns TEXT1,TEXT2,LABEL, and the label of a match with "
            "--positive-label."
        )
    return place


def _holds_content(table: Table, place: int) -> bool:
    """Whether a column has sentences, or says what its rows are about or which they are."""
    is_long = any(value.count(" ") > 1 for value in table.columns[place])
    return is_long or table.keys[place] in column_names.ABOUT or _is_serial(table, place)


def warn_of_unused(table: Table, used: Collection[int], has_label: bool) -> None:
    """Names the columns that are not read though they could be a text or the label."""
    doubts: dict[str, list[int]] = {"a text": [], "the label": []}
    for place, (key, values) in enumerate(zip(table.keys, table.columns, strict=True)):
        if place in used or not values or key in column_names.BOOKKEEPING:
            continue
        varies = len(set(values)) > 1 or len(values) < len(table.sample)
        is_label = key in column_names.ANY_LABEL or column_names.is_score_name(key)
        if not varies or _is_serial(table, place):
            continue
        if table.is_wordy(place) and table.is_varied(place) and not values[0].startswith("["):
            doubts["a text"].append(place)
        elif is_label or (not has_label and (place in table.prose or is_number(values[0]))):
            doubts["the label"].append(place)
    for role, places in doubts.items():
        if places:
            console.warn(
                f"{table.name}: {table.listed(places)} could be {role}, but "
                f"{'are' if places[1:] else 'is'} not used. Name the columns with --columns."
            )


def _mostly_numbers(names: Collection[str]) -> bool:
    """A few slips do not stop a column from being scores."""
    return sum(map(is_number, names)) >= 0.8 * len(names)


def _is_serial(table: Table, place: int) -> bool:
    """Whether a column numbers the rows, by its name or because it only rises."""
    values = table.columns[place]
    return is_id_name(table.names[place]) or (
        all(value.isdecimal() and len(value) < 30 for value in values)
        and all(int(one) < int(other) for one, other in itertools.pairwise(values))
    )
