"""Decides which columns hold the texts, the label and the group."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kmatch.data import column_names
from kmatch.data.column_names import name_key
from kmatch.data.labels import is_known_label, is_missing, is_number, label_key
from kmatch.data.record_columns import RecordColumns, choose_record_columns
from kmatch.data.table import Table
from kmatch.errors import InputError

FLAG = "--columns TEXT1,TEXT2[,LABEL[,GROUP]]"

# Text, or a sequence in which a side may itself be a sequence of fields.
ColumnChoice = str | Sequence[str | int | Sequence[str | int] | None] | None

_MOST_GUESSED_CLASSES = 20
# Ids, dates and links.
_CODE = re.compile(r"[^\W\d_]{0,8}[\W_]?\d[\w:/.#+-]*(?: [\d:.+-]+)?|[\da-f-]{16,}|\w+://\S+", re.A)


class Columns(NamedTuple):
    """Each role's column, counted from 0. A side has one for each of its fields."""

    text1: tuple[int, ...]
    text2: tuple[int, ...]
    label: int | None = None
    group: int | None = None

    def by_role(self) -> dict[str, tuple[int, ...]]:
        """The columns of each role that has any."""
        others = {"label": self.label, "group": self.group}
        roles = {role: (place,) for role, place in others.items() if place is not None}
        return {"text1": self.text1, "text2": self.text2, **roles}

    def places(self) -> list[int]:
        """Every column that is read."""
        return [place for places in self.by_role().values() for place in places]


def parse_columns(columns: ColumnChoice) -> list[str]:
    """The names or numbers that the user gave. The label's may be empty."""
    if columns is None:
        return []
    parts = columns.split(",") if isinstance(columns, str) else columns
    wanted = [
        "+".join(map(str, part)) if isinstance(part, list | tuple) else str(part).strip()
        for part in ("" if part is None else part for part in parts)
    ]
    if not 2 <= len(wanted) <= 4 or not all(wanted[:2]):
        raise InputError(f"{columns!r} is not two to four columns: write {FLAG}.")
    return wanted


def choose_columns(table: Table, wanted: Sequence[str], texts_only: bool = False) -> Columns:
    """Finds the columns that the user named, or else guesses by their names and content."""
    if wanted:
        fields1, fields2 = (_find_fields(table, side) for side in wanted[:2])
        others = [] if texts_only else wanted[2:]
        chosen = Columns(
            fields1, fields2, *(_find(table, name) if name else None for name in others)
        )
        if len(set(chosen.places())) < len(chosen.places()):
            raise InputError(f"{table.name}: --columns names one column twice.")
        return chosen
    keys = list(map(name_key, table.names)) if table.has_header else [""] * len(table.names)
    text1, text2, ids = _sides(table, keys)
    if texts_only:
        return Columns(text1, text2)
    rest = [place for place in range(len(keys)) if place not in text1 + text2]
    group = _by_name(table, keys, rest, column_names.GROUP, "the group")
    rest = [place for place in rest if place != group and place not in ids]
    label = _by_name(table, keys, rest, column_names.LABEL, "the label")
    return Columns(text1, text2, _label(table, keys, rest) if label is None else label, group)


def _find_fields(table: Table, side: str) -> tuple[int, ...]:
    """The columns of `name+brand`. A column's own name, such as `C++ skills`, is not split."""
    parts = side.split("+")
    with_plus = {_key_with_plus(name) for name in table.names if "+" in name}
    places = []
    while parts:
        runs = range(len(parts), 1, -1)
        size = next((n for n in runs if _key_with_plus("+".join(parts[:n])) in with_plus), 1)
        name, parts = "+".join(parts[:size]).strip(), parts[size:]
        if not name:
            raise InputError(
                f'{table.name}: has no column "{side}". To join fields, put a name on each side '
                "of every +, as in name+brand."
            )
        places.append(_find(table, name))
    return tuple(places)


def _key_with_plus(name: str) -> str:
    return "+".join(map(name_key, name.split("+")))


def _find(table: Table, name: str) -> int:
    for same in (str.strip, name_key):
        places = [place for place, other in enumerate(table.names) if same(other) == same(name)]
        if len(places) == 1:
            return places[0]
        if places:
            raise InputError(f'{table.name}: several columns are named "{name}". Give a number.')
    if name.isdecimal() and 1 <= int(name[:9]) <= len(table.names):
        return int(name) - 1
    raise InputError(
        f'{table.name}: has no column "{name}". Give a name or a number from 1; '
        f"the columns are {_listed(table, range(len(table.names)))}."
    )


