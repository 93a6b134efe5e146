"""What a trained model brings to a job: its weights, its first stage and its reranker."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logit

from kmatch.matching.neighbours import nearest
from kmatch.matching.records.blocking import LINK_NEIGHBOURS
from kmatch.matching.records.comparing import Measure
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.learning import Start
from kmatch.matching.records.model import DEFAULT_WEIGHTS
from kmatch.matching.records.terms import parts
from kmatch.matching.trained_model import TrainedModel

MEANING, RERANKER = "meaning", "reranker"

_SUREST = 1e-4
_COSINES_AT_ONCE = 20_000
_SHORTLIST = 3
# A model of pairs is the user's own choice of judge, so the fields only break its ties.
_SHARE_BESIDE_PAIR_MODEL = 0.25


@dataclasses.dataclass(frozen=True)
class TrainedEvidence:
    """Adds the first stage's neighbours and cosine and, if there is one, the reranker's log odds.

    Attributes:
        encode: From all of a job's texts to their unit vectors.
        rerank: From two lists of texts to probabilities.
        threshold: The reranker's probability that counts as no evidence either way.
        shortlist: The reranker is slow, so it reads only this many nearest of each record.
    """

    encode: Callable[[Sequence[str]], np.ndarray]
    rerank: Callable[[list[str], list[str]], np.ndarray] | None = None
    threshold: float = 0.5
    shortlist: int | None = _SHORTLIST

    def prepare(self, data: Dataset, texts: list[str]) -> tuple[np.ndarray, dict[str, Measure]]:
        """More candidates among the records with these texts, and more measures of any pair."""
        vectors = self.encode(texts)
        neighbours, cosines = _nearest(data, vectors)
        least = cosines[:, self.shortlist - 1] - 1e-4 if self.shortlist else np.full(len(data), -2)

        def meaning(pairs: np.ndarray) -> np.ndarray:
            found = np.zeros(len(pairs), np.float32)
            for part in parts(np.ones(len(pairs), int), _COSINES_AT_ONCE):
                found[part] = np.einsum("ij,ij->i", *vectors[pairs[part].T])
            return found

        def reranked(pairs: np.ndarray) -> np.ndarray:
            assert self.rerank
            is_read = meaning(pairs) >= least[pairs].min(axis=1)
            found = self.rerank(*([texts[at] for at in side] for side in pairs[is_read].T.tolist()))
            chances = np.clip(np.r_[self.threshold, found], _SUREST, 1 - _SUREST)
            log_odds = np.zeros(len(pairs), np.float32)
            log_odds[is_read] = logit(chances[1:]) - logit(chances[0])
            return log_odds

        measures: dict[str, Measure] = {MEANING: meaning}
        if self.rerank:
            measures[RERANKER] = reranked
        records, places = np.nonzero(neighbours >= 0)
        return np.c_[records, neighbours[records, places]], measures


def start_and_evidence(model: TrainedModel, job: str) -> tuple[Start, TrainedEvidence | None]:
    """For the job `"link"` or `"dedupe"`. A part of the model that has no weight is not run."""

    def encode(texts: Sequence[str]) -> np.ndarray:
        return model.for_texts(texts).encode(texts)

    if not model.scorer:
        weights = {key: value * _SHARE_BESIDE_PAIR_MODEL for key, value in DEFAULT_WEIGHTS.items()}
        weights |= {RERANKER: 1.0, "identical": DEFAULT_WEIGHTS["identical"]}
        threshold = model.load_reranker().threshold
        evidence = TrainedEvidence(encode, model.score_pairs, threshold, shortlist=None)
        return Start(weights, match_rate=1.0), evidence
    stored = model.record_weights.get(job) or model.record_weights.get("dedupe")
    start = Start(**stored) if stored else Start()
    if start.weights.get(RERANKER):
        return start, TrainedEvidence(encode, model.score_pairs)
    return start, TrainedEvidence(encode) if start.weights.get(MEANING) else None


def _nearest(data: Dataset, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each record's nearest, in the other table if there are two, and their cosines.

    The nearest comes first. Where there are too few, the record is -1.
    """
    left, right = slice(0, data.left_size), slice(data.left_size, len(data))
    records = np.full((len(data), LINK_NEIGHBOURS), -1)
    cosines = np.full(records.shape, -1.0)
    for own, others in ((left, right), (right, left)) if data.has_two_tables else ((left, left),):
        itself = int(own == others)
        found, alike = nearest(vectors[own], vectors[others], LINK_NEIGHBOURS + itself)
        found, alike = found[:, itself:], alike[:, itself:]
        records[own, : found.shape[1]] = np.where(found >= 0, others.start + found, -1)
        cosines[own, : found.shape[1]] = np.where(found >= 0, alike, -1)
    return records, cosines
