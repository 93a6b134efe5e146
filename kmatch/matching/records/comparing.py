"""Compares pairs of records: each field as what it is, and the records as wholes."""

import dataclasses
import functools
from collections.abc import Callable, Mapping

import numpy as np

from kmatch.matching.records import people, terms
from kmatch.matching.records.field_comparing import (
    EQUAL,
    MISSING,
    FieldComparer,
    FieldComparison,
)
from kmatch.matching.records.fields import Dataset, Field
from kmatch.matching.records.pair_numbers import pair_keys

Measure = Callable[[np.ndarray], np.ndarray]
"""From `[n, 2]` pairs of records to a number for each."""

_CROWD = 8
_SPELLING_OF_A_COPY = 0.8


@dataclasses.dataclass(frozen=True)
class Comparisons:
    """Some pairs of records, compared.

    Attributes:
        pairs: `[n, 2]` records.
        fields: Under each field's name.
        whole: The measures of the records as wholes, under their names.
        identifying: What `people.identifying_fields` found.
    """

    pairs: np.ndarray
    fields: dict[str, FieldComparison]
    whole: dict[str, np.ndarray]
    identifying: Mapping[str, str]

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def may_be_relatives(self) -> np.ndarray:
        """Whether an identifying field differs, and no other speaks for the pair."""
        differs, agrees = np.zeros((2, len(self)), bool)
        for field in (self.fields[name] for name in self.identifying):
            differs |= field.differs
            agrees |= ~field.differs & (field.level != MISSING)
        return differs & ~agrees

    def joined(self, more: "Comparisons") -> "Comparisons":
        """These pairs and some others, sorted."""
        both = Comparisons(
            np.r_[self.pairs, more.pairs],
            {name: field.joined(more.fields[name]) for name, field in self.fields.items()},
            {name: np.r_[column, more.whole[name]] for name, column in self.whole.items()},
            self.identifying,
        )
        return both.take(np.argsort(pair_keys(both.pairs)))

    def take(self, chosen: np.ndarray) -> "Comparisons":
        """The chosen pairs alone."""
        return Comparisons(
            self.pairs[chosen],
            {name: field.take(chosen) for name, field in self.fields.items()},
            {name: column[chosen] for name, column in self.whole.items()},
            self.identifying,
        )


@dataclasses.dataclass(frozen=True)
class Neighbourhoods:
    """How alike in spelling each record's nearest candidate is, and its `_CROWD`th."""

    best: np.ndarray
    crowding: np.ndarray

    @classmethod
    def of(cls, size: int, candidates: np.ndarray, cosines: np.ndarray) -> "Neighbourhoods":
        """From the cosine of each candidate's trigrams, among `size` records."""
        # A positive float's bits sort as it does, so one plain sort orders each record's cosines.
        keys = candidates << 32
        keys |= cosines.astype(np.float32, copy=False).view(np.int32)[:, None]
        keys = keys.ravel()
        keys.sort()
        counts = np.bincount(candidates.ravel(), minlength=size)
        ends = np.cumsum(counts)
        found = np.zeros((2, size), np.float32)
        for row, rank in zip(found, (1, _CROWD), strict=True):
            row[counts >= rank] = keys[ends[counts >= rank] - rank].astype(np.int32).view(row.dtype)
        return cls(*found)


class Comparer:
    """Compares any records of a dataset. `measures` adds to what is measured of the whole."""

    def __init__(
        self,
        data: Dataset,
        fields: Mapping[str, FieldComparer],
        around: Neighbourhoods,
        measures: Mapping[str, Measure],
    ) -> None:
        self.data, self.around, self._fields, self._measures = data, around, fields, measures
        self._identifying = people.identifying_fields(data)
        # What it is worth to share a value of each field, a description counting little.
        self._worth = {
            field.name: -np.log(max(self._fields[field.name].chances[EQUAL], 1e-3))
            * (1.0 if field in data.main_fields else 0.25)
            for field in data.fields
        }
        filled = sum(self._worth[field.name] * (field.codes > 0) for field in data.fields)
        self._usual_worth = max(float(np.median(filled)), 1e-6)

    def __call__(self, pairs: np.ndarray) -> Comparisons:
        fields = {name: compare(pairs) for name, compare in self._fields.items()}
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
        whole["crowding"] = self.around.crowding[pairs].mean(axis=1) * (1 - whole["near copy"])
        whole["behind the best"] = self.around.best[pairs].mean(axis=1) - whole["spelling"]
        whole |= self._codes(*pairs.T) | self._own_address(fields, pairs)
        whole |= {name: measure(pairs) for name, measure in self._measures.items()}
        return Comparisons(pairs, fields, whole, self._identifying)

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
        return people.mail_fields(self.data) if self._identifying else []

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
        return terms.of_records([(x.word_sets, x.codes) for x in self.data.fields])

    @functools.cached_property
    def _code_terms(self) -> tuple[terms.TermWeights, terms.TermWeights] | None:
        """The trigrams of the codes in the main fields' words, and the codes in any field's."""
        worded = [field for field in self.data.fields if field.kind.has_words]
        if not worded:
            return None
        main = [field for field in worded if field in self.data.main_fields] or worded
        return (
            terms.of_records([(field.code_trigram_sets(), field.codes) for field in main]),
            terms.of_records([(field.code_sets(), field.codes) for field in worded]),
        )
