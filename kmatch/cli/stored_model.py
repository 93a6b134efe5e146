"""The model that a command names, loaded only when it has to be."""

import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import KmatchError
from kmatch.exporting.exported import Exported, is_onnx_export
from kmatch.model.saved import Saved
from kmatch.model.tasks import Task, task_for

_CHUNK_ROWS, _CHUNK_CHARACTERS = 4096, 8_000_000
_LISTED = 5

Row = tuple[str, str, Sequence[str]]
"""Two texts, and the cells that travel with them."""
_Scores = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Probabilities, the task's decisions, and whether each pair was cut."""


class Prediction(NamedTuple):
    """What a model says of one pair: its task's record, and whether the pair was cut."""

    record: dict[str, Any]
    truncated: bool


class Scorer(abc.ABC):
    """Scores rows as they stream by."""

    source: str

    @property
    @abc.abstractmethod
    def task(self) -> Task:
        """What the model's outputs mean."""

    @property
    @abc.abstractmethod
    def threshold(self) -> float:
        """The probability from which a pair is a match."""

    @abc.abstractmethod
    def _score(self, texts1: Sequence[str], texts2: Sequence[str]) -> _Scores: ...

    @abc.abstractmethod
    def _limit(self) -> str: ...

    def predictions(
        self, rows: Iterable[Row], advance: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[Row, Prediction]]:
        """Scores rows in order and in bounded memory."""
        for chunk in _chunks(rows):
            texts1, texts2, _ = zip(*chunk, strict=True)
            probabilities, predicted, truncated = self._score(texts1, texts2)
            if not np.isfinite(probabilities).all():
                raise KmatchError(f"{self.source}: a score is not a number. Train it again.")
            records = self.task.records(probabilities, predicted)
            yield from zip(chunk, map(Prediction, records, truncated.tolist()), strict=True)
            advance(len(chunk))

    def warn_of_cuts(self, places: Sequence[int], total: int, unit: str) -> None:
        """Says which of `total` pairs were cut. `places` are their numbers, as a row or line."""
        if not places:
            return
        limit = self._limit()
        if total == 1:
            console.warn(f"The pair was cut at {limit}.")
            return
        listed = ", ".join(map(str, places[:_LISTED]))
        console.warn(
            f"Cut {len(places):,} of {total:,} pairs at {limit}: "
            f"{unit}{'s' * (len(places) > 1)} {listed}{' and more' * (len(places) > _LISTED)}."
        )


class StoredModel(Saved, Scorer):
    """A saved model, which is loaded when it is first needed."""

    @property
    def threshold(self) -> float:
        return self.model.calibration.threshold

    def _score(self, texts1: Sequence[str], texts2: Sequence[str]) -> _Scores:
        model = self.model
        from kmatch.model import scoring

        scored = scoring.score(model, Pairs(texts1, texts2))
        return scored.probabilities, scored.predicted, scored.truncated

    def _limit(self) -> str:
        return f"the model's limit of {self.model.encoder.preprocessor.max_length:,} tokens"


class ExportedModel(Exported, Scorer):
    """An ONNX export, which needs no TensorFlow."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.source, self.fields = source, self.lite.fields

    @property
    def task(self) -> Task:
        return task_for(self.lite.labels, self.lite.positive_label, self.lite.scale)

    @property
    def threshold(self) -> float:
        return 0.5 if self.lite.threshold is None else self.lite.threshold

    def _score(self, texts1: Sequence[str], texts2: Sequence[str]) -> _Scores:
        predictions, truncated = self.answer(texts1, texts2)
        if not self.task.labels:
            return predictions, predictions, truncated
        return predictions, self.task.decide(predictions, np.float32(self.threshold)), truncated

    def _limit(self) -> str:
        return "the export's limits on length"


def scorer(source: str) -> StoredModel | ExportedModel:
    """The model or the ONNX export that a command names."""
    return ExportedModel(source) if is_onnx_export(source) else StoredModel(source)


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += len(row[0]) + len(row[1]) + sum(map(len, row[2]))
        if len(chunk) == _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
