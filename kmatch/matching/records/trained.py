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
# A model of pairs is the user's own choice of judge, so the fields only break its ties.
_SHARE_BESIDE_PAIR_MODEL = 0.25


@dataclasses.dataclass(frozen=True)
class TrainedEvidence:
    """Adds the first stage's neighbours and cosine and, if there is one, the reranker's log odds.

    Attributes:
        encode: From all of a job's texts to their unit vectors.
        rerank: From two lists of texts to probabilities.
        threshold: The reranker's probability that counts as no evidence either way.
    """

    encode: Callable[[Sequence[str]], np.ndarray]
    rerank: Callable[[list[str], list[str]], np.ndarray] | None = None
    threshold: float = 0.5

    def prepare(self, data: Dataset, texts: list[str]) -> tuple[np.ndarray, dict[str, Measure]]:
        """More candidates among the records with these texts, and more measures of any pair."""
        vectors = self.encode(texts)

        def meaning(pairs: np.ndarray) -> np.ndarray:
            cosines = np.zeros(len(pairs), np.float32)
            for part in parts(np.ones(len(pairs), int), _COSINES_AT_ONCE):
                cosines[part] = np.einsum("ij,ij->i", *vectors[pairs[part].T])
            return cosines

        def reranked(pairs: np.ndarray) -> np.ndarray:
            assert self.rerank
            found = self.rerank(*([texts[at] for at in side] for side in pairs.T.tolist()))
            chances = np.clip(np.r_[self.threshold, found], _SUREST, 1 - _SUREST)
            return (logit(chances[1:]) - logit(chances[0])).astype(np.float32)

        measures: dict[str, Measure] = {MEANING: meaning}
        if self.rerank:
            measures[RERANKER] = reranked
        return _neighbours(data, vectors), measures


def start_and_evidence(model: TrainedModel, job: str) -> tuple[Start, TrainedEvidence | None]:
    """For the job `"link"` or `"dedupe"`. A part of the model that has no weight is not run."""

    def encode(texts: Sequence[str]) -> np.ndarray:
        return model.for_texts(texts).encode(texts)

    if not model.scorer:
        weights = {key: value * _SHARE_BESIDE_PAIR_MODEL for key, value in DEFAULT_WEIGHTS.items()}
        weights |= {RERANKER: 1.0, "identical": DEFAULT_WEIGHTS["identical"]}
        threshold = model.load_reranker().threshold
        return Start(weights, match_rate=1.0), TrainedEvidence(encode, model.score_pairs, threshold)
    stored = model.record_weights.get(job) or model.record_weights.get("dedupe")
    start = Start(**stored) if stored else Start()
    if start.weights.get(RERANKER):
        return start, TrainedEvidence(encode, model.score_pairs)
    return start, TrainedEvidence(encode) if start.weights.get(MEANING) else None


def _neighbours(data: Dataset, vectors: np.ndarray) -> np.ndarray:
    """`[n, 2]`: each record with its nearest, in the other table if there are two."""
    left, right = slice(0, data.left_size), slice(data.left_size, len(data))
    found = []
    for own, others in ((left, right), (right, left)) if data.has_two_tables else ((left, left),):
        positions, _ = nearest(vectors[own], vectors[others], LINK_NEIGHBOURS + (own == others))
        rows, places = np.nonzero(positions >= 0)
        found.append(np.c_[own.start + rows, others.start + positions[rows, places]])
    return np.concatenate(found)
