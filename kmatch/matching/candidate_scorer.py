"""A candidate's probability, from how alike its texts are and its margin over the others."""

import dataclasses
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from kmatch.matching.candidates import Candidates

# Log odds below which a candidate is not worth the reranker's time.
_HOPELESS = -5.0
_SUREST = 8.0


@dataclasses.dataclass(frozen=True)
class CandidateScorer:
    """Three logistic regressions, each on top of the one before. Each has its bias last.

    Attributes:
        spelling: The weights of the spelling similarities, `with_margins`.
        quick: The weights of those log odds, and of the first stage's cosine `with_margins`.
        reranked: The weights of these log odds, and of the reranker's. None if it did not help.
        threshold: The probability from which a candidate is a match.
    """

    spelling: list[float]
    quick: list[float]
    reranked: list[float] | None
    threshold: float

    def probabilities(
        self,
        found: Candidates,
        similarities: np.ndarray,
        rerank: Callable[[list[str], list[str]], np.ndarray],
    ) -> np.ndarray:
        """`similarities` has a row for each candidate, and `rerank` gives pairs' probabilities."""
        odds = linear(self.quick, self.quick_features(found, similarities))
        if self.reranked is not None and len(hopeful := shortlist(odds)):
            features = reranked_features(odds[hopeful], rerank(*found.texts(hopeful)))
            odds[hopeful] = linear(self.reranked, features)
        return expit(odds)

    def quick_features(self, found: Candidates, similarities: np.ndarray) -> np.ndarray:
        """What `quick` weighs."""
        spelled = linear(self.spelling, with_margins(found, similarities))
        return np.c_[spelled, with_margins(found, found.cosines[:, None])]


def shortlist(odds: np.ndarray) -> np.ndarray:
    """The candidates that the reranker reads."""
    return np.flatnonzero(odds > _HOPELESS)


def reranked_features(odds: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """What `CandidateScorer.reranked` weighs."""
    chances = np.clip(probabilities, expit(-_SUREST), expit(_SUREST))
    return np.c_[odds, np.log(chances / (1 - chances))]


def linear(weights: list[float], features: np.ndarray) -> np.ndarray:
    """Log odds."""
    return (features @ np.array(weights[:-1], features.dtype)).astype(float) + weights[-1]


def with_margins(found: Candidates, values: np.ndarray) -> np.ndarray:
    """`[candidates, 3 * n]`: the values, then their margins twice, as stored weights expect.

    A margin is how far a value lies above that of the query's best other candidate.
    """
    order = np.argsort(found.rows, kind="stable")
    is_first = np.diff(found.rows[order], prepend=-1) != 0
    starts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    margins = np.empty_like(values)
    for place, column in enumerate(values.T if len(found) else ()):
        own = column[order]
        best = np.maximum.reduceat(own, starts)[groups]
        is_sole_best = (own == best) & (np.add.reduceat(own == best, starts)[groups] == 1)
        others = np.maximum.reduceat(np.where(is_sole_best, 0, own), starts)[groups]
        margins[order, place] = own - np.where(is_sole_best, others, best)
    return np.concatenate([values, margins, margins], axis=1, dtype=np.float32)
