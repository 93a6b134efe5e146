"""Ranks rows with a trained model: its first stage retrieves, and its scorer judges."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from kmatch.matching.candidates import SEARCH_DEPTH, Candidates
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.intents import NO_ANSWER, THRESHOLD, Intents, IntentScorer, numbered
from kmatch.matching.search.corpus import NOTHING, Corpus, Ranking
from kmatch.matching.trained_model import TrainedModel
from kmatch.tables.cluster_names import means_no_answer


@dataclasses.dataclass(frozen=True)
class RowRanker:
    """Judges each row by itself."""

    corpus: Corpus
    model: TrainedModel
    intents = intent_column = None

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


class IntentRanker:
    """Gives each row the probability of its intent, which stands in `column`."""

    threshold = THRESHOLD

    def __init__(
        self, corpus: Corpus, stage: FirstStage, scorer: IntentScorer, column: str
    ) -> None:
        self._corpus, self._stage, self._scorer = corpus, stage, scorer
        self.intent_column, rows = column, corpus.rows
        # Of the rows that share a text, the first with an answer speaks for it.
        cells = [
            min((rows.row(row)[2][column] for row in rows.rows_of(text)), key=means_no_answer)
            for text in range(len(rows))
        ]
        self.intents, names = numbered(cells)
        vectors_at = corpus.vectors.vectors_at
        self._intents = Intents(stage, self.intents, names, rows.__getitem__, vectors_at)

    def rank(self, queries: Sequence[str], top: int) -> list[Ranking]:
        vectors = self._stage.encode(queries)
        neighbours, _ = self._corpus.vectors.search(vectors, max(SEARCH_DEPTH, top))
        found = self._intents.candidates(queries, vectors, neighbours)
        probabilities = self._scorer.probabilities(found)
        edges = np.searchsorted(found.queries, np.arange(len(queries) + 1))
        rankings = [NOTHING] * len(queries)
        for query in np.flatnonzero(vectors.any(axis=1)).tolist():
            own = slice(edges[query], edges[query + 1])
            chances = dict(zip(found.intents[own].tolist(), probabilities[own], strict=True))
            rows = neighbours[query][self.intents[neighbours[query]] != NO_ANSWER]
            rankings[query] = Ranking.of(rows, np.array([chances[x] for x in self.intents[rows]]))
        return rankings
