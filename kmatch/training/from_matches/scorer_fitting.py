"""Fits search's scorer, and chooses on dev data how much of it to keep."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from kmatch.matching.candidate_scorer import (
    CandidateScorer,
    linear,
    reranked_features,
    shortlist,
    with_margins,
)
from kmatch.matching.spelling import Spelling
from kmatch.training.from_matches import figures
from kmatch.training.from_matches.entities import DEV, TEST, TRAIN, Entities
from kmatch.training.from_matches.simulations import Simulation

Rerank = Callable[[list[str], list[str]], np.ndarray]

# How strongly standardised weights are drawn to where they start.
_SPELLING_RIDGE, _BLEND_RIDGE = 12.0, 3.0
_NEWTON_STEPS = 25
_THRESHOLD = 0.5


@dataclasses.dataclass(frozen=True)
class ScorerFitter:
    """A simulated search, with the spelling similarities of its candidates."""

    entities: Entities
    simulation: Simulation
    similarities: np.ndarray

    @classmethod
    def of(cls, entities: Entities, simulation: Simulation, spelling: Spelling) -> "ScorerFitter":
        """Compares the candidates."""
        found = simulation.found
        alike = spelling.similarities(found.texts1, found.texts2, found.rows, found.columns)
        return cls(entities, simulation, alike)

    def fit_and_measure(self, rerank: Rerank) -> tuple[CandidateScorer, dict[str, Any], np.ndarray]:
        """The chosen scorer, each variant's dev figure, and the chosen one's log odds."""
        variants = self._variants(rerank)
        dev = {name: self._dev_accuracy(odds) for name, (_, odds) in variants.items()}
        # On a small dev set a figure moves by whole errors, and the log loss tells more.
        fit = [name for name in variants if dev[name] >= dev["first_stage"]]
        name = min(fit, key=lambda each: self._dev_loss(variants[each][1]))
        return variants[name][0], {"chosen": name, "dev_choices": dev}, variants[name][1]

    def refitted(self, chosen: CandidateScorer) -> CandidateScorer:
        """With the spelling weights fitted to every split, once the figures are taken."""
        return dataclasses.replace(chosen, spelling=self._fit_spelling(TRAIN, DEV, TEST))

    def _variants(self, rerank: Rerank) -> dict[str, tuple[CandidateScorer, np.ndarray]]:
        """The first stage alone, with spelling and margins, and with the reranker too."""
        found = self.simulation.found
        spelled = CandidateScorer(self._fit_spelling(TRAIN), [], None, _THRESHOLD)
        features = spelled.quick_features(found, self.similarities)
        slope, bias = self._fit(features[:, 1:2], [1.0], 0.1, self._told(DEV))
        weights = {
            # Whatever a few dev rows say, a nearer candidate is the likelier.
            "first_stage": [0.0, max(slope, 1.0), 0.0, 0.0, bias],
            "spelling": self._fit(features, [1.0, 0.0, 0.0, 0.0], _BLEND_RIDGE, self._told(DEV)),
        }
        variants = {
            name: (dataclasses.replace(spelled, quick=each), linear(each, features))
            for name, each in weights.items()
        }
        quick, odds = variants["spelling"]
        # Only the candidates of held-out rows count in a figure.
        is_read = np.isin(np.arange(len(odds)), shortlist(odds)) & self._told(DEV, TEST)
        features = np.zeros((len(odds), 2))
        features[is_read] = reranked_features(odds[is_read], rerank(*found.texts(is_read)))
        blend = self._fit(features, [1.0, 0.0], _BLEND_RIDGE, self._told(DEV) & is_read)
        if blend[1] > 0:
            odds = np.where(is_read, linear(blend, features), odds)
            variants["reranker"] = dataclasses.replace(quick, reranked=blend), odds
        return variants

    def _told(self, *parts: int) -> np.ndarray:
        return self.simulation.is_told(self.entities, *parts)

    def _fit_spelling(self, *parts: int) -> list[float]:
        features = with_margins(self.simulation.found, self.similarities)
        return self._fit(features, [0.0] * features.shape[1], _SPELLING_RIDGE, self._told(*parts))

    def _fit(
        self, features: np.ndarray, start: list[float], ridge: float, told: np.ndarray
    ) -> list[float]:
        are_matches = self.simulation.are_matches[told]
        return logistic_fit(features[told], are_matches, np.array(start), ridge)

    def _dev_accuracy(self, odds: np.ndarray) -> float:
        counts = figures.answers(self.simulation, odds)
        return figures.tally(self.entities, DEV, self.simulation, counts).f1

    def _dev_loss(self, odds: np.ndarray) -> float:
        signed = np.where(self.simulation.are_matches, odds, -odds)
        return -log_expit(signed)[self._told(DEV)].sum()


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
