"""Learns the weights of link or dedupe from known matches, if cross-validation shows a gain.

A list of matches may be incomplete, or hold only the easy ones. So weights give way only for errors
that the labels prove, and never merely because they accept unlisted pairs.
"""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from kmatch.matching.records import leads, regression
from kmatch.matching.records.comparing import Comparisons
from kmatch.matching.records.job import Evidence, Guidance
from kmatch.matching.records.learning import Start
from kmatch.matching.records.model import MatchModel
from kmatch.matching.records.pair_numbers import distinct_pairs, pair_keys
from kmatch.matching.records.regression import Design, Listing
from kmatch.matching.records.solution import Solution
from kmatch.training.from_matches.record_labels import LabelledTables, RowCounts

FOLDS = 4

# A gain is clear from this many standard errors.
_CLEAR = 2.0
_LIST_FREEDOM, _LEAD_FREEDOM = 4.0, 0.5
_MOST_PAIRS, _RUNAWAY = 30_000, 4
# Of a random list's accepted pairs, half are in the surer half. Of a review's, next to none.
_LEAST_SURE_SHARE = 0.3


@dataclasses.dataclass(frozen=True)
class Outcome:
    """Some weights, and how they do on `labelled`.

    Attributes:
        solution: The job, solved with them and with no labels.
        counts: Each row's, from weights that were fitted without its labels.
        is_sample: Whether the known matches look like a random sample of all.
    """

    labelled: LabelledTables
    start: Start
    solution: Solution
    counts: RowCounts
    is_sample: bool

    @property
    def errors(self) -> np.ndarray:
        """For each row, those that the labels prove."""
        return self.counts.missed + self.counts.wrong

    @property
    def merit(self) -> float:
        """Higher is better. With a random list, it grows as precision times recall does."""
        if not self.is_sample:
            return -float(self.errors.sum())
        return float(self.counts.found.sum() ** 2 / max(self.counts.given.sum(), 1))

    def beats(self, other: "Outcome") -> bool:
        """Accepting everything would miss no match, so fewer errors alone are not enough."""
        is_clear = _is_clear(other.errors - self.errors, self.labelled.units)
        return is_clear and self.merit > other.merit


def measure(labelled: LabelledTables, guidance: Guidance) -> Outcome:
    """Solves the job with weights as they are."""
    solution = labelled.job(guidance).solve()
    is_sample = _is_sample(labelled, solution)
    return Outcome(labelled, guidance.start, solution, labelled.counts(solution), is_sample)


def improvement(rival: Outcome, evidence: Evidence | None, seed: int) -> Outcome | None:
    """The best weights that are fitted from the rival's, with `evidence`, and clearly beat them."""
    if not _is_clear(rival.errors, rival.labelled.units):
        return None
    outcomes = _CrossValidation(rival, evidence, seed).outcomes()
    better = (each for each in outcomes if each and each.beats(rival))
    return max(better, key=lambda x: x.merit, default=None)


@dataclasses.dataclass(frozen=True)
class _Examples:
    """Pairs of records to fit weights to, and the fold of each."""

    found: Comparisons
    listing: Listing
    folds: np.ndarray

    def without(self, fold: int) -> "_Examples":
        kept = self.folds != fold
        listing = Listing(*(column[kept] for column in vars(self.listing).values()))
        return _Examples(self.found.take(kept), listing, self.folds[kept])


_Fit = Callable[[MatchModel, _Examples], MatchModel]


