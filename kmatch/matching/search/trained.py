"""Ranks rows with a trained model: its first stage retrieves, and its scorer judges."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from kmatch.matching.candidates import Candidates
from kmatch.matching.search.corpus import NOTHING, Corpus, Ranking
from kmatch.matching.trained_model import TrainedModel


@dataclasses.dataclass(frozen=True)
class RowRanker:
    """Judges each row by itself."""

    corpus: Corpus
    model: TrainedModel
    intents = None

    def __post_init__(self) -> None:
        if self.model.needs_reranker():
            self.model.load_reranker()  # Now, so that the first query does not wait or fail.

    @property
    def threshold(self) -> float:
        return self.model.threshold()

    def rank(self, queries: Sequence[str], top: int) -> list[Ranking]:
        vectors, rankings = self.model.encode(queries), [NOTHING] * len(queries)
        asking = np.flatnonzero(vectors.any(axis=1))
        if not len(asking):
            return rankings
        depth = max(self.model.search_depth, top)
        positions, cosines = self.corpus.vectors.search(vectors[asking], depth)
        askers = np.repeat(asking, positions.shape[1])
        found = Candidates(queries, self.corpus, askers, positions.ravel(), cosines.ravel())
        probabilities = self.model.probabilities(found).reshape(positions.shape)
        for query, candidates, chances in zip(asking, positions, probabilities, strict=True):
            rankings[query] = Ranking.of(candidates, chances)
        return rankings
