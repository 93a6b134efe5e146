"""Decides which column of one table to compare with which of another."""

import dataclasses
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from kmatch.matching.records import cleaning
from kmatch.matching.records.kinds import Kind, kind_of, standard_forms

Columns = Mapping[str, Sequence[str]]
"""A table's cells, under each column's name."""

_SAMPLE = 50_000
# The share of one column's words that the other must have, with nothing else to go by.
_ENOUGH_IN_COMMON = 0.25
_SYNONYMS = {"title": "name", "product": "name", "company": "name", "addr": "address"}
_SYNONYMS |= {"street": "address", "dob": "birth", "born": "birth", "tel": "phone", "mail": "email"}
_SAME_NAME, _RELATED_NAME = 10.0, 0.2


@dataclasses.dataclass(frozen=True)
class Pairing:
    """The columns of either table that make one field, and why they were paired."""

    left: tuple[str, ...]
    right: tuple[str, ...]
    reason: str = "name"
    must_agree: bool = False

    @property
    def name(self) -> str:
        """The field's name, as `price` or `name+brand/title`."""
        left, right = "+".join(self.left), "+".join(self.right)
        return left if _key(left) == _key(right) else f"{left}/{right}"


def pair_columns(left: Columns, right: Columns) -> list[Pairing]:
    """Pairs columns one to one. A column left over joins the field in which its words occur."""
    if len(left) == len(right) == 1:
        return [Pairing(tuple(left), tuple(right), "place")]
    lefts, rights = ([_Column.of(name, t[name]) for name in sorted(t)] for t in (left, right))
    fit = np.array([[_fit(one, other) for other in rights] for one in lefts])
    rows, columns = linear_sum_assignment(fit, maximize=True)
    pairs = [(lefts[r], rights[c]) for r, c in zip(rows, columns, strict=True) if fit[r, c]]
    if not pairs:
        return [Pairing(tuple(sorted(left)), tuple(sorted(right)), "nothing in common")]
    joined_left = _with_leftovers(lefts, pairs)
    joined_right = _with_leftovers(rights, [pair[::-1] for pair in pairs])
    return [
        Pairing(names, others, "name" if one.key and one.key == other.key else "content")
        for names, others, (one, other) in zip(joined_left, joined_right, pairs, strict=True)
    ]


@dataclasses.dataclass(frozen=True)
class _Column:
    name: str
    key: str
    kind: Kind
    words: Counter[str]

    @classmethod
    def of(cls, name: str, cells: Sequence[str]) -> "_Column":
        distinct = sorted(set(cells))
        kind = kind_of(name, distinct)
        # The first in sorted order, so that a value of both tables is in both samples.
        forms = standard_forms(kind, distinct[:_SAMPLE])
        words = Counter(word for form in forms for word in form.split())
        if kind.has_words:  # One table writes PS-LX350H, and the other PSLX350H.
            words |= Counter(code for cell in distinct[:_SAMPLE] for code in cleaning.codes(cell))
        is_unnamed = re.fullmatch(r"(column)?\d*", _key(name))
        return cls(name, "" if is_unnamed else _key(name), kind, words)

    def share_in(self, other: "_Column") -> float:
        """How many of this column's words are in the other."""
        found = sum(count for word, count in self.words.items() if word in other.words)
        return found / max(self.words.total(), 1)


def _fit(one: _Column, other: _Column) -> float:
    """How well two columns suit each other, and 0 if they do not."""
    common = (one.share_in(other) * other.share_in(one)) ** 0.5
    if one.key and one.key == other.key:
        return _SAME_NAME + common
    if one.kind.has_words != other.kind.has_words or not (one.words and other.words):
        return 0.0
    is_related = bool(one.key and other.key and _name_words(one.name) & _name_words(other.name))
    is_telling_kind = one.kind == other.kind and one.kind in (Kind.PHONE, Kind.DATE, Kind.NUMBER)
    # Any two columns of small numbers have values in common.
    is_coincidence = not one.kind.has_words and min(len(one.words), len(other.words)) < 10
    if one.kind == other.kind == Kind.DATE and not _ranges_meet(one, other):
        return 0.0
    fit = common * (not is_coincidence) + _RELATED_NAME * (is_related + is_telling_kind)
    return fit if fit >= _ENOUGH_IN_COMMON else 0.0


def _ranges_meet(one: _Column, other: _Column) -> bool:
    """Whether the middle halves of two columns of dates overlap."""
    ordered = (sorted(column.words) for column in (one, other))
    (low1, high1), (low2, high2) = ((x[len(x) // 4], x[-1 - len(x) // 4]) for x in ordered)
    return low1 <= high2 and low2 <= high1


def _with_leftovers(
    columns: list[_Column], pairs: list[tuple[_Column, _Column]]
) -> list[tuple[str, ...]]:
    """Each pair's own names, as when `first` and `last` are both in the other's `full_name`."""
    names = [[own.name] for own, _ in pairs]
    paired = {own.name for own, _ in pairs}
    for column in columns:
        if column.name in paired or column.kind not in (Kind.NAME, Kind.TEXT, Kind.CODE):
            continue
        shared = (word for _, other in pairs for word in column.words if word in other.words)
        if all(word.isdigit() and len(word) < 3 for word in shared) and len(column.words) < 10:
            continue  # Small numbers, as of "Net 30", occur in any address.
        shares = [
            column.share_in(other) - column.share_in(own)
            if other.kind in (Kind.NAME, Kind.TEXT)
            else 0.0
            for own, other in pairs
        ]
        # A few rows have few words in common, even where the columns hold the same things.
        if max(shares) >= _ENOUGH_IN_COMMON * len(column.words) / (len(column.words) + 20) > 0:
            names[int(np.argmax(shares))].append(column.name)
    return [tuple(each) for each in names]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _name_words(name: str) -> set[str]:
    words = {word.casefold() for word in re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+", name)}
    return {_SYNONYMS.get(word, word) for word in words}
