"""Reads pairs of ids, with or without labels, as positions in the tables that they are from."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kmatch import console
from kmatch.data import id_labels
from kmatch.data.id_lookup import IdLookup, words
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_values import is_known_label
from kmatch.tables.read_options import ReadOptions
from kmatch.tables.record_names import find_record_names, is_id_name
from kmatch.tables.records import Records
from kmatch.tables.whole_table import WholeTable, read_whole_table

REVIEW_COLUMNS = ("left_id", "right_id", "left_text", "right_text", "probability", "label")

_MOST_ID_COLUMNS, _COMPARED_PAIRS = 6, 500


class LabelledPair(NamedTuple):
    """Two rows, whether they match, and where that was said. In one table the lower is first."""

    left: int
    right: int
    is_match: bool
    ids: list[str]
    where: str


def read_labelled_pairs(
    sources: Sequence[Any],
    left: Records,
    right: Records | None,
    positive_label: str | None = None,
    **how: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct `[n, 2]` pairs of rows that have an answer, and whether each is a match.

    Args:
        sources: Pairs of ids, each a file or a table in memory. With no labels, all are matches.
        left: The table of the first ids, or of both.
        right: The table of the second ids.
        positive_label: The label of a match, where its name does not tell.
        **how: `encoding`, `separator`, `header` and `skip_bad_rows`, as for `read`.
    """
    first = IdLookup(left)
    second = first if right is None else IdLookup(right)
    options = ReadOptions(**how)
    return distinct_pairs(
        pair
        for source in sources
        for pair in read_id_pairs(source, first, second, options, positive_label, needs_text=False)
    )


def distinct_pairs(pairs: Iterable[LabelledPair]) -> tuple[np.ndarray, np.ndarray]:
    """Each pair once, and whether it is a match. One that has both answers is refused."""
    firsts: dict[tuple[int, int], LabelledPair] = {}
    repeats = 0
    for pair in pairs:
        first = firsts.setdefault((pair.left, pair.right), pair)
        repeats += first is not pair
        if first.is_match != pair.is_match:
            match, other = (first, pair) if first.is_match else (pair, first)
            raise InputError(
                f'{other.where}: "{other.ids[0][:80]}" and "{other.ids[1][:80]}" are no match '
                f"here, but a match in {match.where}. Remove the one that is wrong."
            )
    if repeats:
        console.note(f"Pairs that are listed again count once: {repeats:,}.")
    is_match = np.array([pair.is_match for pair in firsts.values()], bool)
    return np.array(list(firsts), np.int64).reshape(-1, 2), is_match


def read_id_pairs(
    source: Any,
    left: IdLookup,
    right: IdLookup,
    options: ReadOptions,
    positive_label: str | None,
    needs_text: bool = True,
) -> Iterator[LabelledPair]:
    """The pairs in one file or table that have an answer, and with `needs_text` two texts."""
    whole = read_whole_table(source, options, may_be_one_column=False)
    table = whole.table
    table.left_out = {}
    table.check_computed(range(len(table.names)))
    label = id_labels.find_label_column(whole)
    places = _id_columns(whole, label, left, right)
    id_labels.check_id_names(whole, places, left is right)
    texts = _review_texts(whole, places)
    found = [
        _rows(whole, place, side, has_texts=bool(texts))
        for place, side in zip(places, (left, right), strict=True)
    ]
    if label is None:
        label = id_labels.other_label_column(whole, places, [left.table, right.table])
    may_lack_header = table.source is not None and not table.has_header and options.header is None
    starts_with_names = may_lack_header and found[0][0] is found[1][0] is None
    answers = _answers(whole, label, texts, starts_with_names, positive_label)
    console.note(
        f"{table.name}: {table.listed(places[:1])} has ids of {left.source}, and "
        f"{table.listed(places[1:])} of {right.source}. "
        + ("Every row is a match." if label is None else f"The label is {table.listed([label])}.")
    )
    elsewhere = 0
    for row, (line, cells, answer) in enumerate(zip(whole.lines, whole.rows, answers, strict=True)):
        ids, pair = [cells[place].strip() for place in places], [each[row] for each in found]
        is_header = (row == 0 and starts_with_names) or all(map(_is_column_name, ids))
        if pair == [None, None] and is_header:
            table.leave_out(line, "a header")
            continue
        if answer is None:
            table.leave_out(line, "no label")
            continue
        if texts and all(text[row] for text in texts):
            sides = zip((left, right), pair, ids, texts, strict=True)
            by_id, pair = pair, [side.row_with(at, key, text[row]) for side, at, key, text in sides]
            if None in pair:
                table.leave_out(line, "a row that the table lacks, or has with another text")
                continue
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
        elif needs_text and not (left.texts[first] and right.texts[second]):
            table.leave_out(line, "the id of a row with no text")
        elif left is right and first == second:
            table.leave_out(line, "the same id twice")
        else:
            first, second = sorted((first, second)) if left is right else (first, second)
            yield LabelledPair(first, second, answer, ids, whole.where(row))
    table.note_left_out()
    if elsewhere:
        console.caution(
            f"{table.name}: {elsewhere:,} of its pairs are of rows that the tables lack or have "
            "with another text. Their texts are taken from this file."
        )