class _CrossValidation:
    """Fits weights in each way that the labels allow. An entity's rows share a fold."""

    def __init__(self, rival: Outcome, evidence: Evidence | None, seed: int) -> None:
        self._rival, self._labelled = rival, rival.labelled
        self._job = self._labelled.job(Guidance(rival.start, evidence))
        self._unfitted = self._job.solve()
        self._prior = leads.without_leads(rival.start.weights)
        self._rng = np.random.default_rng(seed)
        entities = np.unique(self._labelled.entities, return_inverse=True)[1]
        by_size = np.lexsort((self._rng.random(entities.max() + 1), np.bincount(entities)))
        self._folds = (np.argsort(by_size) % FOLDS)[entities]

    def outcomes(self) -> Iterator[Outcome | None]:
        labelled, found = self._labelled, self._unfitted.found
        if self._rival.is_sample:
            examples = self._examples(found)
            yield self._outcome(_fit_to_list, examples)
            if labelled.kind == "dedupe" and np.median(labelled.sizes[labelled.sizes > 1]) == 2:
                yield self._outcome(self._fit_with_leads, examples)
        if len(labelled.non_matches):
            data = self._unfitted.data
            matches = found.pairs[labelled.said_of(data, found.pairs)[0]]
            pairs = distinct_pairs(np.r_[matches, data.record_of[labelled.non_matches]])
            yield self._outcome(_fit_to_labels, self._examples(self._unfitted.comparer(pairs)))

    def _outcome(self, fit: _Fit, examples: _Examples) -> Outcome | None:
        """None if the weights run away, and accept so much that clustering would take minutes."""
        # New weights change how often matches reach each level, which they are then fitted at.
        first = fit(dataclasses.replace(self._unfitted.model, weights=self._prior), examples)
        model = dataclasses.replace(self._solved(first).model, weights=self._prior)
        final = fit(model, examples)
        solution, counts = self._solved(final), self._rival.counts
        usual = max(np.sum(self._rival.solution.scores > 0), examples.listing.are_listed.sum())
        most = max(_RUNAWAY * usual, len(solution.data))
        if np.sum(solution.scores > 0) > most:
            return None
        for fold in range(FOLDS):
            result = self._solved(fit(model, examples.without(fold)))
            if np.sum(result.scores > 0) > most:
                return None
            counts = self._labelled.counts(result).where(self._folds == fold, counts)
        return Outcome(self._labelled, _start(final), solution, counts, self._rival.is_sample)

    def _solved(self, model: MatchModel) -> Solution:
        self._job.guidance = dataclasses.replace(self._job.guidance, start=_start(model))
        return self._job.solve()

    def _fit_with_leads(self, model: MatchModel, examples: _Examples) -> MatchModel:
        model, found = _fit_to_list(model, examples), self._unfitted.found
        scores = model.scores(found)
        features = leads.lead_features(found.pairs, scores)
        places = pair_keys(found.pairs).searchsorted(pair_keys(examples.found.pairs))
        matrix = np.stack(list(features.values()), axis=1)
        design = Design(model, dict.fromkeys(features, 1.0), matrix[places], scores[places])
        return regression.fit_to_list(design.scaled(_LEAD_FREEDOM), examples.listing)

    def _examples(self, found: Comparisons) -> _Examples:
        """Of very many pairs a weighted sample, in which the likelier ones are kept more often."""
        data = self._unfitted.data
        are_listed, are_refuted = self._labelled.said_of(data, found.pairs)
        shares = np.ones(len(found))
        if len(found) > _MOST_PAIRS:
            kinds = np.where(are_listed, 2, found.whole["spelling"] > 0.5)
            shares = np.minimum(_MOST_PAIRS / 3 / np.bincount(kinds)[kinds], 1)
        kept = self._rng.random(len(found)) < shares
        listing = Listing(are_listed[kept], are_refuted[kept], 1 / shares[kept])
        folds = self._folds[data.first_rows[found.pairs[kept, 0]]]
        return _Examples(found.take(kept), listing, folds)


def _fit_to_list(model: MatchModel, examples: _Examples) -> MatchModel:
    design = Design.of(model, examples.found).scaled(_LIST_FREEDOM)
    return regression.fit_to_list(design, examples.listing)


def _fit_to_labels(model: MatchModel, examples: _Examples) -> MatchModel:
    return regression.fit_labels(Design.of(model, examples.found), examples.listing.are_listed)


def _start(model: MatchModel) -> Start:
    """A table's only field may have any name in the next table, so it keeps no weights apart."""
    weights: dict[str, float] = {}
    only_field = f"{next(iter(model.levels))}: " if len(model.levels) == 1 else ""
    for key, weight in model.weights.items():
        shared = key.removeprefix(only_field)
        weights[shared] = weights.get(shared, 0.0) + weight
    return Start(weights, float(model.match_rate))


def _is_clear(saved: np.ndarray, units: np.ndarray) -> bool:
    """Whether the errors that each row is spared add up to more than chance."""
    sums = np.bincount(units, saved)
    return bool(sums.sum() >= _CLEAR * max(float(np.linalg.norm(sums)), 1))


def _is_sample(labelled: LabelledTables, solution: Solution) -> bool:
    accepted = solution.found.take(solution.scores > 0)
    scores = solution.model.scores(accepted)
    are_listed = labelled.said_of(solution.data, accepted.pairs)[0]
    is_sure = scores >= np.median(scores) if len(scores) else are_listed
    return bool(np.sum(are_listed & is_sure) >= _LEAST_SURE_SHARE * are_listed.sum())
