"""Reads the label of a pair of ids: a match, no match or no answer. In doubt, it refuses."""

from collections.abc import Sequence

from kmatch.errors import InputError
from kmatch.tables import column_names
from kmatch.tables.cell_values import (
    MATCH_WORDS,
    is_known_label,
    is_missing,
    is_number,
    label_key,
    number,
    truth,
)
from kmatch.tables.column_names import name_key
from kmatch.tables.record_names import find_record_names, is_id_name, name_words
from kmatch.tables.records import Records
from kmatch.tables.role_names import is_cluster_name
from kmatch.tables.whole_table import WholeTable

_UNDECIDED = frozenset({"maybe", "unsure", "not_sure", "uncertain", "unknown", "skip", "skipped"})
# Beside another word for a match, these stand for less than one.
_WEAK_MATCHES = frozenset({"similar", "related"})
# In a column whose name has only such words, "yes" means a match.
_ASKS_FOR_MATCH = (
    MATCH_WORDS
    | column_names.ANY_LABEL
    | {"is", "are", "a", "the", "human", "manual", "final", "clerical", "truth", "ground", "status"}
)
_DENIALS = frozenset({"not", "non", "different", "differs", "distinct", "negative", "mismatch"})
_PROVENANCE = column_names.BOOKKEEPING | {"source", "author", "user", "reviewer", "annotator"}
_WAY_OUT = 'Name the column of labels "label", with 1 for a match and 0 for none'


def find_label_column(whole: WholeTable) -> int | None:
    """The column that is named as a label, or else that holds the usual words for one."""
    table = whole.table
    if len(table.names) < 3:
        return None
    places = [place for place in range(len(table.names)) if not _holds_ids(whole, place)]
    if (named := table.by_name(places, column_names.LABEL[:1], "the label")) is not None:
        return named
    found = [
        place
        for place in places
        if table.keys[place] in column_names.LABEL[1]
        or (table.keys[place] != "probability" and _has_label_words(whole.column(place)))
    ]
    # With no header, a column of ids that are all 0 or 1 looks like labels too.
    if found[1:] and table.has_header and len(table.names) - len(found) > 1:
        raise InputError(
            f"{table.name}: any of {table.listed(found)} could be the label. {_WAY_OUT}."
        )
    return found[-1] if found else None


def other_label_column(whole: WholeTable, ids: Sequence[int], tables: list[Records]) -> int | None:
    """The one column beside the ids that could judge the pairs, though its words are unusual."""
    table = whole.table
    places = [place for place in range(len(table.names)) if place not in ids]
    doubtful = [place for place in places if not _only_describes(whole, place, tables)]
    if doubtful[1:]:
        raise InputError(
            f"{table.name}: any of {table.listed(doubtful)} could be the label. {_WAY_OUT}. If "
            "every row is a match, remove those columns."
        )
    return doubtful[0] if doubtful else None


def read_answers(
    whole: WholeTable, place: int, name: str | None, positive_label: str | None
) -> list[bool | None]:
    """Whether each row is a match, by the column at `place`; None if it has no answer.

    `name` is that column's in the header, if there is one.
    """
    cells = whole.column(place)
    keys = {cell: label_key(cell).rstrip(".!") for cell in dict.fromkeys(cells)}
    is_signed = "+" in keys
    keys = {
        cell: key
        for cell, key in keys.items()
        if key not in _UNDECIDED and (not is_missing(cell) or (is_signed and cell == "-"))
    }
    positive = None if positive_label is None else label_key(str(positive_label))
    if positive is not None and any(_is_spelling_of(positive, key) for key in keys.values()):
        meanings = {cell: _is_spelling_of(positive, key) for cell, key in keys.items()}
        return list(map(meanings.get, cells))

    matches = {key for key in keys.values() if key in MATCH_WORDS}
    for cell, key in keys.items():
        if name is not None and key == label_key(name) and not is_known_label(key):
            continue  # The header, once more.
        if problem := _doubt(key, name, matches):
            raise InputError(
                f'{whole.where(cells.index(cell))}: the label "{cell[:80]}" in column '
                f"{whole.table.listed([place])} {problem}. {_WAY_OUT}. To train, you may also "
                "give the label of a match with --positive-label. If every row is a match, "
                "remove the column."
            )
    meanings = {cell: key in matches for cell, key in keys.items() if is_known_label(key)}
    return list(map(meanings.get, cells))


