"""The two kinds of model that an index can hold, behind one interface."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from kmatch.matching.first_stage import FirstStage
from kmatch.matching.records.job import Guidance
from kmatch.matching.records.trained import RERANKER, start_and_evidence
from kmatch.matching.search.corpus import Corpus, Ranking
from kmatch.matching.search.embedder import Embedder
from kmatch.matching.search.hybrid import HybridRanker
from kmatch.matching.search.trained import IntentRanker, RowRanker
from kmatch.matching.trained_model import TrainedModel
from kmatch.store.first_stage import Sides, StoredFirstStage
from kmatch.tables.column_names import name_key

# With no run, vectors are all that the counts are for.
_COUNTED = ("trigrams",)


class Ranker(Protocol):
    """Answers queries from one corpus."""

    @property
    def threshold(self) -> float:
        """The probability from which a row is a match."""

    @property
    def intents(self) -> np.ndarray | None:
        """As for `ExactRules`."""

    @property
    def intent_column(self) -> str | None:
        """The column that `intents` come from."""

    def rank(self, queries: Sequence[str], top: int) -> list[Ranking]:
        """At least the `top` best texts of each query, if there are so many."""


@dataclasses.dataclass(frozen=True)
class Pretrained:
    """What searches with no run: subword vectors and spelling, or else an embedder."""

    stage: FirstStage
    embedder: Embedder | None = None
    cuts_passages = True

    @property
    def fields(self) -> Sides:
        return ()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return (self.embedder or self.stage).encode(texts)

    def ranker(self, corpus: Corpus) -> Ranker:
        if self.embedder:
            return HybridRanker(
                corpus, self.embedder.encode_queries, self.embedder.unrelated_cosine
            )
        return HybridRanker(corpus, self.stage.encode)

    def guidance(self) -> Guidance | None:
        return None

    def counting(self, texts: Sequence[str]) -> "Pretrained":
        return self if self.embedder else Pretrained(self.stage.counting(texts, _COUNTED))

    def forgetting(self, gone: Sequence[str], kept: Iterable[str]) -> "Pretrained":
        return dataclasses.replace(self, stage=self.stage.forgetting(gone, kept, _COUNTED))

    def to_stored(self) -> tuple[StoredFirstStage, dict[str, bytes]]:
        return self.stage.to_stored(), self.embedder.files if self.embedder else {}


@dataclasses.dataclass(frozen=True)
class Trained:
    """A run or a reranker. It reads whole rows, as it did in training."""

    model: TrainedModel
    cuts_passages = False

    @property
    def stage(self) -> FirstStage:
        return self.model.first_stage

    @property
    def fields(self) -> Sides:
        return self.model.fields

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.encode(texts)

    def ranker(self, corpus: Corpus) -> Ranker:
        scorer, schema = self.model.intent_scorer, corpus.rows.schema
        columns = {name_key(name): name for name in schema.columns}
        if scorer and (column := columns.get(name_key(scorer.column))):
            return IntentRanker(corpus, self.stage, scorer, column)
        return RowRanker(corpus, self.model)

    def guidance(self) -> Guidance | None:
        return Guidance(*start_and_evidence(self.model, "link"))

    def counting(self, texts: Sequence[str]) -> "Trained":
        return self.with_stage(self.stage.counting(texts))

    def forgetting(self, gone: Sequence[str], kept: Iterable[str]) -> "Trained":
        return self.with_stage(self.stage.forgetting(gone, kept))

    def with_stage(self, stage: FirstStage) -> "Trained":
        return Trained(dataclasses.replace(self.model, load_first_stage=lambda _: stage))

    def to_stored(self) -> tuple[StoredFirstStage, dict[str, bytes]]:
        model = self.model
        reranks_records = any(x["weights"].get(RERANKER) for x in model.record_weights.values())
        is_needed = model.needs_reranker() or reranks_records
        return model.to_stored(), model.load_reranker().files() if is_needed else {}


SearchModel = Pretrained | Trained
