"""Adjusts a model's weights to pairs of known outcome, and no further than they warrant."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from kmatch.matching.records.comparing import Comparisons
from kmatch.matching.records.model import MatchModel

# How far each weight may be expected to move. The others may move by 1.
_SPREADS = {
    "agreement": 0.15,
    "conflict": 0.3,
    "mean weight": 0.0,
    "identical": 0.0,
    "size": 0.0,
    "match rate": 0.0,
    "bias": 1.5,
    "meaning": 2.0,
}
_NEWTON_STEPS = 20
_SLIP_RATE = 0.1
_FREEDOMS = (0.25, 0.5, 1.0, 2.0, 4.0)


@dataclasses.dataclass(frozen=True)
class Design:
    """Some pairs' features, each scaled so that its weight's change has a spread of 1."""

    model: MatchModel
    spreads: Mapping[str, float]
    matrix: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, model: MatchModel, found: Comparisons) -> "Design":
        """A column for each key that the features have."""
        columns: dict[str, np.ndarray] = {}
        spreads = {}
        for feature in model.features(found):
            spread = _SPREADS.get(feature.name, 1.0)
            for key in feature.keys if spread else ():
                columns[key] = columns.get(key, 0.0) + feature.values * np.float32(spread)
                spreads[key] = spread
        matrix = np.stack(list(columns.values()), axis=1, dtype=float)
        return cls(model, spreads, matrix, model.scores(found))

    def scaled(self, freedom: float) -> "Design":
        """With all the spreads multiplied."""
        spreads = {key: spread * freedom for key, spread in self.spreads.items()}
        return Design(self.model, spreads, self.matrix * freedom, self.scores)

    def moved(self, changes: np.ndarray) -> MatchModel:
        """The model, with these changes to the weights of `matrix`."""
        weights = dict(self.model.weights)
        for (key, spread), change in zip(self.spreads.items(), changes.tolist(), strict=True):
            weights[key] = weights.get(key, 0.0) + spread * change
        return dataclasses.replace(self.model, weights=weights)


def fit(design: Design, are_matches: np.ndarray, counts: np.ndarray | float = 1.0) -> MatchModel:
    """Logistic regression, with the model's own weights as the prior."""
    return _fitted(design, are_matches, counts)[0]


def fit_labels(
    design: Design, are_matches: np.ndarray, counts: np.ndarray | float = 1.0
) -> MatchModel:
    """As `fit`. The weights move further, the more wrong the labels show the model to be.

    Labels that flatly contradict the model may also be slips, or rare exceptions. Then they teach
    nothing, unless they are too many for that.
    """
    fits = [_fitted(design.scaled(freedom), are_matches, counts) for freedom in _FREEDOMS]
    are_slips = np.where(are_matches, design.scores, -design.scores) < np.log(_SLIP_RATE)
    if are_slips.any():
        for freedom in _FREEDOMS:
            model, evidence = _fitted(design.scaled(freedom), are_matches, counts * ~are_slips)
            fits.append((model, evidence + are_slips.sum() * np.log(_SLIP_RATE)))
    return max(fits, key=lambda each: each[1])[0]


def _fitted(
    design: Design, are_matches: np.ndarray, counts: np.ndarray | float
) -> tuple[MatchModel, float]:
    """The model, and the log of its marginal likelihood by Laplace's approximation."""
    x, signs = design.matrix, np.where(are_matches, 1, -1)

    def loss(changes: np.ndarray) -> float:
        fit = counts * log_expit(signs * (design.scores + x @ changes))
        return changes @ changes / 2 - fit.sum()

    changes = np.zeros(x.shape[1])
    for _ in range(_NEWTON_STEPS):
        p = expit(design.scores + x @ changes)
        slope = x.T @ (counts * (p - are_matches)) + changes
        curvature = (x.T * (counts * p * (1 - p))) @ x + np.eye(len(changes))
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 0.01:
            break
        before = loss(changes)
        while loss(changes - step) > before:
            step /= 2
        changes -= step
    return design.moved(changes), -loss(changes) - np.linalg.slogdet(curvature)[1] / 2


@dataclasses.dataclass(frozen=True)
class Listing:
    """What a list of known matches says of some pairs, and how much each pair counts."""

    are_listed: np.ndarray
    are_refuted: np.ndarray
    counts: np.ndarray

    def surprise(self, scores: np.ndarray, completeness: float) -> tuple[float, np.ndarray]:
        """The negative log likelihood, and its slope in each pair's log probability."""
        said = np.where(self.are_refuted, 1, completeness) * expit(scores)
        said = np.clip(said, 1e-12, 1 - 1e-9)
        total = -self.counts @ np.log(np.where(self.are_listed, said, 1 - said))
        return total, self.counts * np.where(self.are_listed, -1, said / (1 - said))


def fit_to_list(design: Design, listing: Listing) -> MatchModel:
    """Learns from a list of matches that may be incomplete (positive-unlabelled learning).

    A pair is listed with probability `completeness * P(match)`, so an unlisted pair that looks
    like the listed ones lowers `completeness`, and is not taken for a non-match.
    """
    x = design.matrix

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        changes, completeness = point[:-1], expit(point[-1])
        scores = design.scores + x @ changes
        surprise, pull = listing.surprise(scores, completeness)
        of_completeness = pull[~listing.are_refuted].sum() * (1 - completeness)
        slope = np.r_[x.T @ (pull * expit(-scores)) + changes, of_completeness]
        return surprise + changes @ changes / 2, slope

    expected = max(listing.counts @ expit(design.scores), 1)
    share = np.clip(listing.counts @ listing.are_listed / expected, 1e-4, 0.9)
    start = np.r_[np.zeros(x.shape[1]), np.log(share / (1 - share))]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    return design.moved(best[:-1])
