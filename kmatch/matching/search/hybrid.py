"""Ranks passages with no training: by BM25, by their vectors, and by feedback from the best."""

import dataclasses
import statistics
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from kmatch.matching.search.bm25 import QueryTerms
from kmatch.matching.search.corpus import NOTHING, Corpus, Ranking

THRESHOLD = 0.5

_CANDIDATES = 100
_FEEDBACK_TEXTS, _FEEDBACK_WEIGHT = 3, 2.0
# A row with less than this share of the best score says nothing of the query's topic.
_FEEDBACK_SHARE = 0.5
# Documents on one topic resemble each other. Short rows that do are rivals, such as two sizes of
# one product, and feedback would promote the wrong one.
_FEEDBACK_CHARACTERS = 300
# The best passage's log odds, from its cosine and the share of the query's rarity that it holds.
_ODDS_PER_COSINE, _ODDS_PER_COVERAGE, _ODDS_BIAS = 6.0, 4.0, -4.5
# The others lose this much for each point of score that they lie behind.
_ODDS_PER_SCORE = 5.0


@dataclasses.dataclass(frozen=True)
class HybridRanker:
    """Takes each query's candidates from both its words and its vector.

    Attributes:
        corpus: What is searched.
        encode: From queries to their vectors.
        unrelated_cosine: What unrelated texts get, which counts as 0.
    """

    corpus: Corpus
    encode: Callable[[Sequence[str]], np.ndarray]
    unrelated_cosine: float = 0.0
    threshold = THRESHOLD
    intents = intent_column = None

    def rank(self, queries: Sequence[str], top: int) -> list[Ranking]:
        vectors, depth = self.encode(queries), max(_CANDIDATES, top)
        neighbours, _ = self.corpus.vectors.search(vectors, depth, roughly=True)
        return [self._ranking(*each) for each in zip(queries, vectors, neighbours, strict=True)]

    def _ranking(self, query: str, vector: np.ndarray, neighbours: np.ndarray) -> Ranking:
        corpus, words = self.corpus, self.corpus.words
        if not any(map(str.isalnum, query)):
            return NOTHING
        terms = words.read(query)
        passages = np.union1d(neighbours, words.best(terms, len(neighbours)))
        vectors = corpus.vectors.vectors_at(passages)
        cosines, bm25 = self._rescaled(vectors @ vector), words.scores(terms, passages)
        scores = bm25 / (bm25.max() or 1) + cosines
        best = corpus.best_of_each_text(passages, scores)[:_FEEDBACK_TEXTS]
        odds = self._odds(terms, passages[best[0]], cosines[best[0]])
        best = best[scores[best] >= _FEEDBACK_SHARE * scores[best[0]]]
        if self._are_documents(passages[best]):
            # Less what all passages share, their mean is the topic.
            topic = vectors[best].mean(axis=0) - corpus.vectors.centre
            scores += _FEEDBACK_WEIGHT * (vectors @ topic) / self._length(topic)
        kept = corpus.best_of_each_text(passages, scores)
        behind = scores[kept[0]] - scores[kept]
        return Ranking(passages[kept], expit(odds - _ODDS_PER_SCORE * behind))

    def _odds(self, terms: QueryTerms, passage: int, cosine: float) -> float:
        is_held = terms.counts_at(np.array([passage]))[:, 0] > 0
        coverage = terms.idf @ is_held / terms.idf.sum() if terms.terms else cosine
        return _ODDS_PER_COSINE * cosine + _ODDS_PER_COVERAGE * coverage + _ODDS_BIAS

    def _are_documents(self, passages: np.ndarray) -> bool:
        lengths = [len(self.corpus[passage]) for passage in passages.tolist()]
        return (
            len(lengths) == _FEEDBACK_TEXTS and statistics.median(lengths) >= _FEEDBACK_CHARACTERS
        )

    def _length(self, vector: np.ndarray) -> float:
        """Its own, in the units of `_rescaled`."""
        return max(float(np.linalg.norm(vector)), 1e-3) * (1 - self.unrelated_cosine) ** 0.5

    def _rescaled(self, cosines: np.ndarray) -> np.ndarray:
        return (cosines - self.unrelated_cosine) / (1 - self.unrelated_cosine)
