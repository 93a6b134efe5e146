"""One or two tables as distinct records, whose fields are ready to be compared."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from kmatch.matching.records import cleaning, terms
from kmatch.matching.records.kinds import Kind, detail, kind_of, standard_forms, usual_year
from kmatch.matching.records.pairing import Columns, Pairing
from kmatch.matching.records.terms import TermWeights

# More of a cell adds time, and no evidence.
_MOST_CHARACTERS, _MOST_OF_A_LONG_TEXT = 2000, 100_000
_ROWS_TO_TELL_SERIAL = 30
# What people leave out of a name at will: articles, and a company's legal form.
_OPTIONAL_WORDS = frozenset(
    {"the", "an", "and", "company", "corporation", "gmbh", "incorporated", "llc", "limited", "plc"}
)
_NUMBER = re.compile(r"(?<!\d)(?<![a-z]{2})\d+")
_LETTERED = re.compile(
    r"(?<!\S)(?:\d+[a-z]|[b-z]|a(?= \d|$)|ii+|iv|vi+|ix|[a-z]?(?:plus|minus|sharp)+\d*)(?!\S)"
)


@dataclasses.dataclass(frozen=True, eq=False)
class Field:
    """A field of all the records.

    Attributes:
        name: What the user calls it.
        kind: How it is compared.
        values: Its distinct values in their standard spelling, sorted. The first is empty.
        cells: One of the user's cells for each value.
        codes: Each record's place in `values`, so 0 where the value is missing.
    """

    name: str
    kind: Kind
    values: np.ndarray
    cells: list[str]
    codes: np.ndarray

    @functools.cached_property
    def counts(self) -> np.ndarray:
        """How many records have each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        """The characters of each value."""
        return np.array([len(value) for value in self.unspaced])

    @functools.cached_property
    def unspaced(self) -> np.ndarray:
        """The values with no spaces."""
        return np.array([value.replace(" ", "") for value in self.values], object)

    @functools.cached_property
    def dates(self) -> np.ndarray:
        """`[values, 3]`: the year, month and day, or zeros for what is not known."""
        digits = (x.ljust(8, "0") if re.fullmatch(r"\d{4}|\d{8}", x) else "0" for x in self.values)
        numbers = np.array([int(each) for each in digits])
        return np.c_[numbers // 10000, numbers // 100 % 100, numbers % 100]

    @functools.cached_property
    def trigram_sets(self) -> sparse.csr_array:
        """Each value's runs of three characters."""
        return terms.trigrams(self.unspaced.tolist())

    @functools.cached_property
    def word_sets(self) -> sparse.csr_array:
        """Each value's words."""
        return terms.tokens(value.split() for value in self.values)

    @functools.cached_property
    def code_lists(self) -> list[list[str]]:
        """Each value's words that hold digits."""
        return [cleaning.codes(cell) for cell in self.cells]

    @functools.cached_property
    def trigrams(self) -> TermWeights:
        """Weighted by their rarity in this field."""
        return TermWeights(terms.weighted(self.trigram_sets))

    @functools.cached_property
    def words(self) -> TermWeights:
        """Weighted by their rarity in this field."""
        return TermWeights(terms.weighted(self.word_sets))

    @functools.cached_property
    def numerals(self) -> TermWeights:
        """What numbers a thing among its like: `2007`, `ii`, or the `b` of `flat b`."""
        found = (_NUMBER.findall(value) + _LETTERED.findall(value) for value in self.values)
        return TermWeights(
            terms.tokens([x.lstrip("0") for x in each if x.strip("0")] for each in found)
        )

    @functools.cached_property
    def numberings(self) -> np.ndarray:
        """Each value's codes and numerals together. A change in them is never a mere typo."""
        both = zip(self.code_lists, map(_LETTERED.findall, self.values), strict=True)
        return np.array([" ".join(sorted({*codes, *letters})) for codes, letters in both], object)

    @functools.cached_property
    def sorted_words(self) -> np.ndarray:
        """The values with their words in alphabetical order, and no optional words or spaces."""
        kept = ([x for x in value.split() if x not in _OPTIONAL_WORDS] for value in self.values)
        both = zip(kept, self.unspaced, strict=True)
        return np.array(["".join(sorted(words)) or whole for words, whole in both], object)

    @functools.cached_property
    def person_names(self) -> np.ndarray:
        """`[values, 2]`: the given name and the family name, if each value is a full name."""
        return np.array([cleaning.given_and_family(cell) for cell in self.cells], object)

    @functools.cached_property
    def denials(self) -> np.ndarray:
        """Whether each value holds a word such as `not`."""
        return np.array([cleaning.is_denial(value) for value in self.values])


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    """The distinct records of the left table, and then those of the right if there is one.

    They are sorted by their values, so no result depends on the order of rows or columns.

    Attributes:
        fields: Sorted by name.
        left_size: How many records are the left table's.
        record_of: For each row of the left table and then the right, its record.
    """

    fields: list[Field]
    left_size: int
    record_of: np.ndarray

    def __len__(self) -> int:
        return len(self.fields[0].codes)

    @property
    def has_two_tables(self) -> bool:
        """Whether the job is to link."""
        return self.left_size < len(self)

    @functools.cached_property
    def copies(self) -> np.ndarray:
        """How many rows each record stands for."""
        return np.bincount(self.record_of)

    @functools.cached_property
    def is_sparse(self) -> np.ndarray:
        """Whether each record lacks most of what the others have."""
        codes = np.stack([field.codes for field in self.fields], axis=1)
        return _are_sparse(codes[self.record_of])[self.first_rows]

    @functools.cached_property
    def first_rows(self) -> np.ndarray:
        """The first row of each record."""
        return np.unique(self.record_of, return_index=True)[1]

    @functools.cached_property
    def main_fields(self) -> list[Field]:
        """All but descriptions, amounts and serial numbers, unless there is nothing else."""
        main = [x for x in self.fields if x.kind not in (Kind.LONG_TEXT, Kind.NUMBER)]
        return [field for field in main if not self._is_serial(field)] or main or self.fields

    def _is_serial(self, field: Field) -> bool:
        """Whether a field has codes that no two rows share, such as a source's own keys."""
        codes = field.codes[self.record_of]
        if field.kind.has_words or np.count_nonzero(codes) < _ROWS_TO_TELL_SERIAL:
            return False
        if not self.has_two_tables:
            return np.bincount(codes)[1:].max() == 1
        left, right = np.split(field.codes, [self.left_size])
        return not np.intersect1d(left, right).any()

    @functools.cached_property
    def trigrams(self) -> TermWeights:
        """Each record's trigrams, in whichever of the main fields."""
        return terms.of_records([x.trigram_sets[x.codes] for x in self.main_fields])

    @functools.cached_property
    def words(self) -> TermWeights:
        """Each record's words, in whichever of the main fields."""
        return terms.of_records([x.word_sets[x.codes] for x in self.main_fields])


def make_dataset(
    tables: Sequence[Columns], pairings: Sequence[Pairing], kept_apart: Iterable[int] = ()
) -> Dataset:
    """Rows that differ only in spelling become one record, but for those `kept_apart`."""
    of_rows = [_field(tables, pairing) for pairing in sorted(pairings, key=lambda x: x.name)]
    codes = np.stack([field.codes for field in of_rows], axis=1)
    left_rows = len(next(iter(tables[0].values())))
    is_right = np.arange(len(codes)) >= left_rows

    is_alone = _are_sparse(codes)
    is_alone[list(kept_apart)] = True
    keys = np.c_[is_right, codes, np.cumsum(is_alone) * is_alone]
    _, firsts, record_of = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    fields = [dataclasses.replace(field, codes=field.codes[firsts]) for field in of_rows]
    return Dataset(fields, int(np.sum(~is_right[firsts])), record_of.ravel())


def _are_sparse(codes: np.ndarray) -> np.ndarray:
    """Two rows that say only "London" are equal, and yet not the same thing."""
    filled = (codes > 0).sum(axis=1)
    return (filled < np.median(filled) / 2) | (filled == 0)


def _field(tables: Sequence[Columns], pairing: Pairing) -> Field:
    """A field with a code for each row."""
    sides = [_cells(*each) for each in zip(tables, (pairing.left, pairing.right), strict=False)]
    of_both = sorted(set().union(*sides))
    kind = kind_of(pairing.name, of_both)
    year = usual_year(of_both if kind == Kind.DATE else [])
    most = _MOST_OF_A_LONG_TEXT if kind == Kind.LONG_TEXT else _MOST_CHARACTERS
    keys_of_rows: list[str] = []
    spellings = {"": ("", "")}
    for cells in sides:  # Each table has its own way to write a date.
        distinct = sorted(set(cells))
        forms = standard_forms(kind, [x[:most] for x in distinct], year, pairing.must_agree)
        keys = {}
        for cell, form in zip(distinct, forms, strict=True):
            keys[cell] = cleaning.unspaced(form) + cleaning.plain(cell[most:])
            if form and (more := detail(kind, cell[:most])):
                keys[cell] += f" {more}"
            form = cleaning.spelled_out(form) if " " in form else form
            spellings.setdefault(keys[cell], (form, cell[:_MOST_CHARACTERS]))
        keys_of_rows += [keys[cell] for cell in cells]
    places = {key: place for place, key in enumerate(sorted(spellings))}
    return Field(
        pairing.name,
        kind,
        np.array([spellings[key][0] for key in places], object),
        [spellings[key][1] for key in places],
        np.array([places[key] for key in keys_of_rows], np.int64),
    )


def _cells(table: Columns, names: Sequence[str]) -> Sequence[str]:
    if len(names) == 1:
        return table[names[0]]
    rows = zip(*(table[name] for name in names), strict=True)
    return [" ".join(cell for cell in row if cleaning.plain(cell)) for row in rows]
