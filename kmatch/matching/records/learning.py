"""Learns a job's model from its own candidates by expectation-maximisation, and from any labels."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from kmatch.matching.records import regression
from kmatch.matching.records.comparing import Comparisons
from kmatch.matching.records.competition import Partners
from kmatch.matching.records.field_comparing import LEVELS, MISSING
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.model import DEFAULT_WEIGHTS, RELATIVES, USUAL_LEVELS, MatchModel
from kmatch.matching.records.pair_numbers import pair_keys
from kmatch.matching.records.people import BIRTH_DATE, GIVEN_NAME
from kmatch.matching.records.regression import Design
from kmatch.matching.records.rules import Labels

CERTAIN = 40.0
"""The log odds of a pair that a rule decides."""

_ROUNDS = 6
# However few the matches, a near copy must still be found.
_LOWEST_RATE = 0.02
# The usual levels count as much as this many matches.
_USUAL_MATCHES = 20
# Errors change a given name beyond recognition less often than this. Relatives do it always.
_MOST_RENAMED, _RELATIVES = 0.25, -12.0
# Errors in the two fields seldom meet. This many times more such pairs are relatives.
_BEYOND_CHANCE = 10
_SURE, _UNLIKELY, _HOPELESS = 0.7, 0.3, -9.0
_MOST_EXAMPLES, _ANCHORS = 40_000, 300
# The pairs above these log odds together count as this many labels.
_PLAIN, _PLAIN_LABELS = 2.0, 5
_SELF_TAUGHT_FREEDOM = 0.6
_FIRST_SHARE, _FIRST_REPEATS, _ONE_TO_ONE_REPEATS = 0.7, 0.1, 0.01


@dataclasses.dataclass(frozen=True)
class Start:
    """Where learning starts: the default weights, or a trained run's.

    Attributes:
        weights: As in `MatchModel`.
        match_rate: The rate that the weights were fitted at, if they hold only at that rate.
    """

    weights: Mapping[str, float] = dataclasses.field(default_factory=DEFAULT_WEIGHTS.copy)
    match_rate: float | None = None

    def model(self, data: Dataset) -> MatchModel:
        """Before anything is learned from these records."""
        size, links = float(len(data)), len(data) / 2
        if data.has_two_tables:
            size, links = size / 2, _FIRST_SHARE * min(data.left_size, size - data.left_size)
        return MatchModel(size, self.rate(data, links), {}, self.weights)

    def rate(self, data: Dataset, links: float) -> float:
        """The match rate to use, if the records have this many matching pairs."""
        return self.match_rate or max((links + 4) / (len(data) + 20), _LOWEST_RATE)


class Learner:
    """Learns from the candidates of one job.

    Args:
        found: The candidates, sorted, with all the labelled pairs among them.
        verdicts: For each, what `Rules.verdicts` says.
        labels: The pairs of records to fit the weights to.
    """

    def __init__(
        self, data: Dataset, found: Comparisons, verdicts: np.ndarray, labels: Labels, start: Start
    ) -> None:
        self._data, self._found, self._verdicts = data, found, verdicts
        self._labels, self._start = labels, start

    def to_dedupe(self, support: np.ndarray | float = 0.0) -> MatchModel:
        """Each round takes the accepted pairs for the matches.

        Args:
            support: For each label, `Clustering.support`. People label the one close pair between
                two clusters, and without this its "no" would count against all such pairs.
        """
        counted = model = self._start.model(self._data)
        for turn in range(_ROUNDS):
            accepted = (self._scores(model) > 0).astype(float)
            counted = self._counted(counted, accepted)
            if not turn:
                counted = self._minding_relatives(counted, accepted)
            model = self._with_labels(counted, support)
        return model

    def to_link(self, one_to_one: bool) -> tuple[MatchModel, Partners]:
        """The sure links, and the candidates that they beat, also teach the weights."""
        data, pairs = self._data, self._found.pairs
        sizes = data.left_size, len(data) - data.left_size
        links = _FIRST_SHARE * min(sizes)
        repeats = _ONE_TO_ONE_REPEATS if one_to_one else _FIRST_REPEATS
        partners = Partners((links / sizes[0], links / sizes[1]), (repeats, repeats))
        counted = model = self._start.model(data)
        for turn in range(_ROUNDS + 1):
            chances = expit(partners.scores(data, pairs, self._scores(model)))
            partners = Partners.count(data, pairs, chances, expit(self._scores(counted)))
            if one_to_one:
                partners = dataclasses.replace(partners, repeats=(repeats, repeats))
            counted = self._counted(counted, chances)
            if not turn:
                model = counted = self._minding_relatives(counted, chances)
            else:
                model = self._self_taught(counted, chances, partners)
            model = self._with_labels(model)
        return model, partners

    def _scores(self, model: MatchModel) -> np.ndarray:
        return obeying(model.scores(self._found), self._verdicts)

    def _counted(self, model: MatchModel, chances: np.ndarray) -> MatchModel:
        """With the match rate and the fields' levels that these chances of a match imply."""
        levels = {}
        for name, field in self._found.fields.items():
            counts = np.bincount(field.level - MISSING, chances, len(LEVELS) + 1)[1:]
            counts = counts + _USUAL_MATCHES * USUAL_LEVELS
            levels[name] = counts / counts.sum()
        rate = self._start.rate(self._data, chances.sum())
        return dataclasses.replace(model, match_rate=rate, levels=levels)

    def _minding_relatives(self, model: MatchModel, chances: np.ndarray) -> MatchModel:
        """If many likely matches have other given names, those are households, and not errors."""
        weights = dict(model.weights)
        for name, role in self._found.identifying.items():
            field = self._found.fields[name]
            renamed = chances @ field.differs / (chances @ (field.level != MISSING) + 4)
            if role == GIVEN_NAME and renamed > _MOST_RENAMED:
                key = f"{name}: {GIVEN_NAME} differs"
                weights[key] = min(weights.get(key, 0.0), _RELATIVES)
        if self._has_relatives(chances):
            weights.setdefault(RELATIVES, _RELATIVES)
        return dataclasses.replace(model, weights=weights)

    def _has_relatives(self, chances: np.ndarray) -> bool:
        """Whether likely matches differ in both name and birth more often than errors explain."""
        of_role = {role: self._found.fields[x] for x, role in self._found.identifying.items()}
        if not {GIVEN_NAME, BIRTH_DATE} <= of_role.keys():
            return False
        name, birth = of_role[GIVEN_NAME], of_role[BIRTH_DATE]
        known = chances * (name.level != MISSING) * (birth.level != MISSING)
        neither, only_birth, only_name, both = np.bincount(
            2 * name.differs + birth.differs, known, 4
        )
        return both > _BEYOND_CHANCE * (only_name * only_birth / (neither + 1) + 1)

    def _self_taught(
        self, model: MatchModel, chances: np.ndarray, partners: Partners
    ) -> MatchModel:
        """Fits the sure links against the unlikely candidates of the same rows."""
        pairs, is_sure = self._found.pairs, chances > _SURE
        is_linked = np.bincount(pairs[is_sure].ravel(), minlength=len(self._data)) > 0
        beaten = is_linked[pairs].sum(axis=1) * (chances < _UNLIKELY)
        # The beaten candidates of linked rows stand for those of all rows.
        counts = np.where(is_sure, 1.0, beaten / sum(partners.shares))
        is_telling = (beaten > 0) & (model.scores(self._found) > _HOPELESS)
        chosen = np.flatnonzero(is_sure | is_telling)
        chosen = chosen[:: len(chosen) // _MOST_EXAMPLES + 1]
        design = Design.of(model, self._found.take(chosen)).scaled(_SELF_TAUGHT_FREEDOM)
        return regression.fit(design, is_sure[chosen], counts[chosen])

    def _with_labels(self, model: MatchModel, support: np.ndarray | float = 0.0) -> MatchModel:
        """Fits the labels, if some say no. Matches alone would only raise every score."""
        if not len(self._labels.non_matches):
            return model
        places = np.searchsorted(pair_keys(self._found.pairs), pair_keys(self._labels.pairs))
        # Few label a sure pair. Without some, one surprising label could turn the weights around.
        scores = np.where(self._verdicts == 0, model.scores(self._found), 0)
        no, yes = (_some(np.flatnonzero(x)) for x in (scores < _HOPELESS, scores > _PLAIN))
        design = Design.of(model, self._found.take(np.r_[places, no, yes]))
        design.scores[: len(places)] += support
        are_matches = np.r_[self._labels.are_matches, scores[np.r_[no, yes]] > 0]
        counts = np.r_[np.ones(len(places) + len(no)), np.ones(len(yes)) * _PLAIN_LABELS / _ANCHORS]
        return regression.fit_labels(design, are_matches, counts)


def _some(places: np.ndarray) -> np.ndarray:
    """`_ANCHORS` of them, evenly spread."""
    return places[np.linspace(0, len(places) - 1, _ANCHORS * bool(len(places)), dtype=int)]


def obeying(scores: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """The scores, but for the pairs that a rule decides."""
    return np.where(verdicts == 0, scores, verdicts * CERTAIN)