def _rows(whole: WholeTable, place: int, side: IdLookup, has_texts: bool) -> list[int | None]:
    """The rows that a column of ids names. In a review file, the texts will confirm them."""
    ids, where = whole.column(place), f"{whole.table.name}: {whole.table.listed([place])}"
    column = side.column_of(ids, whole.table.names[place])
    if column is not None:
        console.note(f'{where} is matched with the column "{column}" of {side.source}.')
    elif not has_texts:
        side.check_row_numbers(ids, where)
    return side.positions(ids, column)


def _answers(
    whole: WholeTable,
    label: int | None,
    texts: list[list[str]],
    starts_with_names: bool,
    positive_label: str | None,
) -> list[bool | None]:
    """Whether each row is a match; None if it has no answer."""
    if label is None:
        return [True] * len(whole.rows)
    cells = whole.column(label)
    name = whole.table.names[label] if whole.table.has_header else None
    if texts and positive_label is not None and is_known_label(str(positive_label)):
        positive_label = None  # It is about another file: in a review file, 1 is a match.
    answers = id_labels.read_answers(
        whole, label, cells[0] if starts_with_names else name, positive_label
    )
    # Two bare ids in a review file are a known match that was added to it.
    for row, both in enumerate(zip(*texts, strict=True)):
        answers[row] = answers[row] if cells[row] or any(both) else True
    return answers


def _id_columns(
    whole: WholeTable, label: int | None, left: IdLookup, right: IdLookup
) -> tuple[int, int]:
    """The columns of the left and the right ids."""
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

    def rows_in(side: IdLookup, place: int) -> list[int | None]:
        ids = whole.column(place)
        return side.positions(ids, side.column_of(ids, table.names[place]))

    in_left = {place: rows_in(left, place) for place in places}
    in_right = {place: rows_in(right, place) for place in places}

    def unknown(pair: tuple[int, ...]) -> int:
        return in_left[pair[0]].count(None) + in_right[pair[1]].count(None)

    def shared_words(first: int, second: int) -> int:
        rows = zip(in_left[first][:_COMPARED_PAIRS], in_right[second], strict=False)
        known = [(one, two) for one, two in rows if one is not None and two is not None]
        return sum(len(words(left.texts[one]) & words(right.texts[two])) for one, two in known)

    first, second = min(itertools.permutations(places, 2), key=unknown)
    # Tables that both count from 1 fit in either order, and then only their texts tell.
    is_open = left is not right and unknown((second, first)) == unknown((first, second))
    if is_open and shared_words(second, first) > 2 * shared_words(first, second) + 5:
        return second, first
    return first, second


def _review_texts(whole: WholeTable, ids: tuple[int, int]) -> list[list[str]]:
    """In a review file, the texts that go with each column of ids."""
    keys = whole.table.keys
    wanted = [keys[place].removesuffix("id") + "text" for place in ids]
    is_review = set(wanted) == {"lefttext", "righttext"} <= set(keys)
    return [whole.column(keys.index(key)) for key in wanted] if is_review else []


def _is_column_name(cell: str) -> bool:
    return is_id_name(cell) and not any(map(str.isdigit, cell[:-1]))
