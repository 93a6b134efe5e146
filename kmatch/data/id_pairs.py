"""Reads pairs of ids, with or without labels, as positions in the tables that they are from."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from kmatch import console
from kmatch.data.description import note_merged
from kmatch.data.labels import class_names, guess_positive_label
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_values import is_known_label, label_key
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.record_names import find_record_names, is_id_name
from kmatch.tables.records import Records
from kmatch.tables.whole_table import WholeTable, read_whole_table
from kmatch.text.words import WORD

REVIEW_COLUMNS = ("left_id", "right_id", "left_text", "right_text", "probability", "label")

_UNDECIDED = frozenset({"maybe", "unsure", "not_sure", "unknown", "skip"})
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_MOST_ID_COLUMNS, _COMPARED_PAIRS = 6, 500


class Side:
    """Finds a table's rows by id. It grows by the rows that only a review file holds."""

    def __init__(self, collection: Records) -> None:
        self._collection = collection
        self.source, self.texts = collection.source, list(collection.texts)
        self._added: dict[tuple[str, str], int] = {}
        self._lookups: dict[int | None, dict[str, int]] = {}

    def positions(self, ids: Sequence[str]) -> list[int | None]:
        """The row of each id."""
        return self._positions(ids, self._place_of(ids))

    def other_column(self, ids: Sequence[str]) -> str | None:
        """The column that these ids are from, if it is not the table's id."""
        return None if (place := self._place_of(ids)) is None else self._collection.columns[place]

    def _place_of(self, ids: Sequence[str]) -> int | None:
        """Ids that are mostly unknown may be another column's, as SKUs are. Small numbers could be
        any column's, such as a count, so theirs must be named as an id."""
        are_small = sum(len(each) < 5 and each.isdigit() for each in ids) > len(ids) / 2
        names = enumerate(self._collection.columns)
        for place in (None, *(at for at, name in names if not are_small or is_id_name(name))):
            if self._positions(ids, place).count(None) <= len(ids) / 2:
                return place
        return None

    def row_with(self, position: int | None, row_id: str, text: str) -> int:
        """`position` if the row there has this text, or else a new row that has."""
        if position is not None:
            ours, theirs = _words(self.texts[position]), _words(text)
            # Either may have been read with fewer fields. But a row's number proves little.
            is_part = self._collection.id_column is not None and (ours < theirs or theirs < ours)
            if ours == theirs or is_part:
                return position
        if (position := self._added.setdefault((row_id, text), len(self.texts))) == len(self.texts):
            self.texts.append(text)
        return position

    def collection(self) -> Records:
        """The table, and after it the rows that were added."""
        old, added = self._collection, range(1, len(self._added) + 1)
        rows = [
            [text if name == old.fields[0] else "" for name in old.columns]
            for _, text in self._added
        ]
        ids = [f"reviewed-{number}" for number in added]
        return dataclasses.replace(old, ids=old.ids + ids, cells=old.cells + rows, read_values=None)

    def _positions(self, ids: Sequence[str], place: int | None) -> list[int | None]:
        if place not in self._lookups:
            table = self._collection
            keys = table.ids if place is None else [row[place].strip() for row in table.cells]
            exact = {key: position for position, key in enumerate(keys)}
            loose = {_loose(key): position for key, position in exact.items()}
            unique = [each for each in (loose, exact) if len(each) == len(keys)]
            self._lookups[place] = {key: at for each in unique for key, at in each.items()}
        lookup = self._lookups[place]
        return [lookup[each] if each in lookup else lookup.get(_loose(each)) for each in ids]


def read_id_pairs(
    source: Any, left: Side, right: Side, options: ReadOptions, positive_label: str | None
) -> Iterator[tuple[int, int, bool]]:
    """Each pair's row in `left` and in `right`, and whether they match."""
    whole = read_whole_table(source, options, may_be_one_column=False)
    table = whole.table
    table.left_out = {}
    label = _label_column(whole)
    places, found = _id_columns(whole, label, left, right)
    texts = _review_texts(whole, places)
    answers = _answers(whole, label, texts, positive_label)
    console.note(
        f"{table.name}: {table.listed(places[:1])} has ids of {left.source}, and "
        f"{table.listed(places[1:])} of {right.source}. "
        + ("Every row is a match." if label is None else f"The label is {table.listed([label])}.")
    )
    for place, side in zip(places, (left, right), strict=True):
        if column := side.other_column(whole.column(place)):
            console.caution(
                f'{table.name}: {table.listed([place])} is matched with the column "{column}" of '
                f"{side.source}."
            )
    elsewhere = 0
    for row, (line, cells, answer) in enumerate(zip(whole.lines, whole.rows, answers, strict=True)):
        ids, pair = [cells[place].strip() for place in places], [each[row] for each in found]
        is_first = row == 0 and not table.has_header and table.source and options.header is None
        if pair == [None, None] and (is_first or all(map(_is_column_name, ids))):
            table.leave_out(line, "a header")
            continue
        if answer is None:
            table.leave_out(line, "no label")
            continue
        if texts and all(text[row] for text in texts):
            sides = zip((left, right), pair, ids, texts, strict=True)
            by_id, pair = pair, [side.row_with(at, key, text[row]) for side, at, key, text in sides]
            elsewhere += pair != by_id
        first, second = pair
        if first is None or second is None:
            side, unknown = (left, ids[0]) if first is None else (right, ids[1])
            if not options.skip_bad_rows:
                raise InputError(
                    f'{whole.where(row)}: {side.source} has no row with the id "{unknown[:80]}". '
                    "A table with no id column has its rows numbered from 1. Mend the row, or "
                    "leave out all such rows with --skip-bad-rows."
                )
            table.leave_out(line, f"an id that is not in {side.source}")
        elif not (left.texts[first] and right.texts[second]):
            table.leave_out(line, "the id of a row with no text")
        elif left is right and first == second:
            table.leave_out(line, "the same id twice")
        else:
            yield first, second, answer
    table.note_left_out()
    if elsewhere:
        console.caution(
            f"{table.name}: {elsewhere:,} of its pairs are of rows that the tables lack or have "
            "with another text. Their texts are taken from this file."
        )


