"""What a run on known matches does around its reranker's training."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from kmatch import console
from kmatch.hub import pretrained
from kmatch.matching.candidate_scorer import CandidateScorer
from kmatch.matching.first_stage import FirstStage, mixed
from kmatch.matching.intents import IntentScorer
from kmatch.matching.spelling import slices
from kmatch.matching.terms import Reader, Terms
from kmatch.text.rarity import WordCounts
from kmatch.text.vectors import NONE
from kmatch.training.from_matches import contrast, figures, simulations
from kmatch.training.from_matches.entities import DEV, PARTS, TRAIN, Entities
from kmatch.training.from_matches.intent_fitting import IntentExamples, fit_intent_scorer
from kmatch.training.from_matches.scorer_fitting import Rerank, ScorerFitter
from kmatch.training.from_matches.simulations import Simulation
from kmatch.training.settings import Settings

_SPELLING_SHARES = (0.3, 0.5, 0.15, 0.7)
_OTHER_WORDS = 50_000


class Fitting:
    """Trains a first stage on the training split. Its `vectors` are those of `entities`, which of
    very large tables are a part. Its `stage` has seen no held-out match."""

    def __init__(
        self, entities: Entities, settings: Settings, intents: IntentExamples | None = None
    ) -> None:
        self._all, self._seed, self._intents = entities, settings.seed, intents
        self._start = _untrained_stage(entities.texts, settings)
        self.stage = self._trained(np.flatnonzero(entities.known_in(TRAIN)))
        if len(entities) > simulations.MOST_ROWS:
            rows = simulations.simulated_rows(
                entities, self.stage.encode(entities.texts), self._seed
            )
            console.note(
                f"The reranker and the figures use {len(rows):,} of the {len(entities):,} rows: "
                "some with a known match, and their nearest neighbours."
            )
            entities = entities.take(rows)
        self.entities = entities
        halves = [(self.stage.meaning(x), self.stage.sketch(x)) for x in self._terms()]
        meaning, sketch = map(np.concatenate, zip(*halves, strict=True))
        # The measures of an intent are weighed for the first of these.
        shares = _SPELLING_SHARES[:1] if intents else _SPELLING_SHARES
        self._share = max(shares, key=lambda x: self._dev_mrr(mixed(meaning, sketch, x)))
        self.vectors = mixed(meaning, sketch, self._share)
        self.stage = dataclasses.replace(self.stage, spelling_share=self._share)

    def scorer(self, rerank: Rerank) -> tuple[CandidateScorer, dict[str, Any]]:
        """Search's scorer, and the figures for the report."""
        with console.progress("Fitting search"):
            simulation = simulations.search_simulation(
                self.entities,
                lambda rows: self.vectors[rows] @ self.vectors.T,
                np.random.default_rng(self._seed),
            )
            fitter = ScorerFitter.of(self.entities, simulation, self.stage.spelling)
            scorer, about, odds = fitter.fit_and_measure(rerank)
            jobs = {"search": about | self._figures(simulation, odds)}
        return fitter.refitted(scorer), {
            "rows": len(self.entities),
            "known_rows": int(self.entities.is_known.sum()),
            "one_to_one": self.entities.is_one_to_one,
            "spelling_share": self._share,
            "jobs": jobs,
        }

    def intent_scorer(self) -> tuple[IntentScorer | None, dict[str, Any]]:
        """For a table of intents: their scorer, and its figures for the report."""
        if not self._intents:
            return None, {}
        scorer, about = fit_intent_scorer(self._intents, self._finished, self._seed)
        return scorer, {"intents": about}

    def final_stage(self) -> FirstStage:
        """Trained again on every known match, once the figures are taken."""
        return self._finished(np.flatnonzero(self._all.is_known))

    def _finished(self, rows: np.ndarray) -> FirstStage:
        stage = self._trained(rows)
        # Each job counts the terms of its own tables, so it will know their rare ones.
        spelling = stage.spelling.without_rare_terms()
        return dataclasses.replace(stage, spelling=spelling, spelling_share=self._share)

    def _trained(self, rows: np.ndarray) -> FirstStage:
        texts = [self._all.texts[row] for row in rows.tolist()]
        numbers = self._all.numbers[rows]
        return contrast.trained(self._start, texts, numbers, self._seed, bool(self._intents))

    def _terms(self) -> Iterator[Terms]:
        texts = self.entities.texts
        return (self.stage.spelling.read(texts[part]) for part in slices(list(map(len, texts))))

    def _dev_mrr(self, vectors: np.ndarray) -> float:
        entities, total = self.entities, 0.0
        queries = np.flatnonzero(entities.known_in(DEV))
        for some in np.array_split(queries, len(queries) // 256 + 1):
            cosines = np.where(
                simulations.is_searched(entities, some), vectors[some] @ vectors.T, -2
            )
            is_same = entities.numbers[some, None] == entities.numbers
            best = np.where(is_same, cosines, -2).max(axis=1, keepdims=True)
            total += np.sum(1 / (1 + np.sum(cosines > best, axis=1)))
        return total

    def _figures(self, simulation: Simulation, odds: np.ndarray) -> dict[str, Any]:
        """The model's figure beside the first stage's and TF-IDF's."""
        baseline = self._tfidf_search()
        methods = {
            "model": (simulation, figures.answers(simulation, odds)),
            "first_stage": (simulation, figures.answers(simulation, simulation.found.cosines)),
            "tfidf": (baseline, figures.answers(baseline, baseline.found.cosines)),
            "recall": (simulation, figures.retrieved(simulation)),
        }
        found = {}
        for split, part in PARTS.items():
            tallies = {name: figures.tally(self.entities, part, *x) for name, x in methods.items()}
            recall = tallies.pop("recall").f1
            gains = tallies["model"].resampled() - tallies["tfidf"].resampled()
            found[split] = {
                "recall": recall,
                "units": len(tallies["model"].due),
                **{name: figures.with_interval(each) for name, each in tallies.items()},
                "gain_interval": np.quantile(gains, [0.025, 0.975]).tolist(),
            }
        return found

    def _tfidf_search(self) -> Simulation:
        entities, spelling = self.entities, self.stage.spelling
        weights = sparse.vstack([spelling.tfidf(x, "trigrams") for x in self._terms()], "csr")
        weights = weights[:, np.unique(weights.indices)]
        return simulations.search_simulation(
            entities, lambda x: (weights @ weights[x].toarray().T).T, None
        )


def _untrained_stage(texts: list[str], settings: Settings) -> FirstStage:
    vectors = None if settings.vectors == NONE else settings.vectors
    _, rules, pieces = pretrained.subwords_for(texts, vectors)
    if vectors is not None and pretrained.is_file(vectors):
        # Picking out the file's rows for rare words would show that the training text has them.
        documents = Counter(word for words in Reader(rules)(texts).texts for word in set(words))
        common = WordCounts(documents, len(texts)).common(len(documents))
        pieces = pretrained.read_pieces(vectors, rules, None, set(common), _OTHER_WORDS)
    return FirstStage.untrained(rules, pieces).counting(texts)
