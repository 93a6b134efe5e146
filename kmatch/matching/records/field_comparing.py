"""Compares one field of pairs of records: how well it agrees, and how likely that is by chance."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from kmatch.matching.records import parallel, people
from kmatch.matching.records.fields import Dataset, Field
from kmatch.matching.records.kinds import Kind
from kmatch.matching.records.pair_numbers import pair_keys, pairs_of
from kmatch.matching.records.similarity import are_typos, as_people, similarity

LEVELS = ("different", "slightly alike", "partly alike", "alike", "nearly equal", "equal")
MISSING, DIFFERENT, SLIGHTLY_ALIKE, ALIKE, EQUAL = -1, 0, 1, 3, 5

_LEVEL_EDGES = np.array([0.3, 0.5, 0.65, 0.8, 0.995])
_SWAPPED = 0.85
_RANDOM_PAIRS = 30_000
# How often unrelated values reach each level, until a table has enough rows to say.
_USUAL_CHANCES = np.array([0.97, 0.02, 0.005, 0.002, 0.001, 0.002])
# A small table is taken as a sample, with this many more rows unseen.
_UNSEEN_ROWS = 100
# However seldom random pairs reach a level, about this many rows reach it with any given value.
_LEAST_CHANCES = np.array([1, 4, 2, 1.3, 1, 1])
_PAIRS_AT_ONCE = 65_536


@dataclasses.dataclass(frozen=True)
class FieldComparison:
    """One field of some pairs.

    Attributes:
        level: A place in `LEVELS`, or `MISSING`.
        similarity: From 0 to 1, and 0 where a value is missing.
        log_chance: How likely unrelated records are to reach that level with such values (`u`).
        numbers_differ: Whether each value has a number that the other lacks.
        one_denies: Whether just one of the values has a word such as `not`.
        is_typo: Whether two texts differ at most by a few slips, or in their words' order.
    """

    level: np.ndarray
    similarity: np.ndarray
    log_chance: np.ndarray
    numbers_differ: np.ndarray
    one_denies: np.ndarray
    is_typo: np.ndarray

    @property
    def differs(self) -> np.ndarray:
        """Whether both values are there, and no more than slightly alike."""
        return (self.level == DIFFERENT) | (self.level == SLIGHTLY_ALIKE)

    def joined(self, more: "FieldComparison") -> "FieldComparison":
        """These pairs, and then some others."""
        both = zip(vars(self).values(), vars(more).values(), strict=True)
        return FieldComparison(*map(np.concatenate, both))

    def take(self, chosen: np.ndarray) -> "FieldComparison":
        """The chosen pairs alone."""
        return FieldComparison(*(column[chosen] for column in vars(self).values()))


class FieldComparer:
    """Compares a field. It holds no more of the dataset than that needs, to be sent to workers.

    Attributes:
        chances: How often random pairs reach each level.
    """

    def __init__(
        self, data: Dataset, field: Field, is_given_name: bool, shared: Mapping[str, np.ndarray]
    ) -> None:
        """`shared` is the dataset's `_shared_codes`."""
        self.field, self._is_given_name, self._shared_codes = field, is_given_name, shared
        self._rows = np.count_nonzero(field.codes) + _UNSEEN_ROWS
        self.chances = _chances_of(data, field)
        # This has the field work out what it needs of its values once, and not in each worker.
        self._compare(np.zeros((0, 2), np.int64))

    def __call__(self, pairs: np.ndarray) -> FieldComparison:
        parts = [pairs[part] for part in parallel.slices(len(pairs), _PAIRS_AT_ONCE)]
        return FieldComparison(*parallel.joined(parallel.map_parts(self._compare, parts)))

    def _compare(self, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
        """The columns of a `FieldComparison`."""
        field = self.field
        one, other = field.codes[pairs.T]
        present = np.flatnonzero((one > 0) & (other > 0))
        values, places = _distinct(one[present], other[present])

        alike = np.zeros(len(pairs), np.float32)
        of_values = similarity(field, *values)
        if self._is_given_name:
            of_values = as_people(field, values[0], values[1], of_values)
        alike[present] = of_values[places]
        numbers_differ, one_denies = np.zeros((2, len(pairs)), bool)
        is_swapped, is_typo = np.zeros((2, len(pairs)), bool)
        if field.kind in (Kind.NAME, Kind.TEXT):
            numerals = field.numerals.overlap(*values)
            numbers_differ[present] = (numerals.containment < 1)[places]
            numbers_differ[present] &= numerals.is_possible[places]
            is_typo[present] = are_typos(field, *values)[places]
            alike[is_typo] = np.maximum(alike[is_typo], _SWAPPED)
            is_swapped = self._is_elsewhere(pairs) & (alike < _SWAPPED)
            alike[is_swapped] = _SWAPPED
        if field.kind == Kind.TEXT:
            one_denies[present] = field.denials[one[present]] != field.denials[other[present]]

        level = np.searchsorted(_LEVEL_EDGES, alike, side="right").astype(np.int8)
        level[((one == 0) | (other == 0)) & ~is_swapped] = MISSING
        chance = self._chance(level, np.maximum(field.counts[one], field.counts[other]))
        return level, alike, np.log(chance), numbers_differ, one_denies, is_typo

    def _chance(self, level: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """A rare value is seldom shared by chance, and seldom nearly so."""
        frequency, usual = (counts - 1) / self._rows, self.chances[level]
        near = np.maximum(usual, 0.3 * frequency * (level >= ALIKE))
        least = np.minimum(_LEAST_CHANCES[level] / self._rows, 1)
        return np.maximum(np.where(level == EQUAL, frequency, near), least).astype(np.float32)

    def _is_elsewhere(self, pairs: np.ndarray) -> np.ndarray:
        """Whether one record's value stands in another field of the other record."""
        found = np.zeros(len(pairs), bool)
        if not self._shared_codes:
            return found
        own = self._shared_codes[self.field.name][pairs.T]
        for name, codes in self._shared_codes.items():
            if name != self.field.name:
                there = codes[pairs.T]
                is_moved = (own > 0) & (own == there[::-1]) & (there[0] != there[1])
                # A value that left a gap is counted in one of its two fields, and not in both.
                is_counted = (own[::-1] > 0) | (there > 0) | (self.field.name < name)
                found |= (is_moved & is_counted).any(axis=0)
        return found


def field_comparers(data: Dataset) -> dict[str, FieldComparer]:
    """One for each field, under its name."""
    roles, shared = people.identifying_fields(data), _shared_codes(data)
    return {
        field.name: FieldComparer(data, field, roles.get(field.name) == people.GIVEN_NAME, shared)
        for field in data.fields
    }


def _shared_codes(data: Dataset) -> dict[str, np.ndarray]:
    """The records' short texts, numbered alike in all fields. An initial has no number."""
    fields = [field for field in data.fields if field.kind in (Kind.NAME, Kind.TEXT)]
    if len(fields) < 2:
        return {}
    numbers: dict[str, int] = {}
    found = {}
    for field in fields:
        codes = [numbers.setdefault(text, len(numbers) + 1) for text in field.unspaced.tolist()]
        found[field.name] = (np.array(codes, np.int32) * (field.lengths > 2))[field.codes]
    return found


def _chances_of(data: Dataset, field: Field) -> np.ndarray:
    """How often random pairs reach each level."""
    left = field.codes[: data.left_size]
    right = field.codes[data.left_size :] if data.has_two_tables else left
    left, right = left[left > 0], right[right > 0]
    if not (len(left) and len(right)):
        return _USUAL_CHANCES
    rng = np.random.default_rng(0)
    size = min(_RANDOM_PAIRS, len(left) * len(right))
    rows, others = rng.integers(len(left), size=size), rng.integers(len(right), size=size)
    is_pair = (rows != others) | data.has_two_tables
    values, places = _distinct(left[rows[is_pair]], right[others[is_pair]])
    levels = np.searchsorted(_LEVEL_EDGES, similarity(field, *values)[places], side="right")
    seen = np.bincount(levels, minlength=len(LEVELS)) + 50 * _USUAL_CHANCES
    trust = len(left) / (len(left) + 30)
    return trust * seen / seen.sum() + (1 - trust) * _USUAL_CHANCES


def _distinct(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[2, n]` distinct pairs of values, so that each is compared once, and where each pair is."""
    keys, places = np.unique(pair_keys(np.c_[one, other]), return_inverse=True)
    return pairs_of(keys).T, places