def _label_column(whole: WholeTable) -> int | None:
    table = whole.table
    if len(table.names) < 3:
        return None
    places = [place for place, name in enumerate(table.names) if not is_id_name(name)]
    if (named := table.by_name(places, column_names.LABEL[:2], "the label")) is not None:
        return named
    for place in reversed(places):
        names = set(class_names(whole.column(place)).values())
        if names and table.keys[place] != "probability" and all(map(is_known_label, names)):
            return place
    return None


def _answers(
    whole: WholeTable, label: int | None, texts: list[list[str]], positive_label: str | None
) -> list[bool | None]:
    """Whether each row is a match; None if it has no label."""
    if label is None:
        return [True] * len(whole.rows)
    cells = whole.column(label)
    names = class_names(cell for cell in cells if label_key(cell) not in _UNDECIDED)
    note_merged(whole.table, names)
    meanings: dict[str, bool] = {}
    for cell, name in names.items():
        if positive_label is not None:
            meanings[cell] = label_key(str(positive_label)) in (label_key(name), label_key(cell))
        elif is_known_label(name):
            meanings[cell] = guess_positive_label([name, "?"]) == name
        elif label_key(name) != label_key(whole.table.names[label]):
            raise InputError(
                f'{whole.where(cells.index(cell))}: the label "{cell[:80]}" says neither match nor '
                "no match. Write 1 or 0, or name the label of a match with --positive-label."
            )
    answers = list(map(meanings.get, cells))
    # Two bare ids in a review file are a known match that was added to it.
    for row, both in enumerate(zip(*texts, strict=True)):
        answers[row] = answers[row] if cells[row] or any(both) else True
    return answers


def _id_columns(
    whole: WholeTable, label: int | None, left: Side, right: Side
) -> tuple[tuple[int, int], list[list[int | None]]]:
    """The columns of the left and the right ids, and the rows that their cells name."""
    table = whole.table
    places = [place for place in range(len(table.names)) if place != label]
    serials = {*column_names.BOOKKEEPING, "column1", "unnamed0"}
    for fits in (lambda at: table.keys[at] not in serials, lambda at: is_id_name(table.names[at])):
        places = narrowed if len(narrowed := list(filter(fits, places))) > 1 else places
    if len(places) < 2:
        raise InputError(
            f"{table.name}: a pair needs two columns of ids, and it has {table.listed(places)}. "
            "If another character separates them, name it with --separator."
        )
    places = places[:_MOST_ID_COLUMNS]
    for record in find_record_names(table.names):
        if record.is_clear:
            places.sort(key=record.sides[1].__contains__)
    in_left = {place: left.positions(whole.column(place)) for place in places}
    in_right = {place: right.positions(whole.column(place)) for place in places}

    def unknown(pair: tuple[int, ...]) -> int:
        return in_left[pair[0]].count(None) + in_right[pair[1]].count(None)

    def shared_words(first: int, second: int) -> int:
        rows = zip(in_left[first][:_COMPARED_PAIRS], in_right[second], strict=False)
        known = [(one, two) for one, two in rows if one is not None and two is not None]
        return sum(len(_words(left.texts[one]) & _words(right.texts[two])) for one, two in known)

    first, second = min(itertools.permutations(places, 2), key=unknown)
    # Tables that both count from 1 fit in either order, and then only their texts tell.
    is_open = left is not right and unknown((second, first)) == unknown((first, second))
    if is_open and shared_words(second, first) > 2 * shared_words(first, second) + 5:
        first, second = second, first
    return (first, second), [in_left[first], in_right[second]]


def _review_texts(whole: WholeTable, ids: tuple[int, int]) -> list[list[str]]:
    """In a review file, the texts that go with each column of ids."""
    keys = whole.table.keys
    wanted = [keys[place].removesuffix("id") + "text" for place in ids]
    is_review = set(wanted) == {"lefttext", "righttext"} <= set(keys)
    return [whole.column(keys.index(key)) for key in wanted] if is_review else []


def _is_column_name(cell: str) -> bool:
    return is_id_name(cell) and not any(map(str.isdigit, cell[:-1]))


def _loose(row_id: str) -> str:
    """What is left of an id after a spreadsheet or pandas has had it: `007` and `7.0` are `7`."""
    key = row_id.removeprefix("'").casefold()
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def _words(text: str) -> set[str]:
    return set(WORD.findall(text.casefold()))
