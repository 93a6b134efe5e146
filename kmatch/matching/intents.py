"""Scores whole intents, each by all its examples, and tells whether a query has any answer."""

import dataclasses
import re
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.special import expit

from kmatch.matching.first_stage import FirstStage, unit
from kmatch.matching.terms import Terms
from kmatch.tables.cluster_names import cluster_key, means_no_answer, names_cluster

NO_ANSWER = -1
THRESHOLD = 0.5

# What `Intents` measures of a query and an intent, with its weight in their ranking.
RANKING_WEIGHTS = {
    "centre": 5.0,  # The cosine, in meaning, to the mean of the examples.
    "nearest": 7.0,  # The mean cosine to the nearest few.
    "words": 5.0,  # The share of the query's rare words that have a counterpart there.
    "name": 2.0,  # The cosine to the intent's name.
    "worst_word": -2.0,  # How far the query's meaning rests on one word with no counterpart.
}

_NEAREST, _MOST_EXAMPLES, _MOST_WITHOUT_ANSWER = 3, 300, 5000
# From this cosine on, a word is as good as the query's own.
_SYNONYM = 0.7
_NAME_JOINERS = re.compile(r"[_./-]+|(?<=[a-z])(?=[A-Z])")


@dataclasses.dataclass(frozen=True)
class IntentCandidates:
    """The intents that some queries may have, by query and then the best first.

    Attributes:
        queries: Each candidate's query, by its position.
        intents: Its intent.
        measures: `[candidates, RANKING_WEIGHTS]`.
        no_answer_cosines: For each query, that of the nearest example with no answer, or 0.
    """

    queries: np.ndarray
    intents: np.ndarray
    measures: np.ndarray
    no_answer_cosines: np.ndarray

    @property
    def firsts(self) -> np.ndarray:
        """The place of each query's best candidate, if it has any."""
        return np.flatnonzero(np.diff(self.queries, prepend=-1))

    def relative_odds(self) -> np.ndarray:
        """How likely each candidate is, as a share of its query's best."""
        scores = _ranking_scores(self.measures)
        return np.exp(scores - scores[np.searchsorted(self.queries, self.queries)])

    def answer_features(self) -> np.ndarray:
        """For each of `firsts`: its measures, its share of the odds, and how much nearer an
        example with no answer is."""
        firsts = self.firsts
        asking, measures = self.queries[firsts], self.measures[firsts]
        shares = 1 / np.bincount(self.queries, self.relative_odds())[asking]
        nearest = measures[:, list(RANKING_WEIGHTS).index("nearest")]
        return np.c_[measures, shares, np.maximum(self.no_answer_cosines[asking] - nearest, 0)]


@dataclasses.dataclass(frozen=True)
class IntentScorer:
    """A logistic regression that tells a right answer from a query that has none.

    Attributes:
        column: The one in which the training table had its intents.
        weights: Those of `IntentCandidates.answer_features`, and then a bias.
    """

    column: str
    weights: list[float]

    def probabilities(self, found: IntentCandidates) -> np.ndarray:
        """For a query's best intent, that it has an answer. The others get less."""
        answered = np.zeros(len(found.no_answer_cosines))
        odds = found.answer_features() @ self.weights[:-1] + self.weights[-1]
        answered[found.queries[found.firsts]] = expit(odds)
        return answered[found.queries] * found.relative_odds()


