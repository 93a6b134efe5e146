"""The match weight of a pair: its log odds, as a sum of each field's evidence and the whole's."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from kmatch.matching.records.comparing import Comparisons
from kmatch.matching.records.field_comparing import DIFFERENT, EQUAL, MISSING
from kmatch.matching.records.people import GIVEN_NAME

WHOLE, PRIOR = "whole record", "prior"
RELATIVES = "relatives"

# How often a match reaches each level of a field, until the table says otherwise (`m`).
USUAL_LEVELS = np.array([0.08, 0.05, 0.06, 0.08, 0.18, 0.55])

# Fields are never independent, so each counts for a fraction of its Fellegi-Sunter weight.
DEFAULT_WEIGHTS = {
    "agreement": 0.2,
    "conflict": 0.3,
    "mean weight": 0.3,
    "numbers differ": -5.0,
    "one denies": -8.0,
    "given name differs": -1.5,
    "date of birth differs": -3.0,
    "spelling": 3.2,
    "spelling contained": 0.8,
    "words": 0.5,
    "all words contained": 0.3,
    "near copy": 1.6,
    "identical": 20.0,
    "missing values": -0.5,
    "crowding": -9.0,
    "codes differ": -3.0,
    "codes alike": 0.8,
    "code shared": 1.6,
    "same email": 2.5,
    "size": -0.3,
    "match rate": 0.9,
    "bias": -0.7,
}
# A small table is judged as a part of a larger one.
_UNSEEN_RECORDS = 1000


@dataclasses.dataclass(frozen=True)
class Feature:
    """A number for each pair, and the field that it speaks of, or `WHOLE` or `PRIOR`."""

    field: str
    name: str
    values: np.ndarray
    is_of_field: bool = True

    @property
    def keys(self) -> tuple[str, ...]:
        """Its weight is the sum of these: one that all fields share, and its field's own."""
        return (self.name, f"{self.field}: {self.name}") if self.is_of_field else (self.name,)


@dataclasses.dataclass(frozen=True)
class MatchModel:
    """What is known of the matches in one job.

    Attributes:
        size: How many records a record could match.
        match_rate: Matching pairs for each record.
        levels: For each field, how often a match reaches each level.
        weights: Under the features' keys. A key that is absent has no weight.
    """

    size: float
    match_rate: float
    levels: Mapping[str, np.ndarray]
    weights: Mapping[str, float]

    def scores(self, found: Comparisons) -> np.ndarray:
        """Each pair's log odds."""
        total = np.zeros(len(found))
        for _, values in self._weighted(found):
            total += values
        return total

    def evidence(self, found: Comparisons) -> dict[str, np.ndarray]:
        """The parts of `scores`: the prior's, each field's, and the whole record's."""
        parts = {name: np.zeros(len(found)) for name in (PRIOR, *found.fields, WHOLE)}
        for field, values in self._weighted(found):
            parts[field] += values
        return parts

    def features(self, found: Comparisons) -> Iterator[Feature]:
        """All that can have a weight. A missing value gives zeros."""
        share = 1 / len(found.fields)
        for name, field in found.fields.items():
            levels = np.log(self.levels.get(name, USUAL_LEVELS), dtype=np.float32)
            weight = (levels[field.level] - field.log_chance) * (field.level != MISSING)
            yield Feature(name, "agreement", np.maximum(weight, 0))
            yield Feature(name, "conflict", np.minimum(weight, 0))
            yield Feature(name, "mean weight", weight * share)
            yield Feature(name, "similarity", (field.similarity - 0.5) * (field.level != MISSING))
            yield Feature(name, "equal", field.level == EQUAL)
            yield Feature(name, "different", field.differs)
            if name in found.identifying:
                yield Feature(
                    name,
                    f"{found.identifying[name]} differs",
                    field.differs
                    if found.identifying[name] == GIVEN_NAME
                    else field.level == DIFFERENT,
                )
            yield Feature(name, "numbers differ", field.numbers_differ * field.similarity * share)
            yield Feature(name, "one denies", field.one_denies * field.similarity)
        if RELATIVES in self.weights:
            yield Feature(WHOLE, RELATIVES, found.may_be_relatives, is_of_field=False)
        # Where duplicates are many, a record's crowd is its own duplicates.
        crowding = found.whole["crowding"] * np.exp(-self.match_rate)
        for name, values in (found.whole | {"crowding": crowding}).items():
            yield Feature(WHOLE, name, values, is_of_field=False)
        prior = {"size": np.log(self.size + _UNSEEN_RECORDS), "match rate": np.log(self.match_rate)}
        for name, value in (prior | {"bias": 1.0}).items():
            yield Feature(PRIOR, name, np.broadcast_to(value, len(found)), is_of_field=False)

    def _weighted(self, found: Comparisons) -> Iterator[tuple[str, np.ndarray]]:
        for feature in self.features(found):
            if weight := sum(self.weights.get(key, 0.0) for key in feature.keys):
                yield feature.field, weight * feature.values
