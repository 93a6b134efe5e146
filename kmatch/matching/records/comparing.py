"""Compares pairs of records: each field as what it is, and the records as wholes."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping

import numpy as np

from kmatch.matching.records import blocking, terms
from kmatch.matching.records.fields import Dataset, Field
from kmatch.matching.records.kinds import Kind
from kmatch.matching.records.similarity import are_typos, as_people, similarity

LEVELS = ("different", "slightly alike", "partly alike", "alike", "nearly equal", "equal")
MISSING, DIFFERENT, SLIGHTLY_ALIKE, ALIKE, EQUAL = -1, 0, 1, 3, 5
GIVEN_NAME = "given name"

Measure = Callable[[np.ndarray], np.ndarray]
"""From `[n, 2]` pairs of records to a number for each."""

_LEVEL_EDGES = np.array([0.3, 0.5, 0.65, 0.8, 0.995])
_SWAPPED = 0.85
_RANDOM_PAIRS = 30_000
# How often unrelated values reach each level, until a table has enough rows to say.
_USUAL_CHANCES = np.array([0.97, 0.02, 0.005, 0.002, 0.001, 0.002])
# A small table is taken as a sample, with this many more rows unseen.
_UNSEEN_ROWS = 100
# However seldom random pairs reach a level, about this many rows reach it with any given value.
_LEAST_CHANCES = np.array([1, 4, 2, 1.3, 1, 1])
_SHORTEST_CODE = 4
_CROWD = 8
_SPELLING_OF_A_COPY = 0.8
_GIVEN_NAME = re.compile(
    r"(first|given|fore|christian|\bf)[\W_]?name|^first$|vorname|pr[eé]nom", re.I
)
_FULL_NAME = re.compile(
    r"(full|contact|customer|client|person|patient|member|employee|student)?[\W_]?(name)?", re.I
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_BIRTH = re.compile(r"birth|born|dob|d\.o\.b|geburt|naissance|nacimiento", re.I)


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


@dataclasses.dataclass(frozen=True)
class Comparisons:
    """Some pairs of records, compared.

    Attributes:
        pairs: `[n, 2]` records.
        fields: Under each field's name.
        whole: The measures of the records as wholes, under their names.
        identifying: What `identifying_fields` found.
    """

    pairs: np.ndarray
    fields: dict[str, FieldComparison]
    whole: dict[str, np.ndarray]
    identifying: Mapping[str, str]

    def __len__(self) -> int:
        return len(self.pairs)

    def joined(self, more: "Comparisons") -> "Comparisons":
        """These pairs and some others, sorted."""
        both = Comparisons(
            np.r_[self.pairs, more.pairs],
            {name: field.joined(more.fields[name]) for name, field in self.fields.items()},
            {name: np.r_[column, more.whole[name]] for name, column in self.whole.items()},
            self.identifying,
        )
        return both.take(np.argsort(blocking.pair_keys(both.pairs)))

    def take(self, chosen: np.ndarray) -> "Comparisons":
        """The chosen pairs alone."""
        return Comparisons(
            self.pairs[chosen],
            {name: field.take(chosen) for name, field in self.fields.items()},
            {name: column[chosen] for name, column in self.whole.items()},
            self.identifying,
        )


class Comparer:
    """Compares any records of a dataset. `measures` adds to what is measured of the whole."""

    def __init__(
        self, data: Dataset, candidates: np.ndarray, measures: Mapping[str, Measure] | None = None
    ) -> None:
        self.data, self._measures = data, dict(measures or {})
        self._chances = {field.name: self._chances_of(field) for field in data.fields}
        # What it is worth to share a value of each field, a description counting little.
        self._worth = {
            field.name: -np.log(max(self._chances[field.name][EQUAL], 1e-3))
            * (1.0 if field in data.main_fields else 0.25)
            for field in data.fields
        }
        filled = sum(self._worth[field.name] * (field.codes > 0) for field in data.fields)
        self._usual_worth = max(float(np.median(filled)), 1e-6)
        self._identifying = identifying_fields(data)
        self._best, self._crowding = _neighbourhoods(data, candidates)

    def __call__(self, pairs: np.ndarray) -> Comparisons:
        fields = {field.name: self._compare(field, pairs) for field in self.data.fields}
        compared = sum(self._worth[name] * (x.level != MISSING) for name, x in fields.items())
        # Two rows that say only "London" look wholly alike, on next to no evidence.
        coverage = np.minimum(compared / self._usual_worth / 0.7, 1).astype(np.float32)
        whole = self._resemblance(*pairs.T)
        whole["near copy"] = near_copy = self._near_copy(fields, pairs)
        # In a large group of copies, what they share is common and their typos are rare.
        for name in ("spelling", "spelling contained"):
            whole[name] = np.maximum(whole[name], _SPELLING_OF_A_COPY * near_copy)
        whole = {name: (x * coverage).astype(np.float32) for name, x in whole.items()}
        whole["missing values"] = 1 - coverage
        whole["identical"] = self._are_identical(pairs)
        whole["crowding"] = self._crowding[pairs].mean(axis=1) * (1 - whole["near copy"])
        whole["behind the best"] = self._best[pairs].mean(axis=1) - whole["spelling"]
        whole |= self._codes(*pairs.T) | self._own_address(fields, pairs)
        whole |= {name: measure(pairs) for name, measure in self._measures.items()}
        return Comparisons(pairs, fields, whole, self._identifying)

    def _compare(self, field: Field, pairs: np.ndarray) -> FieldComparison:
        one, other = field.codes[pairs.T]
        present = np.flatnonzero((one > 0) & (other > 0))
        values, places = _distinct(one[present], other[present])

        alike = np.zeros(len(pairs), np.float32)
        of_values = similarity(field, *values)
        if self._identifying.get(field.name) == GIVEN_NAME:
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
            is_swapped = self._is_elsewhere(field, pairs) & (alike < _SWAPPED)
            alike[is_swapped] = _SWAPPED
        if field.kind == Kind.TEXT:
            one_denies[present] = field.denials[one[present]] != field.denials[other[present]]

        level = np.searchsorted(_LEVEL_EDGES, alike, side="right").astype(np.int8)
        level[((one == 0) | (other == 0)) & ~is_swapped] = MISSING
        chance = self._chance(field, level, np.maximum(field.counts[one], field.counts[other]))
        return FieldComparison(level, alike, np.log(chance), numbers_differ, one_denies, is_typo)

    def _chance(self, field: Field, level: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """A rare value is seldom shared by chance, and seldom nearly so."""
        rows = np.count_nonzero(field.codes) + _UNSEEN_ROWS
        frequency, usual = (counts - 1) / rows, self._chances[field.name][level]
        near = np.maximum(usual, 0.3 * frequency * (level >= ALIKE))
        least = np.minimum(_LEAST_CHANCES[level] / rows, 1)
        return np.maximum(np.where(level == EQUAL, frequency, near), least).astype(np.float32)

    def _chances_of(self, field: Field) -> np.ndarray:
        """How often random pairs reach each level."""
        left = field.codes[: self.data.left_size]
        right = field.codes[self.data.left_size :] if self.data.has_two_tables else left
        left, right = left[left > 0], right[right > 0]
        if not (len(left) and len(right)):
            return _USUAL_CHANCES
        rng = np.random.default_rng(0)
        size = min(_RANDOM_PAIRS, len(left) * len(right))
        rows, others = rng.integers(len(left), size=size), rng.integers(len(right), size=size)
        is_pair = (rows != others) | self.data.has_two_tables
        values, places = _distinct(left[rows[is_pair]], right[others[is_pair]])
        levels = np.searchsorted(_LEVEL_EDGES, similarity(field, *values)[places], side="right")
        seen = np.bincount(levels, minlength=len(LEVELS)) + 50 * _USUAL_CHANCES
        trust = len(left) / (len(left) + 30)
        return trust * seen / seen.sum() + (1 - trust) * _USUAL_CHANCES

    def _is_elsewhere(self, field: Field, pairs: np.ndarray) -> np.ndarray:
        """Whether one record's value stands in another field of the other record."""
        own = self._shared_codes[field.name][pairs.T]
        found = np.zeros(len(pairs), bool)
        for name, codes in self._shared_codes.items():
            if name != field.name:
                there = codes[pairs.T]
                is_moved = (own > 0) & (own == there[::-1]) & (there[0] != there[1])
                # A value that left a gap is counted in one of its two fields, and not in both.
                is_counted = (own[::-1] > 0) | (there > 0) | (field.name < name)
                found |= (is_moved & is_counted).any(axis=0)
        return found

    @functools.cached_property
    def _shared_codes(self) -> dict[str, np.ndarray]:
        """The records' short texts, numbered alike in all fields. An initial has no number."""
        numbers = {"": 0}
        found = {}
        for field in self.data.fields:
            if field.kind in (Kind.NAME, Kind.TEXT):
                texts = (text if len(text) > 2 else "" for text in field.unspaced)
                codes = [numbers.setdefault(text, len(numbers)) for text in texts]
                found[field.name] = np.array(codes, np.int32)[field.codes]
        return found

    def _own_address(
        self, fields: dict[str, FieldComparison], pairs: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Whether two records share a rare email address, which stays when its owner moves."""
        if not self._mail_fields:
            return {}
        found = np.zeros(len(pairs), bool)
        for field in self._mail_fields:
            is_rare = field.counts[field.codes[pairs[:, 0]]] <= _CROWD
            found |= (fields[field.name].level == EQUAL) & is_rare
        for name in self._identifying:  # A family may share one.
            found &= ~fields[name].differs
        return {"same email": found}

    @functools.cached_property
    def _mail_fields(self) -> list[Field]:
        """With nothing to tell people apart by, an address may be a seller's or a contact's."""
        fields = self.data.fields if self._identifying else []
        return [x for x in fields if np.mean([bool(_EMAIL.fullmatch(c)) for c in x.cells]) > 0.5]

    def _are_identical(self, pairs: np.ndarray) -> np.ndarray:
        is_same = [np.equal(*field.codes[pairs.T]) for field in self.data.fields]
        return np.all(is_same, axis=0) & ~self.data.is_sparse[pairs].any(axis=1)

    def _near_copy(self, fields: dict[str, FieldComparison], pairs: np.ndarray) -> np.ndarray:
        """Up to 1 if only typos part the records, and they are too long to be so near by chance."""
        is_copy, length = np.ones(len(pairs), bool), np.zeros(len(pairs))
        for field in self.data.main_fields:
            found = fields[field.name]
            is_copy &= found.is_typo | (found.level == EQUAL) | (found.level == MISSING)
            length += field.lengths[field.codes[pairs]].min(axis=1)
        return is_copy * np.clip((length - 4) / 6, 0, 1)

    def _resemblance(self, one: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
        trigrams, words = (
            self.data.trigrams.overlap(one, other),
            self.data.words.overlap(one, other),
        )
        has_more = len(self.data.main_fields) < len(self.data.fields)
        everything = self._all_words.overlap(one, other) if has_more else words
        return {
            "spelling": trigrams.cosine,
            "spelling contained": trigrams.containment,
            "words": words.cosine,
            "words contained": words.containment,
            "all words": everything.cosine,
            "all words contained": everything.containment,
        }

    def _codes(self, one: np.ndarray, other: np.ndarray) -> dict[str, np.ndarray]:
        """Model numbers and the like, which tell near-identical things apart."""
        if self._code_terms is None:
            return {}
        spelling, whole = (each.overlap(one, other) for each in self._code_terms)
        rarest = np.log(len(self.data) + 50, dtype=np.float32)
        return {
            "codes differ": spelling.is_possible * (1 - spelling.containment),
            "codes alike": spelling.cosine,
            "code shared": np.minimum(np.sqrt(whole.shared) / rarest, 1.2),
        }

    @functools.cached_property
    def _all_words(self) -> terms.TermWeights:
        return terms.of_records([x.word_sets[x.codes] for x in self.data.fields])

    @functools.cached_property
    def _code_terms(self) -> tuple[terms.TermWeights, terms.TermWeights] | None:
        """The trigrams of the codes in the main fields' words, and the codes in any field's."""
        codes = {
            field: [[x for x in each if len(x) >= _SHORTEST_CODE] for each in field.code_lists]
            for field in self.data.fields
            if field.kind.has_words
        }
        if not codes:
            return None
        main = [field for field in codes if field in self.data.main_fields] or list(codes)
        return (
            terms.of_records(
                [terms.trigrams(list(map(" ".join, codes[x])))[x.codes] for x in main]
            ),
            terms.of_records([terms.tokens(codes[x])[x.codes] for x in codes]),
        )


def identifying_fields(data: Dataset) -> dict[str, str]:
    """The fields that tell apart people who share all else: relatives, and namesakes."""
    found = {}
    for field in data.fields:
        if field.kind == Kind.NAME and _GIVEN_NAME.search(field.name):
            found[field.name] = GIVEN_NAME
        elif field.kind == Kind.DATE and _BIRTH.search(field.name):
            found[field.name] = "date of birth"
    are_people = found or any("mail" in field.name.lower() for field in data.fields)
    if are_people and GIVEN_NAME not in found.values():
        found |= {field.name: GIVEN_NAME for field in data.fields if _has_full_names(field)}
    return found


def _has_full_names(field: Field) -> bool:
    is_named = any(map(_FULL_NAME.fullmatch, field.name.split("/")))
    return is_named and field.kind.has_words and np.mean(field.person_names[:, 1] != "") > 0.5


def _neighbourhoods(data: Dataset, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How alike in spelling each record's nearest candidate is, and its `_CROWD`th."""
    cosines = data.trigrams.overlap(*candidates.T).cosine.repeat(2)
    order = np.lexsort((-cosines, candidates.ravel()))
    ends, cosines = candidates.ravel()[order], cosines[order]
    ranks = np.arange(len(ends)) - np.searchsorted(ends, ends)
    found = np.zeros((2, len(data)), np.float32)
    for row, rank in zip(found, (0, _CROWD - 1), strict=True):
        row[ends[ranks == rank]] = cosines[ranks == rank]
    return found[0], found[1]


def _distinct(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[2, n]` distinct pairs of values, so that each is compared once, and where each pair is."""
    keys, places = np.unique(blocking.pair_keys(np.c_[one, other]), return_inverse=True)
    return blocking.pairs_of(keys).T, places
