"""The columns that a model was trained on, and how to find them again under any order."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

from kmatch.errors import InputError
from kmatch.tables.column_names import TEXT_STEMS, name_key, twins
from kmatch.tables.record_names import find_record_names
from kmatch.tables.record_text import record_text

Places = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class FieldNames:
    """The names of the columns that some pairs were read from.

    Attributes:
        text1: The fields that are joined into the first text, in that order.
        text2: Likewise for the second.
        label: The column of labels, if there was one.
        group: The column of groups, likewise.
        unused: The table's other columns.
    """

    text1: tuple[str, ...]
    text2: tuple[str, ...]
    label: str | None = None
    group: str | None = None
    unused: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> Self | None:
        """Reads what `as_json` wrote. A model that was trained on bare texts stores None."""
        if stored is None:
            return None
        sides = tuple(stored["text1"]), tuple(stored["text2"])
        unused = tuple(stored.get("unused", ()))
        return cls(*sides, stored.get("label"), stored.get("group"), unused)

    def as_json(self) -> dict[str, Any]:
        sides = {"text1": list(self.text1), "text2": list(self.text2)}
        return sides | {"label": self.label, "group": self.group, "unused": list(self.unused)}

    def __str__(self) -> str:
        return f"{'+'.join(self.text1)},{'+'.join(self.text2)}"

    @property
    def is_record(self) -> bool:
        """Whether a side joins several fields."""
        return len(self.text1 + self.text2) > 2

    @property
    def are_whole_texts(self) -> bool:
        """Whether the names say no more than "two texts", as `text1` and `text2` do."""
        keys = [name_key(name) for name in self.text1 + self.text2]
        return not self.is_record and any(stem in TEXT_STEMS for stem, *_ in twins(keys))

    @property
    def unmarked(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Each side's fields as a table of single records names them: `name` for `name_a`."""
        names = self.text1 + self.text2
        for record in find_record_names(names):
            if len(record.places) == len(names):
                words = record.sides[0] | record.sides[1]
                bare = tuple("_".join(words[place]) for place in range(len(names)))
                return bare[: len(self.text1)], bare[len(self.text1) :]
        return self.text1, self.text2

    def in_pairs(self, header: Sequence[str]) -> tuple[Places, Places] | None:
        """Where each side's fields are in a table of pairs; None if it lacks any."""
        first, second = places_of(self.text1, header), places_of(self.text2, header)
        if first and second and set(first).isdisjoint(second):
            return first, second
        # The same fields under other marks, such as `left_name` for `name_a` or `name`.
        for record in find_record_names(header):
            bare = [
                ["_".join(side.get(place, ())) for place in range(len(header))]
                for side in record.sides
            ]
            first, second = map(places_of, self.unmarked, bare)
            if first and second:
                return first, second
        return None

    def in_records(self, header: Sequence[str], side: int) -> Places | None:
        """Where the fields of side 0 or 1 are in a table of single records; None if any lacks."""
        own = (self.text1, self.text2)[side]
        return places_of(own, header) or places_of(self.unmarked[side], header)

    def are_missed_by(self, found: "FieldNames | None") -> bool:
        """Whether `found` are other columns of a table that has these."""
        header = found.text1 + found.text2 + found.unused if found else ()
        return found is not None and self.in_pairs(header) not in (None, found.in_pairs(header))

    def check_same(self, found: "FieldNames | None") -> None:
        """Refuses pairs that were read without regard to these fields."""
        if self.are_missed_by(found):
            raise InputError(
                f"These pairs were read from {found}, and the model reads {self}. Read the table "
                "with the model's columns, or keep yours with `pairs.replace(fields=None)`."
            )

    def text_of(self, record: Mapping[Any, Any], side: int) -> str:
        """The text of side 0 or 1, from a record's values by name."""
        header, values = list(map(str, record)), list(record.values())
        places = self.in_records(header, side)
        if places is None:
            raise lacking((self.text1, self.text2)[side], header)
        return record_text([values[place] for place in places])


def places_of(names: Sequence[str], header: Sequence[str]) -> Places | None:
    """Where each name is, give or take case and punctuation; None unless each is there once."""
    keys, places = list(map(name_key, header)), []
    for name in names:
        if header.count(name) == 1:
            places.append(header.index(name))
        elif name_key(name) and keys.count(name_key(name)) == 1:
            places.append(keys.index(name_key(name)))
        else:
            return None
    return tuple(places)


def lacking(names: Sequence[str], header: Sequence[str]) -> InputError:
    """The error for records in memory that do not have a model's fields."""
    return InputError(
        f"The model reads the fields {', '.join(names)}, and was given {', '.join(header):.200}. "
        "Name the fields as it does, with None for a missing value."
    )
