"""Decides whether a table holds records, and which columns are the fields of each side."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from kmatch.tables import column_names
from kmatch.tables.record_names import RecordNames, find_record_names

# A column by such a name is a whole text, and the columns beside it only describe it...
_PROSE = frozenset(
    {"answer", "caption", "claim", "comment", "doc", "document", "message", "paragraph"}
    | {"passage", "post", "query", "response", "review", "summary", "tweet", "utterance"}
)
# ...unless one of them has a name like these.
_RECORD_FIELDS = frozenset(
    {"title", "name", "headline", "subject", "description", "brand", "price"}
)
_TEXT_NAMES = frozenset().union(*column_names.TEXT1, *column_names.TEXT2)


class RecordColumns(NamedTuple):
    """Each side's fields in column order, and the records' ids, all counted from 0."""

    fields1: tuple[int, ...]
    fields2: tuple[int, ...]
    ids: Collection[int]


def choose_record_columns(
    names: Sequence[str], prose: Collection[int], texts: tuple[int, int] | None
) -> RecordColumns | None:
    """The two records in a header, or None if it is better read as the two plain `texts`.

    Names alone say what is a field, so that one row is read as the whole file would be.
    """
    found = [(record, record.content()) for record in find_record_names(names)]
    found = [(record, content) for record, content in found if _has_two_sides(content)]
    if not found:
        return None
    record, content = max(found, key=lambda each: (each[1].is_clear, len(each[1].shared)))
    other_prose = set(prose) - record.places
    if _has_whole_text(content) or any(
        other_prose.issuperset(other.shared) and other.shared for _, other in found
    ):
        return None
    fields1, fields2 = _fields(content)
    if not fields1 or not fields2:
        return None
    fields = {*fields1, *fields2}
    if texts is None:
        if len(other_prose) > 1 and fields.isdisjoint(prose):
            return None
    elif record.ids.isdisjoint(texts):
        others = set(texts) - fields
        is_named = any(column_names.name_key(names[place]) in _TEXT_NAMES for place in others)
        if len(fields) == 2 or len(others) == 2 or is_named:
            return None
    return RecordColumns(fields1, fields2, record.ids)


def _has_two_sides(content: RecordNames) -> bool:
    return bool(content.shared) or (content.is_clear and all(content.sides))


def _has_whole_text(content: RecordNames) -> bool:
    """Whether each side has a column that is its text alone, as `question1` is."""
    shared = content.shared.values()
    names = {"".join(field) for field in shared}
    is_record = any(field[-1] in _RECORD_FIELDS for field in shared)
    if names & column_names.TEXT_STEMS:
        return not (is_record and content.is_clear)
    return bool(names & _PROSE) and not (is_record or content.is_clear)


def _fields(content: RecordNames) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shared fields, and those of one side where its mark is surely meant as one."""
    shared = content.shared
    takes_all = content.is_clear or len(shared) > 2
    first, second = (
        tuple(
            place
            for place, field in side.items()
            # `target_class` and `a_equals_b` judge the pair.
            if place in shared
            or (
                takes_all
                and "".join(field) not in column_names.ANY_LABEL
                and other_mark not in field
            )
        )
        for side, other_mark in zip(content.sides, reversed(content.marks), strict=True)
    )
    return first, second
