"""Fits a job's scorer, chooses on dev data how much of it to keep, and measures the job."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from kmatch.matching.candidate_scorer import (
    CandidateScorer,
    Job,
    are_sure,
    linear,
    reranked_features,
    shortlist,
    with_margins,
)
from kmatch.matching.spelling import TRIGRAM_COSINE, Spelling
from kmatch.training.from_matches import figures
from kmatch.training.from_matches.entities import DEV, PARTS, TEST, TRAIN, Entities
from kmatch.training.from_matches.simulations import Simulation

Rerank = Callable[[list[str], list[str]], np.ndarray]
Scores = Sequence[np.ndarray]
"""For each simulation, a number for each candidate."""

# How strongly standardised weights are drawn to where they start, for each simulation.
_SPELLING_RIDGE, _BLEND_RIDGE = 12.0, 3.0
_NEWTON_STEPS = 25
# Look-alikes split a probability between them, so F1 is usually best below a half.
_USUAL_THRESHOLD = {"link": 0.4, "dedupe": 0.3, "search": 0.5}
_THRESHOLDS = np.arange(1, 20) / 20


@dataclasses.dataclass(frozen=True)
class ScorerFitter:
    """A job's simulations, with the spelling similarities of each one's candidates."""

    job: Job
    entities: Entities
    simulations: Sequence[Simulation]
    similarities: Scores

    @classmethod
    def of(
        cls, entities: Entities, simulations: Sequence[Simulation], spelling: Spelling
    ) -> "ScorerFitter":
        """Compares the candidates."""
        found = [each.found for each in simulations]
        alike = [spelling.similarities(x.texts1, x.texts2, x.rows, x.columns) for x in found]
        return cls(simulations[0].job, entities, simulations, alike)

    def fit_and_measure(self, rerank: Rerank) -> tuple[CandidateScorer, dict[str, Any], Scores]:
        """The chosen scorer, each variant's dev figure, and the chosen one's probabilities."""
        variants = self._variants(rerank)
        dev, losses = {}, {}
        for name, (each, odds) in variants.items():
            scores = list(map(expit, odds))
            threshold = self.best_threshold(scores, _USUAL_THRESHOLD[self.job])
            variants[name] = dataclasses.replace(each, threshold=threshold), scores
            dev[name] = self.tally(DEV, scores, threshold).f1
            losses[name] = self._dev_loss(odds)
        # On a small dev set a figure moves by whole errors, and the log loss tells more.
        fit = [name for name in variants if dev[name] >= dev["first_stage"]]
        name = min(fit, key=losses.__getitem__)
        return variants[name][0], {"chosen": name, "dev_choices": dev}, variants[name][1]

    def refitted(self, chosen: CandidateScorer) -> CandidateScorer:
        """With the spelling weights fitted to every split, once the figures are taken."""
        return dataclasses.replace(chosen, spelling=self._fit_spelling(TRAIN, DEV, TEST))

    def tally(self, part: int, scores: Scores, threshold: float) -> figures.AnswerCounts:
        """The job's answers in one split."""
        each = zip(self.simulations, scores, strict=True)
        counts = [figures.answers(self.entities, *both, threshold) for both in each]
        return figures.tally(self.entities, part, self.simulations, counts)

    def recall(self) -> dict[str, float]:
        """In each held-out split, the share of rows whose candidates hold a match."""
        counts = list(map(figures.retrieved, self.simulations))
        tallies = {
            n: figures.tally(self.entities, p, self.simulations, counts) for n, p in PARTS.items()
        }
        return {name: each.f1 for name, each in tallies.items()}

    def trigram_cosines(self) -> Scores:
        """The scores of the TF-IDF baseline."""
        return [each[:, TRIGRAM_COSINE] for each in self.similarities]

    def best_threshold(self, scores: Scores, usual: float | None = None) -> float:
        """The best on dev data or, if there is a `usual` one, the nearest to it of those that are
        within a standard error of the best."""
        if self.job == "search":
            return usual or 0.0
        tallies = [self._rough_tally(scores, threshold) for threshold in _THRESHOLDS]
        f1 = np.array([each.f1 for each in tallies])
        slack = 0 if usual is None else tallies[f1.argmax()].resampled().std()
        good = _THRESHOLDS[f1 >= f1.max() - slack]
        return float(good[np.abs(good - (usual or good.mean())).argmin()])

    def _rough_tally(self, scores: Scores, threshold: float) -> figures.AnswerCounts:
        """Clustering a large table at every threshold would be slow, so there pairs stand in."""
        if self.job != "dedupe" or sum(map(len, scores)) < 40_000:
            return self.tally(DEV, scores, threshold)
        counts = [
            figures.of_pairs(simulation, each >= threshold)
            for simulation, each in zip(self.simulations, scores, strict=True)
        ]
        return figures.tally(self.entities, DEV, self.simulations, counts)

    def _variants(self, rerank: Rerank) -> dict[str, tuple[CandidateScorer, Scores]]:
        """The first stage alone, with spelling and margins, and with the reranker too."""
        spelled = CandidateScorer(self._fit_spelling(TRAIN), [], None, 0.5)
        both = zip(self.simulations, self.similarities, strict=True)
        features = [spelled.quick_features(t.found, self.job, alike) for t, alike in both]
        slope, bias = self._fit([x[:, 1:2] for x in features], [1.0], 0.1, DEV)
        weights = {
            # Whatever a few dev rows say, a nearer candidate is the likelier.
            "first_stage": [0.0, max(slope, 1.0), 0.0, 0.0, bias],
            "spelling": self._fit(features, [1.0, 0.0, 0.0, 0.0], _BLEND_RIDGE, DEV),
        }
        variants: dict[str, tuple[CandidateScorer, Scores]] = {
            name: (
                dataclasses.replace(spelled, quick=w),
                [linear(w, x) for x in features],
            )
            for name, w in weights.items()
        }
        quick, odds = variants["spelling"]
        read = [
            self._hopeful(simulation, each)
            for simulation, each in zip(self.simulations, odds, strict=True)
        ]
        features = [np.zeros((len(each), 2)) for each in odds]
        for simulation, x, each, chosen in zip(self.simulations, features, odds, read, strict=True):
            x[chosen] = reranked_features(each[chosen], rerank(*simulation.found.texts(chosen)))
        blend = self._fit(features, [1.0, 0.0], _BLEND_RIDGE, DEV, among=read)
        if blend[1] > 0:
            mixed = zip(read, features, odds, strict=True)
            odds = [np.where(chosen, linear(blend, x), each) for chosen, x, each in mixed]
            variants["reranker"] = dataclasses.replace(quick, reranked=blend), odds
        return variants

    def _hopeful(self, simulation: Simulation, odds: np.ndarray) -> np.ndarray:
        """The candidates to rerank: those of held-out rows, which alone count in a figure."""
        chosen = np.zeros(len(odds), bool)
        chosen[shortlist(odds)] = True
        return chosen & simulation.is_told(self.entities, DEV, TEST)

    def _fit_spelling(self, *parts: int) -> list[float]:
        each = zip(self.simulations, self.similarities, strict=True)
        features = [
            with_margins(simulation.found, self.job, alike, are_sure(self.job, alike))
            for simulation, alike in each
        ]
        return self._fit(features, [0.0] * features[0].shape[1], _SPELLING_RIDGE, *parts)

    def _fit(
        self, features: Scores, start: list[float], ridge: float, *parts: int, among: Scores = ()
    ) -> list[float]:
        told = [simulation.is_told(self.entities, *parts) for simulation in self.simulations]
        told = [each & also for each, also in zip(told, among or told, strict=True)]
        x = np.concatenate([each[kept] for each, kept in zip(features, told, strict=True)])
        y = np.concatenate(
            [t.are_matches[kept] for t, kept in zip(self.simulations, told, strict=True)]
        )
        return logistic_fit(x, y, np.array(start), ridge * len(self.simulations))

    def _dev_loss(self, odds: Scores) -> float:
        return -sum(
            log_expit(np.where(simulation.are_matches, each, -each))[
                simulation.is_told(self.entities, DEV)
            ].sum()
            for simulation, each in zip(self.simulations, odds, strict=True)
        )


def logistic_fit(x: np.ndarray, y: np.ndarray, start: np.ndarray, ridge: float) -> list[float]:
    """Weights, then a bias. Unlike scikit-learn's, they shrink toward `start` and not zero."""
    if not len(x):
        return [*start.tolist(), 0.0]
    mean, spread = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float) + 1e-3
    scaled, offset = np.c_[(x - mean) / spread, np.ones(len(x))], x @ start
    ridges = np.r_[np.full(len(start), ridge), 0.1]

    def loss(weights: np.ndarray) -> float:
        odds = offset + scaled @ weights
        return ridges @ weights**2 / 2 - log_expit(np.where(y, odds, -odds)).sum()

    weights = np.zeros(len(ridges))
    for _ in range(_NEWTON_STEPS):
        p = expit(offset + scaled @ weights)
        slope = scaled.T @ (p - y) + ridges * weights
        step = np.linalg.solve((scaled.T * (p * (1 - p))) @ scaled + np.diag(ridges), slope)
        if slope @ step < 1e-6:
            break
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights -= step
    slopes = weights[:-1] / spread
    return [*(start + slopes).tolist(), float(weights[-1] - mean @ slopes)]