class Intents:
    """Examples, grouped by what they ask for.

    Args:
        stage: What encoded them.
        numbers: Each example's intent, or `NO_ANSWER`.
        names: Each intent's name, by its number.
        text_at: From an example's position to its text.
        vectors_at: From some positions to their vectors.
    """

    def __init__(
        self,
        stage: FirstStage,
        numbers: np.ndarray,
        names: Sequence[str],
        text_at: Callable[[int], str],
        vectors_at: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self.numbers, self._stage, self._vectors_at = numbers, stage, vectors_at
        self._names = [_NAME_JOINERS.sub(" ", name) for name in names]
        order = np.argsort(numbers, kind="stable")
        unanswered, *groups = np.split(order, np.searchsorted(numbers[order], range(len(names))))
        self._without_answer = vectors_at(_sample(unanswered, _MOST_WITHOUT_ANSWER))
        self._examples = [_sample(group, _MOST_EXAMPLES) for group in groups]

        examples = np.concatenate([order[:0], *self._examples])
        terms = stage.spelling.read(list(map(text_at, examples.tolist())))
        self._vocabulary = {word: place for place, word in enumerate(terms.vocabulary)}
        self._word_vectors = unit(stage.word_vectors(terms.vocabulary))
        self._words = _words_by(numbers[examples][terms.owners], terms, len(names))
        self._intents_with = np.bincount(self._words.indices, minlength=len(self._vocabulary))
        self._count = sum(len(group) > 0 for group in groups)

    def candidates(
        self, queries: Sequence[str], vectors: np.ndarray, neighbours: np.ndarray
    ) -> IntentCandidates:
        """Measures the intents of each query's `neighbours`, which are positions of examples."""
        askers = np.repeat(np.arange(len(queries)), neighbours.shape[1])
        pairs = np.unique(np.c_[askers, self.numbers[neighbours.ravel()]], axis=0)
        askers, intents = pairs[pairs[:, 1] != NO_ANSWER].T
        words, distinct = self._query_words(queries), np.unique(intents).tolist()
        names = self._stage.encode([self._names[intent] for intent in distinct])
        measures = np.zeros((len(askers), len(RANKING_WEIGHTS)))
        for intent, name in zip(distinct, names, strict=True):
            asking = askers[intents == intent]
            centre, nearest = self._compare_examples(intent, vectors[asking])
            share, worst = self._compare_words(intent, words, asking)
            measures[intents == intent] = np.c_[
                centre, nearest, share, vectors[asking] @ name, worst
            ]
        order = np.lexsort((-_ranking_scores(measures), askers))
        no_answer_cosines = (vectors @ self._without_answer.T).max(axis=1, initial=0)
        return IntentCandidates(askers[order], intents[order], measures[order], no_answer_cosines)

    def _compare_examples(self, intent: int, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        examples, width = self._vectors_at(self._examples[intent]), self._stage.table.shape[1]
        centre = unit(examples[:, :width].mean(axis=0, keepdims=True))[0]
        nearest = np.sort(vectors @ examples.T)[:, -_NEAREST:].mean(axis=1)
        return unit(vectors[:, :width]) @ centre, nearest

    def _compare_words(
        self, intent: int, words: "_QueryWords", asking: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        own = self._words.indices[slice(*self._words.indptr[intent : intent + 2])]
        has = words.has[asking]
        used, places = np.unique(has.indices, return_inverse=True)
        cosines = (words.vectors[used] @ self._word_vectors[own].T).max(axis=1, initial=0)
        cosines = np.where(np.isin(words.known_as[used], own), 1, cosines)[places]

        owners = np.repeat(np.arange(len(asking)), np.diff(has.indptr))
        rarity, lengths = words.rarity[has.indices], words.lengths[has.indices]
        found, total, squares = (
            np.bincount(owners, each, len(asking)) + 1e-9
            for each in (rarity * np.minimum(cosines / _SYNONYM, 1), rarity, lengths**2)
        )
        worst = np.zeros(len(asking))
        np.maximum.at(worst, owners, (1 - cosines) * lengths / np.sqrt(squares[owners]))
        return found / total, worst

    def _query_words(self, queries: Sequence[str]) -> "_QueryWords":
        terms = self._stage.spelling.read(queries)
        known_as = np.array([self._vocabulary.get(word, -1) for word in terms.vocabulary], int)
        intents_with = np.r_[self._intents_with, 0][known_as]
        vectors = self._stage.word_vectors(terms.vocabulary)
        return _QueryWords(
            has=_words_by(terms.owners, terms, terms.size),
            known_as=known_as,
            rarity=np.log1p(self._count / (intents_with + 0.5)),
            vectors=unit(vectors),
            lengths=np.linalg.norm(vectors, axis=1),
        )


@dataclasses.dataclass(frozen=True)
class _QueryWords:
    """The distinct words of some queries.

    Attributes:
        has: `[queries, words]`.
        known_as: Each word's place among those of the examples, or -1.
        rarity: Its inverse frequency among the intents.
        vectors: Its direction.
        lengths: How much it adds to a query's meaning.
    """

    has: sparse.csr_array
    known_as: np.ndarray
    rarity: np.ndarray
    vectors: np.ndarray
    lengths: np.ndarray


def numbered(cells: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    """Each cell's intent, and the intents' names. A row with no intent is one of its own."""
    keys = {cell: cluster_key(cell) for cell in set(cells) if names_cluster(cell)}
    numbers: dict[str | int, int] = {}
    names: list[str] = []
    found = np.full(len(cells), NO_ANSWER)
    for row, cell in enumerate(cells):
        if cell in keys or not means_no_answer(cell):
            found[row] = numbers.setdefault(keys.get(cell, row), len(numbers))
            if len(numbers) > len(names):
                names.append(cell if cell in keys else "")
    return found, names


def _ranking_scores(measures: np.ndarray) -> np.ndarray:
    return measures @ list(RANKING_WEIGHTS.values())


def _words_by(owners: np.ndarray, terms: Terms, count: int) -> sparse.csr_array:
    """`[count, vocabulary]`, from the owner of each of the terms' words."""
    shape = count, len(terms.vocabulary)
    return sparse.csr_array((np.ones(len(owners), bool), (owners, terms.words)), shape)


def _sample(positions: np.ndarray, most: int) -> np.ndarray:
    return positions[:: len(positions) // (most + 1) + 1]
