"""A question, a list of choices, and a column that says which is right."""

import contextlib
from collections import Counter
from string import ascii_lowercase

from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.data.shapes.labelled_lists import names_labels
from kmatch.data.shapes.shape import (
    BadRow,
    Shape,
    holds_lists,
    plain_texts,
    query_and_group,
    texts_in,
)
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_number, number
from kmatch.tables.record_names import is_id_name
from kmatch.tables.table import Table

_CHOICES = ("choices", "options", "endings", "alternatives", "candidates", "answers")
_ANSWERS = frozenset(
    f"{before}{noun}{after}"
    for before in ("", "correct", "right", "gold")
    for noun in ("", "answer", "label", "choice", "option", "target", "solution")
    for after in ("", "key", "index", "idx", "text", "letter")
    if noun or before in ("correct", "gold")
)
_TEXT = "the choice's text"


def find(table: Table) -> Shape | None:
    """One list of texts, with no list of labels, and a column named for the answer."""
    lists = [place for place in range(len(table.names)) if holds_lists(table, place)]
    answers = [place for place, key in enumerate(table.keys) if key in _ANSWERS]
    answers = [place for place in answers if place not in lists]
    lists = [place for place in lists if not is_id_name(table.names[place])]
    named = [place for place in lists if table.keys[place].endswith(_CHOICES)]
    if not answers or len(named or lists) != 1 or any(names_labels(table.keys[p]) for p in lists):
        return None
    (choices,) = named or lists
    if not named:
        # The list may only be tags, beside a question and its answer or a labelled pair.
        if answers[1:] or len(set(plain_texts(table)) - set(answers)) != 1:
            return None
        fits, rows = _count_fits(table, choices, answers[0])
        if fits[_TEXT] <= rows / 2:
            if answers[0] in table.prose or not rows:
                return None
            raise InputError(
                f"{table.name}: {table.listed(answers)} has one value for each list in "
                f"{table.listed(lists)}. If it picks the right item, name the question, the list "
                "and it with --columns TEXT1,TEXT2,LABEL. If not, give each item a label."
            )
    if not (columns := query_and_group(table, lists + answers)):
        return None
    if answers[1:]:
        raise table.unclear(answers, "the right choice")
    return of_columns(table, columns | {"text2": (choices,), "label": (answers[0],)})


def of_columns(table: Table, columns: dict[str, tuple[int, ...]]) -> Shape:
    """Reads `text2` as the choices, and `label` as the right one's text, number or letter."""
    (choices,), (answer,) = columns["text2"], columns["label"]
    way = _way_of_answering(table, choices, answer)

    def candidates(cells: list[str]) -> list[tuple[str, str]]:
        texts = texts_in(table, cells, choices)
        if not (cell := cells[answer].strip()):
            return [(text, "") for text in texts]
        if (right := _readings(texts, cell).get(way)) is None:
            raise BadRow(f"column {table.listed([answer])} picks no choice, read as {way}")
        return [(text, MATCH if text == right else NO_MATCH) for text in texts]

    roles = {role: places for role, places in columns.items() if role != "label"}
    return Shape(f"multiple choice, answered by {way}", roles | {"answer": (answer,)}, candidates)


def _way_of_answering(table: Table, choices: int, answer: int) -> str:
    """The reading that fits the most rows of the whole file."""
    fits, rows = _count_fits(table, choices, answer)
    if not rows:
        return _TEXT
    column, most = f"{table.name}: column {table.listed([answer])}", max(fits.values(), default=0)
    if most <= rows / 2:
        raise InputError(
            f"{column} should pick one of {table.listed([choices])} by its text, number or "
            "letter, and mostly does not. Mend it, or choose others with --columns."
        )
    best = [way for way, count in fits.items() if count == most]
    if best[1:]:
        raise InputError(
            f"{column} could be {' or '.join(best)}. Which is it? Write the right choice's letter "
            "there, with A for the first."
        )
    return best[0]


def _count_fits(table: Table, choices: int, answer: int) -> tuple[Counter[str], int]:
    """How many rows each reading fits, and how many have an answer."""
    fits: Counter[str] = Counter()
    rows = 0
    for _, cells in table.rows(0):
        if not isinstance(cells, str) and (cell := cells[answer].strip()):
            with contextlib.suppress(BadRow):  # Its line is named when the pairs are read.
                fits.update(_readings(texts_in(table, cells, choices), cell).keys())
                rows += 1
    return fits, rows


def _readings(texts: list[str], cell: str) -> dict[str, str]:
    """The choice that a cell picks, for each way to read it that picks one."""
    places = {}
    if cell in texts:
        places[_TEXT] = texts.index(cell)
    if is_number(cell) and (value := number(cell)).is_integer():
        places |= {"a number from 0": int(value), "a number from 1": int(value) - 1}
    elif len(letter := cell.strip("().").lower()) == 1:
        places["a letter"] = ascii_lowercase.find(letter)
    return {way: texts[place] for way, place in places.items() if 0 <= place < len(texts)}
