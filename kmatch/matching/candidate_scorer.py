"""A candidate's probability, from how alike its texts are and its margin over the others."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit

from kmatch.matching.candidates import Candidates
from kmatch.matching.spelling import CODE_MISSED, TRIGRAM_COSINE

Job = Literal["search", "link", "dedupe"]

# Log odds below which a candidate is not worth the reranker's time.
_HOPELESS = -5.0
_SUREST = 8.0
_COPY_COSINE = 0.7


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
        job: Job,
        similarities: np.ndarray,
        rerank: Callable[[list[str], list[str]], np.ndarray],
    ) -> np.ndarray:
        """`similarities` has a row for each candidate, and `rerank` gives pairs' probabilities."""
        odds = linear(self.quick, self.quick_features(found, job, similarities))
        if self.reranked is not None and len(hopeful := shortlist(odds)):
            features = reranked_features(odds[hopeful], rerank(*found.texts(hopeful)))
            odds[hopeful] = linear(self.reranked, features)
        return expit(odds)

    def quick_features(self, found: Candidates, job: Job, similarities: np.ndarray) -> np.ndarray:
        """What `quick` weighs."""
        sure = are_sure(job, similarities)
        spelled = linear(self.spelling, with_margins(found, job, similarities, sure))
        return np.c_[spelled, with_margins(found, job, found.cosines[:, None], sure)]


def are_sure(job: Job, similarities: np.ndarray) -> np.ndarray | None:
    """A table's near copies. A row may have several, so one does not count against another."""
    if job != "dedupe":
        return None
    return (similarities[:, TRIGRAM_COSINE] > _COPY_COSINE) & (similarities[:, CODE_MISSED] == 0)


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


def with_margins(
    found: Candidates, job: Job, values: np.ndarray, sure: np.ndarray | None = None
) -> np.ndarray:
    """`[candidates, 3 * n]`: the values, and the larger and the smaller of their two margins.

    A margin is how far a value lies above that of the best other candidate of one of its texts.
    Queries do not compete for a row, so in a search both margins are the query's. A candidate that
    is `sure` competes only with the unsure.
    """
    ends = found.rows
    if job != "search":
        ends = np.r_[ends, found.columns + (len(found.texts1) if job == "link" else 0)]
    order = np.argsort(ends, kind="stable")
    is_first = np.diff(ends[order], prepend=-1) != 0
    starts, groups = np.flatnonzero(is_first), np.cumsum(is_first) - 1
    features = np.empty((len(found), 3, values.shape[1]), np.float32)
    features[:, 0] = values
    for place, column in enumerate(values.T if len(found) else ()):
        own = column[order % len(found)]
        best = np.maximum.reduceat(own, starts)[groups]
        is_sole_best = (own == best) & (np.add.reduceat(own == best, starts)[groups] == 1)
        others = np.maximum.reduceat(np.where(is_sole_best, 0, own), starts)[groups]
        runners_up = np.where(is_sole_best, others, best)
        if sure is not None:
            is_sure = sure[order % len(found)]
            unsure = np.maximum.reduceat(np.where(is_sure, 0, own), starts)[groups]
            runners_up = np.where(is_sure, unsure, runners_up)
        margins = np.empty_like(own)
        margins[order] = own - runners_up
        by_end = margins.reshape(-1, len(found))
        features[:, 1, place], features[:, 2, place] = by_end.max(0), by_end.min(0)
    return features.reshape(len(found), 3 * values.shape[1])
