"""One or two tables as distinct records, whose fields are ready to be compared."""

import dataclasses
import functools
import itertools
import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from kmatch.matching.records import cleaning, kinds, parallel, terms
from kmatch.matching.records.kinds import Kind
from kmatch.matching.records.pairing import Pairing
from kmatch.matching.records.terms import TermWeights
from kmatch.tables.records import Records

# More of a cell adds time, and no evidence.
_MOST_CHARACTERS, _MOST_OF_A_LONG_TEXT = 2000, 100_000
_ROWS_TO_TELL_SERIAL = 30
# What people leave out of a name at will: articles, and a company's legal form.
_OPTIONAL_WORDS = frozenset(
    {"the", "an", "and", "company", "corporation", "gmbh", "incorporated", "llc", "limited", "plc"}
)
_SHORTEST_CODE = 4
_NUMBER = re.compile(r"\d(?<!\d\d)(?<![a-z]{2}\d)\d*")
_LETTERED = re.compile(
    r" (\d+[a-z]|[b-z]|a(?= \d|$)|ii+|iv|vi+|ix|[a-z]?(?:plus|minus|sharp)+\d*)(?!\S)"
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
        return np.fromiter(map(len, self.unspaced), np.int64, len(self.values))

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
        return parallel.map_rows(terms.trigrams, self.unspaced)

    @functools.cached_property
    def word_sets(self) -> sparse.csr_array:
        """Each value's words."""
        return terms.tokens_of(str.split, self.values)

    @functools.cached_property
    def numbered_words(self) -> np.ndarray:
        """Each value's words that hold digits, with spaces between them."""
        return np.array(parallel.map_texts(_numbered_words, self.cells), object)

    def code_sets(self) -> sparse.csr_array:
        """Each value's model numbers and the like."""
        return terms.tokens_of(_long_codes, self.numbered_words)

    def code_trigram_sets(self) -> sparse.csr_array:
        """Their runs of three characters."""
        return parallel.map_rows(_code_trigrams, self.numbered_words, holds_lock=True)

    @functools.cached_property
    def trigrams(self) -> TermWeights:
        """Weighted by their rarity in this field."""
        return TermWeights(self.trigram_sets)

    @functools.cached_property
    def words(self) -> TermWeights:
        """Weighted by their rarity in this field."""
        return TermWeights(self.word_sets)

    @functools.cached_property
    def numerals(self) -> TermWeights:
        """What numbers a thing among its like: `2007`, `ii`, or the `b` of `flat b`."""
        return TermWeights(terms.tokens_of(_numerals, self.values), by_rarity=False)

    @functools.cached_property
    def numberings(self) -> np.ndarray:
        """A hash of each value's codes and numerals. A change in them is never a mere typo."""
        both = np.c_[self.numbered_words, self.values]
        return parallel.map_rows(_numberings, both, holds_lock=True)

    @functools.cached_property
    def sorted_words(self) -> np.ndarray:
        """The values with their words in alphabetical order, and no optional words or spaces."""
        return np.array(parallel.map_texts(_sorted_words, self.values), object)

    @functools.cached_property
    def person_names(self) -> np.ndarray:
        """`[values, 2]`: the given name and the family name, if each value is a full name."""
        return np.array(parallel.map_texts(cleaning.given_and_family, self.cells), object)

    @functools.cached_property
    def denials(self) -> np.ndarray:
        """Whether each value holds a word such as `not`."""
        return np.array(parallel.map_texts(cleaning.is_denial, self.values))


def _numbered_words(cell: str) -> str:
    return " ".join(cleaning.codes(cell))


def _long_codes(words: str) -> list[str]:
    return [word for word in words.split() if len(word) >= _SHORTEST_CODE]


def _code_trigrams(numbered_words: np.ndarray) -> sparse.csr_array:
    return terms.trigrams([" ".join(_long_codes(words)) for words in numbered_words])


def _numerals(value: str) -> list[str]:
    found = _NUMBER.findall(value) + _LETTERED.findall(f" {value}")
    return [numeral for each in found if (numeral := each.lstrip("0"))]


def _numberings(both: np.ndarray) -> np.ndarray:
    found = ({*words.split(), *_LETTERED.findall(f" {value}")} for words, value in both.tolist())
    return np.array([zlib.crc32(" ".join(sorted(each)).encode()) for each in found], np.uint32)


def _sorted_words(value: str) -> str:
    kept = [word for word in value.split() if word not in _OPTIONAL_WORDS]
    return "".join(sorted(kept)) or value.replace(" ", "")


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
        return not np.isin(left[left > 0], right).any()

    @functools.cached_property
    def trigrams(self) -> TermWeights:
        """Each record's trigrams, in whichever of the main fields."""
        return terms.of_records([(x.trigram_sets, x.codes) for x in self.main_fields])

    @functools.cached_property
    def words(self) -> TermWeights:
        """Each record's words, in whichever of the main fields."""
        return terms.of_records([(x.word_sets, x.codes) for x in self.main_fields])


def make_dataset(
    tables: Sequence[Records], pairings: Sequence[Pairing], kept_apart: Iterable[int] = ()
) -> Dataset:
    """Rows that differ only in spelling become one record, but for those `kept_apart`."""
    left_rows = len(tables[0])
    steps = [functools.partial(_field, tables, x) for x in sorted(pairings, key=lambda x: x.name)]
    of_rows: list[Field] = parallel.overlapping(steps, left_rows)
    codes = np.stack([field.codes for field in of_rows], axis=1)
    is_right = np.arange(len(codes)) >= left_rows

    is_alone = _are_sparse(codes)
    is_alone[list(kept_apart)] = True
    keys = _row_keys([is_right, *(x.codes for x in of_rows), np.cumsum(is_alone) * is_alone])
    _, firsts, record_of = np.unique(keys, return_index=True, return_inverse=True)
    fields = [dataclasses.replace(field, codes=field.codes[firsts]) for field in of_rows]
    return Dataset(fields, int(np.sum(~is_right[firsts])), record_of)


def _row_keys(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number for each row of codes, which sorts as the row does, and many times faster."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        size = int(column.max()) + 1
        if (int(keys.max()) + 1) * size >= 1 << 63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + column
    return keys


def _are_sparse(codes: np.ndarray) -> np.ndarray:
    """Two rows that say only "London" are equal, and yet not the same thing."""
    filled = (codes > 0).sum(axis=1)
    return (filled < np.median(filled) / 2) | (filled == 0)


def _field(tables: Sequence[Records], pairing: Pairing) -> Field:
    """A field with a code for each row."""
    sides = map(_cells, tables, (pairing.left, pairing.right))
    distinct, places = zip(*map(_distinct_cells, sides), strict=True)
    of_both = sorted(set().union(*distinct)) if tables[1:] else distinct[0]
    kind = kinds.kind_of(pairing.name, of_both)
    year = kinds.usual_year(of_both if kind == Kind.DATE else [])
    cells, keys, forms, rows = [""], [""], [""], []
    for own, own_places in zip(distinct, places, strict=True):
        # Each table has its own way to write a date.
        day_first = kinds.day_first_marks(own if kind == Kind.DATE else [])
        spell = functools.partial(_keys_and_forms, kind, year, pairing.must_agree, day_first)
        own_keys, own_forms = parallel.map_rows(spell, own, holds_lock=True)
        rows.append(own_places + len(cells))
        cells += own
        keys += own_keys
        forms += own_forms
    codes, firsts = _ranks(keys)
    return Field(
        pairing.name,
        kind,
        np.array(forms, object)[firsts],
        [cells[place][:_MOST_CHARACTERS] for place in firsts.tolist()],
        codes[np.concatenate(rows)],
    )


def _distinct_cells(cells: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct cells, sorted, and each cell's place among them."""
    first_rows: dict[str, int] = {}
    firsts = np.fromiter(map(first_rows.setdefault, cells, itertools.count()), np.int64)
    distinct, rows = list(first_rows), np.fromiter(first_rows.values(), np.int64)
    order = _order(distinct)
    places = np.empty(len(cells), np.int64)
    places[rows[order]] = np.arange(len(order))
    return np.array(distinct, object)[order].tolist(), places[firsts]


def _order(texts: list[str]) -> np.ndarray:
    return np.array(sorted(range(len(texts)), key=texts.__getitem__), np.int64)


def _keys_and_forms(
    kind: Kind, year: int, keeps_fillers: bool, day_first: str, cells: Sequence[str]
) -> tuple[list[str], list[str]]:
    """For each cell, what it must share with another to be the same value, and its spelling."""
    most = _MOST_OF_A_LONG_TEXT if kind == Kind.LONG_TEXT else _MOST_CHARACTERS
    starts = [cell[:most] for cell in cells]
    forms = kinds.standard_forms(kind, starts, year, keeps_fillers, day_first)
    keys, has_details = list(map(cleaning.unspaced, forms)), kind in (Kind.DATE, Kind.NUMBER)
    for place, cell in enumerate(cells):
        if len(cell) > most:
            keys[place] += cleaning.plain(cell[most:])
        if has_details and forms[place] and (more := kinds.detail(kind, starts[place])):
            keys[place] += f" {more}"
    return keys, [cleaning.spelled_out(form) if " " in form else form for form in forms]


def _ranks(keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place among the distinct ones, sorted, and where each of those first occurs."""
    order = _order(keys)
    ordered = np.array(keys, object)[order]
    is_first = np.r_[True, ordered[1:] != ordered[:-1]]
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.cumsum(is_first) - 1
    return ranks, order[is_first]


def _cells(table: Records, names: Sequence[str]) -> Sequence[str]:
    if len(names) == 1:
        return table.field(names[0])
    rows = zip(*map(table.field, names), strict=True)
    return [" ".join(cell for cell in row if cleaning.plain(cell)) for row in rows]
