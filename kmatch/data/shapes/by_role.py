"""Columns named for their role: triplets, numbered negatives, lists, chosen and rejected."""

import re
from collections.abc import Iterator

from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.data.shapes.shape import Shape, holds_lists, plain_texts, query_and_group, texts_in
from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_values import is_known_label
from kmatch.tables.table import Table

_NOUN = (
    "(?:text|passage|doc|document|answer|response|sentence|example|ctx|context|candidate|item"
    "|reply|replie|match|completion|question|output)s?"
)


def _role(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{_NOUN})?(?:{words})(?:{_NOUN})?\d*")


_POSITIVE = _role("pos|positives?|chosen|preferred|accepted|relevant|correct|good")
_NEGATIVE = _role(
    "(?:hard|easy|random)?(?:negs?|negatives?)|rejected|dispreferred|(?:ir|non|not)relevant"
    "|incorrect|wrong|bad|distractors?"
)


def find(table: Table) -> Shape | None:
    """A query with its positives and its negatives."""
    positives, negatives = (
        tuple(place for place in table.prose if role.fullmatch(table.keys[place]))
        for role in (_POSITIVE, _NEGATIVE)
    )
    # A column of late negatives may be empty in the first rows.
    negatives += tuple(
        place
        for place, key in enumerate(table.keys)
        if negatives and not table.columns[place] and _NEGATIVE.fullmatch(key)
    )
    if not (negatives or positives[1:] or any(holds_lists(table, each) for each in positives)):
        return None
    if not positives:
        if _has_labels(table):  # Then the other text is not always a match.
            return None
        # As in `query, answer, negative_1` and `sent0, sent1, hard_neg`.
        others = [place for place in plain_texts(table) if place not in negatives]
        named = table.by_name(others, column_names.TEXT2, "the positive")
        if named is None and len(others) != 2:
            return None
        if named is None:
            named = others[table.by_name(others, column_names.TEXT1, "the query") != others[1]]
        positives = (named,)
    if not (columns := query_and_group(table, positives + negatives)):
        return None

    def candidates(cells: list[str]) -> Iterator[tuple[str, str]]:
        for places, label in ((positives, MATCH), (negatives, NO_MATCH)):
            # Of numbered columns, a row may fill only some.
            for place in [each for each in places if cells[each].strip()] or places[:1]:
                yield from ((text, label) for text in texts_in(table, cells, place))

    columns |= {"positive": positives} | ({"negative": negatives} if negatives else {})
    return Shape("candidates by role", columns, candidates, has_labels=bool(negatives))


def refuse_negatives(table: Table) -> None:
    """Refuses to take every row for a match, in a table that has a column of negatives."""
    if negatives := [place for place in table.prose if _NEGATIVE.fullmatch(table.keys[place])]:
        raise InputError(
            f"{table.name}: {table.listed(negatives)} could hold negatives, but the query or the "
            "positives are not clear. Name the columns query, positive and negative, or choose a "
            "pair with --columns."
        )


def _has_labels(table: Table) -> bool:
    """Whether a column says which rows match."""
    return any(
        key in column_names.ANY_LABEL and len(set(values)) > 1 and all(map(is_known_label, values))
        for key, values in zip(table.keys, table.columns, strict=True)
    )