def check_id_names(whole: WholeTable, ids: Sequence[int], is_one_table: bool) -> None:
    """Refuses two columns whose names show that they are not the ids of matches."""
    table = whole.table
    names = [table.names[place] for place in ids] if table.has_header else []
    if is_one_table and sum(map(is_cluster_name, names)) == 1:
        raise InputError(
            f"{table.name}: {table.listed(ids)} look like an id and its cluster. Give pairs of "
            'ids here, in columns such as "id1" and "id2".'
        )
    if any(_DENIALS.intersection(name_words(name)) for name in names):
        raise InputError(
            f"{table.name}: the names {table.listed(ids)} may mean that these pairs do not match. "
            'Call them "id1" and "id2", and add a column "label" with 1 or 0.'
        )


def _holds_ids(whole: WholeTable, place: int) -> bool:
    """A `label_id` of 0 and 1 does not."""
    name = whole.table.names[place]
    asks = not (MATCH_WORDS | column_names.ANY_LABEL).isdisjoint(name_words(name))
    return is_id_name(name) and not (asks and _has_label_words(whole.column(place)))


def _doubt(key: str, column: str | None, matches: set[str]) -> str | None:
    """Why a label's meaning is not certain."""
    if not is_known_label(key):
        return "says neither match nor no match"
    if key in _WEAK_MATCHES and len(matches) > 1:
        return "may or may not be a match"
    # "Yes" under `different`, "correct" under `split` and "confirmed" under `mismatch` are none.
    if column is not None and not _asks_for_match(column) and not _speaks_for_itself(key):
        return "could mean a match or its opposite"
    return None


def _asks_for_match(column: str) -> bool:
    words = tuple(word for word in name_words(column) if word != "id") or ("id",)
    if name_key(column) in column_names.ANY_LABEL or set(words) <= _ASKS_FOR_MATCH:
        return True
    return words[0] == "same" or words[:2] == ("is", "same")


def _speaks_for_itself(key: str) -> bool:
    stems = ("match", "dup", "same", "differ", "distinct", "unique")
    return any(stem in key for stem in stems)


def _is_spelling_of(positive: str, key: str) -> bool:
    return key == positive or (truth(key) is not None and truth(key) == truth(positive))


def _has_label_words(cells: list[str]) -> bool:
    values = {cell for cell in set(cells) if not is_missing(cell)}
    words = {value for value in values if not is_number(value)}
    # Ids and counts may be 1 too, so numbers have to be all labels. Words may have a slip.
    known = sum(map(is_known_label, words or values))
    return known > 0 and known >= (len(words) / 2 if words else len(values))


def _only_describes(whole: WholeTable, place: int, tables: list[Records]) -> bool:
    """Whether a column surely does not say which pairs match."""
    table, values = whole.table, set(whole.column(place)) - {""}
    name, key = table.names[place], table.keys[place]
    if not values or key in _PROVENANCE or is_id_name(name):
        return True
    if table.is_saved_index(place):
        return whole.counts_rows(place) or len(values) == len(whole.rows) > 2
    if key == "probability":  # The links that kmatch wrote.
        return all(is_number(value) and number(value) >= 0.5 for value in values)
    if any(place in record.shared for record in find_record_names(table.names) if record.is_clear):
        return True
    # A field that was copied from the table, for people to read.
    return place in table.prose and any(
        values <= set(records.field(field)) for records in tables for field in records.fields
    )
