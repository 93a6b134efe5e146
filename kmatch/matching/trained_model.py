"""A trained model as link, dedupe and search use it. It needs no TensorFlow."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kmatch.matching.candidate_scorer import CandidateScorer
from kmatch.matching.candidates import NEIGHBOURS, SEARCH_DEPTH, Candidates
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.intents import IntentScorer
from kmatch.matching.reranker import PairScorer, rerank
from kmatch.store.first_stage import Sides, StoredFirstStage


@dataclasses.dataclass(frozen=True)
class TrainedModel:
    """A first stage that finds candidates, and a reranker of pairs. Each is loaded on first use.

    Attributes:
        load_first_stage: Gets the texts to be matched, by which an untrained one picks its vectors.
        load_reranker: It may be called many times, so it should keep what it loads.
        scorer: Search's. With none, the reranker's own probability and threshold decide.
        fields: Those of the left and the right side that it was trained on, if it says.
        folder: The run that it is from, if any.
        record_weights: For link and for dedupe, the arguments of the `Start` that it learned.
        intent_scorer: Takes the place of `scorer` for a table that has its column of intents.
    """

    load_first_stage: Callable[[Sequence[str]], FirstStage]
    load_reranker: Callable[[], PairScorer]
    scorer: CandidateScorer | None = None
    fields: Sides = ()
    folder: Path | None = None
    record_weights: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    intent_scorer: IntentScorer | None = None

    @classmethod
    def from_stored(
        cls,
        stored: StoredFirstStage,
        load_reranker: Callable[[], PairScorer],
        folder: Path | None = None,
    ) -> "TrainedModel":
        """The model of a run on known matches, or of an index."""
        stage = FirstStage.from_stored(stored)
        scorer = CandidateScorer(**stored.scorers["search"]) if stored.scorers else None
        return cls(
            load_first_stage=lambda _: stage,
            load_reranker=functools.cache(load_reranker),
            scorer=scorer,
            fields=stored.fields,
            folder=folder,
            record_weights=stored.record_weights,
            intent_scorer=IntentScorer(**stored.intent_scorer) if stored.intent_scorer else None,
        )

    def to_stored(self) -> StoredFirstStage:
        """All but the reranker."""
        return dataclasses.replace(
            self.first_stage.to_stored(),
            fields=self.fields,
            scorers={"search": dataclasses.asdict(self.scorer)} if self.scorer else {},
            record_weights={job: dict(each) for job, each in self.record_weights.items()},
            intent_scorer=dataclasses.asdict(self.intent_scorer) if self.intent_scorer else None,
        )

    def for_texts(self, texts: Sequence[str]) -> "TrainedModel":
        """A copy for matching these texts, which also tell it which terms are rare."""
        stage = self.load_first_stage(texts).counting(texts)
        return dataclasses.replace(self, load_first_stage=lambda _: stage)

    @functools.cached_property
    def first_stage(self) -> FirstStage:
        """What encodes texts."""
        return self.load_first_stage(())

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """`[texts, width]` float32, each row of length 1, or 0 for a text with no word."""
        return self.first_stage.encode(texts)

    def score_pairs(self, texts1: Sequence[str], texts2: Sequence[str]) -> np.ndarray:
        """The reranker's probability that each pair matches. It reads the start of a long text."""
        return rerank(self.load_reranker(), texts1, texts2)

    @property
    def search_depth(self) -> int:
        """How many candidates a query gets."""
        # A reranker that was never trained on near misses gains errors from more of them.
        return SEARCH_DEPTH if self.scorer else NEIGHBOURS

    def needs_reranker(self) -> bool:
        """Whether `probabilities` asks the reranker."""
        return not self.scorer or self.scorer.reranked is not None

    def probabilities(self, found: Candidates) -> np.ndarray:
        """Each candidate's probability of being a match."""
        if not self.scorer:
            return self.score_pairs(*found.texts(np.arange(len(found))))
        spelling = self.first_stage.spelling
        similarities = spelling.similarities(found.texts1, found.texts2, found.rows, found.columns)
        return self.scorer.probabilities(found, similarities, self.score_pairs)

    def threshold(self) -> float:
        """The probability from which a candidate is a match."""
        return self.scorer.threshold if self.scorer else self.load_reranker().threshold