def _sides(table: Table, keys: list[str]) -> RecordColumns:
    """The fields of two records, or else one column of text a side."""
    values = [[cell for cell in column if cell] for column in zip(*table.sample, strict=True)]
    values = values or [[] for _ in keys]
    prose = [place for place, column in enumerate(values) if _is_prose(column)]
    names = table.names if table.has_header else []
    try:
        text1, text2 = _texts(table, keys, values, prose)
    except InputError:
        records = choose_record_columns(names, prose, None)
        if records is None or all(
            values[place] and all(map(is_number, values[place]))
            for place in records.fields1 + records.fields2
        ):
            raise
        return records
    records = choose_record_columns(names, prose, (text1, text2))
    return records or RecordColumns((text1,), (text2,), ids=())


def _texts(
    table: Table, keys: list[str], values: list[list[str]], prose: list[int]
) -> tuple[int, int]:
    twins = column_names.twins(keys)
    for pairs in (
        [(one, two) for stem, one, two in twins if stem and stem in column_names.TEXT_STEMS],
        [(one, two) for _, one, two in twins if one in prose and two in prose],
    ):
        pairs = [pair for pair in pairs if set(pair) <= set(prose)] or pairs
        if len(pairs) == 1:
            return pairs[0]
        if pairs:
            raise _unclear(table, sorted(set(sum(pairs, ()))), "the texts")

    usable = [place for place, column in enumerate(values) if place in prose or not column]
    text1 = _by_name(table, keys, usable, column_names.TEXT1, "text1")
    text2 = _by_name(table, keys, usable, column_names.TEXT2, "text2")
    if text1 is not None and text2 is not None:
        return text1, text2

    reserved = frozenset().union(*column_names.LABEL, *column_names.GROUP, column_names.BOOKKEEPING)
    prose = [place for place in prose if keys[place] not in reserved]
    varied = [place for place in prose if not _is_classes(values[place])]
    wordy = [place for place in prose if statistics.fmean(map(_words, values[place])) >= 2]
    if len(keys) == 2 and not reserved.intersection(keys) and not table.sample[2:]:
        prose = [0, 1]
    for places in (prose, varied, wordy):
        if len(places) == 2:
            first, second = places
            return (second, first) if text1 == second or text2 == first else (first, second)
    if len(prose) > 2:
        raise _unclear(table, prose, "the texts")
    raise InputError(
        f"{table.name}: a pair needs two columns of text, but of "
        f"{_listed(table, range(len(keys)))}, "
        f"{f'only {_listed(table, prose)} is' if prose else 'none is'} text. Cells are separated "
        f"by commas, semicolons, tabs or bars; {FLAG} overrides the guess."
    )


def _label(table: Table, keys: list[str], rest: list[int]) -> int | None:
    """The column of classes, if one of `rest` looks like it."""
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
    classes = {
        place: {label_key(value) for value in values if not is_missing(value)}
        for place, values in seen.items()
    }
    few = [
        place
        for place, names in classes.items()
        if 1 < len(names) <= min(_MOST_GUESSED_CLASSES, rows * 0.75)
    ]
    familiar = [place for place, names in classes.items() if names]
    familiar = [place for place in familiar if all(map(is_known_label, classes[place]))]
    scores = [
        place
        for place, names in classes.items()
        if all(map(is_number, names)) and any(re.search("[.,]", name) for name in names)
    ]
    for places in ([place for place in familiar if place in few], few, familiar, scores):
        if len(places) > 1:
            raise _unclear(table, places, "the label")
        if places and places[0] not in familiar and keys[places[0]] in column_names.ABOUT:
            raise InputError(
                f"{table.name}: {_listed(table, places)} may or may not be the label. Say which "
                "with --columns TEXT1,TEXT2,LABEL, or just TEXT1,TEXT2 if every row is a match."
            )
        if places:
            return places[0]
    return None


def _by_name(
    table: Table, keys: list[str], among: list[int], tiers: Iterable[frozenset[str]], role: str
) -> int | None:
    for names in tiers:
        places = [place for place in among if keys[place] in names]
        if len(places) > 1:
            raise _unclear(table, places, role)
        if places:
            return places[0]
    return None


def _is_prose(values: list[str]) -> bool:
    other = sum(
        len(value) < 300 and (is_number(value) or _CODE.fullmatch(value) is not None)
        for value in values
    )
    return other < 0.8 * len(values) and not all(is_known_label(value[:60]) for value in values)


def _is_classes(values: list[str]) -> bool:
    return len(set(values)) <= len(values) / 2 and max(map(len, values)) < 30


def _words(text: str) -> int:
    # Where words are not spaced, two characters make about one.
    return len(text.split()) if text.isascii() or " " in text else len(text) // 2


def _unclear(table: Table, places: list[int], role: str) -> InputError:
    joining = ", joining the fields of one side with +" if role == "the texts" else ""
    return InputError(
        f"{table.name}: any of {_listed(table, places)} could be {role}. "
        f"Choose with {FLAG}{joining}."
    )


def _listed(table: Table, places: Iterable[int]) -> str:
    names = [f'"{table.names[place][:40]}"' for place in places]
    return ", ".join(names[:20]) + (", ..." if names[20:] else "")
