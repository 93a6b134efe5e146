"""Learns when a query has no answer, from intents that the first stage was trained without."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import logit

from kmatch import console
from kmatch.data.known_matches import KnownMatches
from kmatch.matching import intents
from kmatch.matching.candidates import SEARCH_DEPTH
from kmatch.matching.distinct import DistinctTexts
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.intents import NO_ANSWER, RANKING_WEIGHTS, Intents, IntentScorer
from kmatch.matching.neighbours import exact
from kmatch.training.from_matches.entities import Entities
from kmatch.training.from_matches.scorer_fitting import logistic_fit

_FEWEST_INTENTS, _FEWEST_EXAMPLES = 3, 4
_FOLDS, _MOST_QUERIES = 5, 1000
# Held-out intents share the table's words. Made-up queries show what foreign ones look like.
_MOST_MADE_UP, _FOREIGN_WORDS = 60, 2
# The weights start from the ranking's. The last makes a user's examples with no answer count
# however few they are.
_START = np.r_[0.7 * np.array(list(RANKING_WEIGHTS.values())), 0.0, -20.0]
_RIDGE = 30.0
# Users are taken to ask about this many intents that the table lacks. So the more it has, the
# fewer of the queries have no answer.
_MISSING_INTENTS, _MOST_UNANSWERED_SHARE = 20, 0.27
# Many examples cover most ways to ask, so a query that is unlike them is likelier to have none.
_MANY_EXAMPLES, _ODDS_WITH_MANY = 30, 1.4


@dataclasses.dataclass(frozen=True)
class IntentExamples:
    """The distinct texts of a table of intents, with the arguments of `Intents` for them."""

    column: str
    texts: list[str]
    numbers: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, known: KnownMatches, entities: Entities) -> "IntentExamples | None":
        """None unless the user gave clusters of several texts each. Records are not intents."""
        table, sizes = known.left, np.bincount(entities.numbers)
        if known.cluster_column is None or len(table.fields) > 1:
            return None
        if np.sum(sizes > 1) < _FEWEST_INTENTS or np.median(sizes[sizes > 1]) < _FEWEST_EXAMPLES:
            return None
        cells = table.field(known.cluster_column)
        rows = DistinctTexts(table.texts).row(np.arange(len(entities)))
        # A review may have added a row to a cluster, which is named by its first.
        _, firsts, clusters = np.unique(entities.numbers, return_index=True, return_inverse=True)
        numbers, names = intents.numbered([cells[row] for row in rows[firsts].tolist()])
        return cls(known.cluster_column, entities.texts, numbers[clusters], names)

    @property
    def is_grouped(self) -> np.ndarray:
        """Whether each text shares an intent with another."""
        is_alone = np.bincount(self.numbers + 1)[self.numbers + 1] == 1
        return ~is_alone & (self.numbers != NO_ANSWER)


@dataclasses.dataclass(frozen=True)
class _Answers:
    """For held-out queries: the features of the best intent, and the truth."""

    features: np.ndarray
    has_answer: np.ndarray
    is_right: np.ndarray
    is_made_up: np.ndarray


def fit_intent_scorer(
    examples: IntentExamples, stage_for: Callable[[np.ndarray], FirstStage], seed: int
) -> tuple[IntentScorer, dict[str, Any]]:
    """The scorer, and its figures in cross-validation.

    Args:
        examples: All of them.
        stage_for: From some examples' positions to a first stage that has learned those alone.
        seed: Of the folds.
    """
    rng, numbers = np.random.default_rng(seed), examples.numbers
    # Each fold asks a share of every intent's texts, and all those of a share of the intents.
    text_folds = np.argsort(np.lexsort((rng.random(len(numbers)), numbers))) % _FOLDS
    grouped = rng.permutation(np.unique(numbers[examples.is_grouped]))
    # A text with no intent may be an unlabelled example of any, so it asks nothing.
    may_ask = examples.is_grouped | (numbers == NO_ANSWER)
    folds = []
    with console.progress("Holding out intents", _FOLDS) as advance:
        for fold in range(_FOLDS):
            is_held_out = may_ask & ((text_folds == fold) | np.isin(numbers, grouped[fold::_FOLDS]))
            asking = rng.permutation(np.flatnonzero(is_held_out))[:_MOST_QUERIES]
            with console.silenced():
                stage = stage_for(np.flatnonzero(~is_held_out & examples.is_grouped))
                folds.append(_ask(examples, stage, np.flatnonzero(~is_held_out), asking, rng))
            advance(1)
    answers = _Answers(*map(np.concatenate, zip(*map(dataclasses.astuple, folds), strict=True)))

    weights = _fit(answers, len(grouped), examples.is_grouped.sum() / len(grouped))
    is_answered = answers.features @ weights[:-1] + weights[-1] >= 0
    return IntentScorer(examples.column, weights), {
        "column": examples.column,
        "intents": len(grouped),
        "first_right": float(answers.is_right[answers.has_answer].mean()),
        "answered_right": float((answers.is_right & is_answered)[answers.has_answer].mean()),
        "refused": float(1 - is_answered[~answers.has_answer & ~answers.is_made_up].mean()),
    }


def _ask(
    examples: IntentExamples,
    stage: FirstStage,
    kept: np.ndarray,
    asking: np.ndarray,
    rng: np.random.Generator,
) -> _Answers:
    """Searches the `kept` examples as an index of them would."""
    texts, queries = ([examples.texts[at] for at in each.tolist()] for each in (kept, asking))
    stage, numbers = stage.counting(texts), examples.numbers[kept]
    has_answer = np.isin(examples.numbers[asking], numbers[numbers != NO_ANSWER])
    templates = list(itertools.compress(queries, has_answer))
    made_up = _off_topic(templates[: min(int(np.sum(~has_answer)) // 2, _MOST_MADE_UP)], stage, rng)
    queries += made_up
    truth = np.r_[
        np.where(has_answer, examples.numbers[asking], NO_ANSWER), [NO_ANSWER] * len(made_up)
    ]

    vectors, query_vectors = stage.encode(texts), stage.encode(queries)
    searched = Intents(stage, numbers, examples.names, texts.__getitem__, vectors.__getitem__)
    neighbours, _ = exact(query_vectors, vectors, SEARCH_DEPTH)
    found = searched.candidates(queries, query_vectors, neighbours)
    asked = found.queries[found.firsts]
    return _Answers(
        features=found.answer_features(),
        has_answer=truth[asked] != NO_ANSWER,
        is_right=found.intents[found.firsts] == truth[asked],
        is_made_up=asked >= len(asking),
    )


def _off_topic(texts: list[str], stage: FirstStage, rng: np.random.Generator) -> list[str]:
    """Each text with random words in place of some, mostly long ones. It takes pretrained words."""
    foreign = [piece for piece in stage.pieces if piece.isalpha() and len(piece) > 3]
    made_up = []
    for words in map(list, stage.spelling.read(texts).texts):
        if foreign and words:
            chances = np.array([len(word) ** 2 for word in words])
            count = min(_FOREIGN_WORDS, len(words))
            for place in rng.choice(len(words), count, replace=False, p=chances / chances.sum()):
                words[place] = foreign[rng.integers(len(foreign))]
            made_up.append(" ".join(words))
    return made_up


def _fit(answers: _Answers, intent_count: int, examples_each: float) -> list[float]:
    """A wrong answer is left out, since refusing it would not make it right."""
    is_told = answers.is_right | ~answers.has_answer
    *weights, bias = logistic_fit(
        answers.features[is_told], answers.is_right[is_told], _START, _RIDGE
    )
    expected = min(_MISSING_INTENTS / (_MISSING_INTENTS + intent_count), _MOST_UNANSWERED_SHARE)
    if examples_each >= _MANY_EXAMPLES:
        bias -= np.log(_ODDS_WITH_MANY)
    simulated = 1 - answers.has_answer.mean()
    return [*weights, float(bias + logit(simulated) - logit(expected))]
