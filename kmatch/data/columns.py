"""Decides which columns hold the texts, the label and the group."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kmatch.data import column_names
from kmatch.data.column_names import name_key
from kmatch.data.labels import is_known_label, is_missing, is_number, label_key
from kmatch.data.table import Table
from kmatch.errors import InputError

FLAG = "--columns TEXT1,TEXT2[,LABEL[,GROUP]]"

_MOST_GUESSED_CLASSES = 20
# Ids, dates and links.
_CODE = re.compile(r"[^\W\d_]{0,8}[\W_]?\d[\w:/.#+-]*(?: [\d:.+-]+)?|[\da-f-]{16,}|\w+://\S+", re.A)


class Columns(NamedTuple):
    """Each role's column, counted from 0."""

    text1: int
    text2: int
    label: int | None = None
    group: int | None = None


def parse_columns(columns: str | Sequence[str | int] | None) -> list[str]:
    """The names or numbers that the user gave. The label's may be empty."""
    if columns is None:
        return []
    parts = columns.split(",") if isinstance(columns, str) else columns
    wanted = ["" if part is None else str(part).strip() for part in parts]
    if not 2 <= len(wanted) <= 4 or not all(wanted[:2]):
        raise InputError(f"{columns!r} is not two to four columns: write {FLAG}.")
    return wanted


def choose_columns(table: Table, wanted: Sequence[str], texts_only: bool = False) -> Columns:
    """Finds the columns that the user named, or else guesses by their names and content."""
    if wanted:
        places = [_find(table, name) for name in wanted[: 2 if texts_only else 4]]
        chosen = [place for place in places if place is not None]
        if len(set(chosen)) < len(chosen):
            raise InputError(f"{table.name}: --columns names one column twice.")
        return Columns(chosen[0], chosen[1], *places[2:])
    keys = list(map(name_key, table.names)) if table.has_header else [""] * len(table.names)
    text1, text2 = _texts(table, keys)
    if texts_only:
        return Columns(text1, text2)
    rest = [place for place in range(len(keys)) if place not in (text1, text2)]
    group = _by_name(table, keys, rest, column_names.GROUP, "the group")
    rest = [place for place in rest if place != group]
    label = _by_name(table, keys, rest, column_names.LABEL, "the label")
    return Columns(text1, text2, _label(table, keys, rest) if label is None else label, group)


def _find(table: Table, name: str) -> int | None:
    if not name:
        return None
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


def _texts(table: Table, keys: list[str]) -> tuple[int, int]:
    values = [[cell for cell in column if cell] for column in zip(*table.sample, strict=True)]
    values = values or [[] for _ in keys]
    prose = [place for place, column in enumerate(values) if _is_prose(column)]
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
    return InputError(
        f"{table.name}: any of {_listed(table, places)} could be {role}. Choose with {FLAG}."
    )


def _listed(table: Table, places: Iterable[int]) -> str:
    names = [f'"{table.names[place][:40]}"' for place in places]
    return ", ".join(names[:20]) + (", ..." if names[20:] else "")
