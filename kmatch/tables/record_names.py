"""Finds two records in a header, by marks such as `left_` and `right_` or `_a` and `_b`."""

import dataclasses
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

Words = tuple[str, ...]


def _pairs(marks: str) -> list[Words]:
    return [tuple(pair.split("/")) for pair in marks.split()]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These hardly mean anything but a side, whereas `annotator1` or `source_file` may be no field.
_CLEAR_MARKS = _pairs("left/right ltable/rtable lhs/rhs l/r")
_MARKS = _CLEAR_MARKS + _pairs(
    "a/b x/y source/target src/tgt src/trg src/dst query/candidate first/second 1/2 0/1"
)
_WORD_BREAK = re.compile(
    r"[\W_]+|(?<=[^\W\d_A-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)"
)
_ID_WORDS = _set("id ids idx index identifier pk unnamed")
_ID_NAMES = _set("key row rowno rownum rownumber recordno recordnumber no nr cluster")
_ENDS_LIKE_ID = re.compile(
    r"(?:acid|paid|valid|grid|brid|roid|void|quid|fluid|solid|lipid|rapid|rigid|^[abkl]id)$"
)
# What was said or computed about a side, by the name's last word.
_ANNOTATIONS = _set(
    "label labels gold score prob probability confidence annotator annotation rater worker judge "
    "vote votes rank len words chars tokens tokenized lemmas parse embedding vector "
    "split fold dataset lang language url link timestamp"
)
# `text_length` is an annotation, and a product's `length` beside its `width` is not.
_SIZES = _set("length count")
_DIMENSIONS = _set("width height weight depth")


@dataclasses.dataclass
class RecordNames:
    """The columns that carry one pair of marks.

    Attributes:
        marks: The word that marks each side.
        sides: For each side, the words of each column's name without the mark, by its place.
    """

    marks: Words
    sides: tuple[dict[int, Words], dict[int, Words]]

    @property
    def is_clear(self) -> bool:
        """Whether the marks can only mean the sides of a pair."""
        return self.marks in _CLEAR_MARKS

    @property
    def places(self) -> set[int]:
        """The columns of both sides."""
        return {*self.sides[0], *self.sides[1]}

    @property
    def shared(self) -> dict[int, Words]:
        """The columns whose field both sides have."""
        first, second = ({"".join(field) for field in side.values()} for side in self.sides)
        both = first & second
        columns = self.sides[0] | self.sides[1]
        return {place: field for place, field in columns.items() if "".join(field) in both}

    @property
    def ids(self) -> set[int]:
        """The columns that number the records."""
        return {place for side in self.sides for place, field in side.items() if _is_id(field)}

    def content(self) -> "RecordNames":
        """These columns without ids and annotations."""
        fields = [*self.sides[0].values(), *self.sides[1].values()]
        has_size = any(field[-1] in _DIMENSIONS for field in fields)
        annotations = _ANNOTATIONS if has_size else _ANNOTATIONS | _SIZES
        first, second = (
            {
                place: field
                for place, field in side.items()
                if not _is_id(field) and field[-1] not in annotations
            }
            for side in self.sides
        )
        return RecordNames(self.marks, (first, second))


def find_record_names(names: Sequence[str]) -> list[RecordNames]:
    """Every way to see two sides in a header, clear marks first."""
    found: dict[tuple[Words, str], RecordNames] = {}
    by_word = defaultdict(list)
    for place, name in enumerate(names):
        for word, position, field in _without_a_word(name_words(name)):
            by_word[word].append((position, place, field))
    for marks in _MARKS:
        for side, mark in enumerate(marks):
            for position, place, field in by_word[mark]:
                record = found.setdefault((marks, position), RecordNames(marks, ({}, {})))
                record.sides[side][place] = field
    return [record for record in found.values() if all(record.sides)]


def count_record_names(cells: Sequence[str]) -> int:
    """How many cells of a row name the fields of two records, if enough do to show a header."""
    for record in find_record_names(cells):
        # "vitamin a, vitamin b" and "left turn, right turn" are someone's data.
        if sum(field[0].isalpha() for field in record.shared.values()) >= 4:
            return len(record.places)
        if record.is_clear and all("_" in cells[place] for place in record.places):
            return len(record.places)
    return 0


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it holds ids, as `unique_id_l` and `qid1` do."""
    words = [word for word in name_words(name) if not any(word in marks for marks in _MARKS)]
    return bool(words) and _is_id(tuple(words))


def name_words(name: str) -> Words:
    """The words of `left_name`, `leftName` or `Left Name`."""
    parts = _WORD_BREAK.split(unicodedata.normalize("NFKC", name[:200]))
    return tuple(part.casefold() for part in parts if part)


def _without_a_word(words: Words) -> Iterator[tuple[str, str, Words]]:
    """Each word that could be a mark, where it stands, and the field's name without it."""
    if len(words) > 1:
        yield words[0], "prefix", words[1:]
        yield words[-1], "suffix", words[:-1]
    if len(words) > 2:  # As in `product1_name` and `table_a.name`.
        yield words[1], f"after {words[0]}", words[2:]


def _is_id(field: Words) -> bool:
    if field[0] in ("id", "unnamed") or field[-1] in _ID_WORDS or "".join(field) in _ID_NAMES:
        return True
    last = field[-1]
    return last.endswith("id") and not _ENDS_LIKE_ID.search(last)
