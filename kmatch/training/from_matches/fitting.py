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
from kmatch.matching.spelling import slices
from kmatch.matching.terms import Reader, Terms
from kmatch.text.rarity import WordCounts
from kmatch.text.vectors import NONE
from kmatch.training.from_matches import contrast, figures, simulations
from kmatch.training.from_matches.entities import DEV, PARTS, TEST, TRAIN, Entities
from kmatch.training.from_matches.scorer_fitting import Rerank, ScorerFitter
from kmatch.training.settings import Settings

_SPELLING_SHARES = (0.3, 0.5, 0.15, 0.7)
_OTHER_WORDS = 50_000


class Fitting:
    """Trains a first stage on the training split. Its `vectors` are those of `entities`, which of
    very large tables are a part."""

    def __init__(self, entities: Entities, settings: Settings) -> None:
        self._all, self._seed = entities, settings.seed
        self._start = _untrained_stage(entities.texts, settings)
        self._stage = self._trained(TRAIN)
        if len(entities) > simulations.MOST_ROWS:
            rows = simulations.simulated_rows(
                entities, self._stage.encode(entities.texts), self._seed
            )
            console.note(
                f"The reranker and the figures use {len(rows):,} of the {len(entities):,} rows: "
                "some with a known match, and their nearest neighbours."
            )
            entities = entities.take(rows)
        self.entities = entities
        halves = [(self._stage.meaning(x), self._stage.sketch(x)) for x in self._terms()]
        meaning, sketch = map(np.concatenate, zip(*halves, strict=True))
        self._share = max(_SPELLING_SHARES, key=lambda x: self._dev_mrr(mixed(meaning, sketch, x)))
        self.vectors = mixed(meaning, sketch, self._share)

    def scorers(self, rerank: Rerank) -> tuple[dict[str, CandidateScorer], dict[str, Any]]:
        """Each job's scorer, and the figures for the report."""
        scorers: dict[str, CandidateScorer] = {}
        jobs = {}
        for job in simulations.jobs_of(self.entities):
            with console.progress(f"Fitting {job}"):
                some = simulations.simulations_of(job, self.entities, self.vectors, self._seed)
                fitter = ScorerFitter.of(self.entities, some, self._stage.spelling)
                scorer, about, scores = fitter.fit_and_measure(rerank)
                jobs[job] = about | self._figures(fitter, scores, scorer.threshold)
                scorers[job] = fitter.refitted(scorer)
        scorers.setdefault("link", scorers["dedupe"])
        return scorers, {
            "rows": len(self.entities),
            "known_rows": int(self.entities.is_known.sum()),
            "one_to_one": self.entities.is_one_to_one,
            "spelling_share": self._share,
            "jobs": jobs,
        }

    def final_stage(self) -> FirstStage:
        """Trained again on every known match, once the figures are taken."""
        stage = self._trained(TRAIN, DEV, TEST)
        # Each job counts the terms of its own tables, so it will know their rare ones.
        spelling = stage.spelling.without_rare_terms()
        return dataclasses.replace(stage, spelling=spelling, spelling_share=self._share)

    def _trained(self, *parts: int) -> FirstStage:
        rows = np.flatnonzero(self._all.known_in(*parts))
        texts = [self._all.texts[row] for row in rows.tolist()]
        return contrast.trained(self._start, texts, self._all.numbers[rows], self._seed)

    def _terms(self) -> Iterator[Terms]:
        texts = self.entities.texts
        return (self._stage.spelling.read(texts[part]) for part in slices(list(map(len, texts))))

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

    def _figures(self, fitter: ScorerFitter, scores: Any, threshold: float) -> dict[str, Any]:
        """The model's figure beside the first stage's and TF-IDF's, each at its best on dev."""
        baseline = fitter
        if fitter.job == "search":  # Here finding the candidates is most of the job.
            baseline = self._tfidf_search()
        cosines = [simulation.found.cosines for simulation in fitter.simulations]
        methods = {
            "model": (fitter, scores, threshold),
            "first_stage": (fitter, cosines, fitter.best_threshold(cosines)),
            "tfidf": (baseline, x := baseline.trigram_cosines(), baseline.best_threshold(x)),
        }
        found: dict[str, Any] = {"threshold": threshold}
        recall = fitter.recall()
        for split, part in PARTS.items():
            tallies = {name: each.tally(part, x, at) for name, (each, x, at) in methods.items()}
            gains = tallies["model"].resampled() - tallies["tfidf"].resampled()
            found[split] = {
                "recall": recall[split],
                "units": len(tallies["model"].due),
                **{name: figures.with_interval(each) for name, each in tallies.items()},
                "gain_interval": np.quantile(gains, [0.025, 0.975]).tolist(),
            }
        return found

    def _tfidf_search(self) -> ScorerFitter:
        entities, spelling = self.entities, self._stage.spelling
        weights = sparse.vstack([spelling.tfidf(x, "trigrams") for x in self._terms()], "csr")
        weights = weights[:, np.unique(weights.indices)]
        simulation = simulations.search_simulation(
            entities, lambda x: (weights @ weights[x].toarray().T).T, None
        )
        return ScorerFitter("search", entities, [simulation], [simulation.found.cosines[:, None]])


def _untrained_stage(texts: list[str], settings: Settings) -> FirstStage:
    vectors = None if settings.vectors == NONE else settings.vectors
    _, rules, pieces = pretrained.subwords_for(texts, vectors)
    if vectors is not None and pretrained.is_file(vectors):
        # Picking out the file's rows for rare words would show that the training text has them.
        documents = Counter(word for words in Reader(rules)(texts).texts for word in set(words))
        common = WordCounts(documents, len(texts)).common(len(documents))
        pieces = pretrained.read_pieces(vectors, rules, None, set(common), _OTHER_WORDS)
    return FirstStage.untrained(rules, pieces).counting(texts)
