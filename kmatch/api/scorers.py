"""A Keras model or an ONNX export, as one thing that scores rows. It is loaded when needed."""

import abc
import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import InputError, KmatchError
from kmatch.inference import export
from kmatch.inference.cores import cores
from kmatch.inference.limits import NO_LIMITS
from kmatch.model.saved import Saved
from kmatch.model.scored import Scored
from kmatch.model.tasks import Task, task_for
from kmatch.store import names
from kmatch.tables.field_names import FieldNames

if TYPE_CHECKING:
    from kmatch.inference.model import Model

_CHUNK_ROWS, _CHUNK_CHARACTERS = 4096, 8_000_000
_LISTED = 5

Row = tuple[str, str, Sequence[Any]]
"""Two texts, and the cells that travel with them."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Prediction:
    """What a model says of one pair.

    Attributes:
        label: The class that it decides for, by its threshold if it has two; None for scores.
        probabilities: Each class's probability.
        score: What a model of scores answers; None for classes.
        truncated: Whether the pair was cut at a limit on length.
        stage: 1 if the small model answered, and 2 if its assistant joined in; None if it has none.
    """

    label: str | None = None
    probabilities: dict[str, float] = dataclasses.field(default_factory=dict)
    score: float | None = None
    truncated: bool = False
    stage: int | None = None


class Scorer(abc.ABC):
    """Scores rows as they stream by. Messages call it `name`."""

    name: str
    task: Task
    fields: FieldNames | None
    is_assisted: bool

    @property
    @abc.abstractmethod
    def threshold(self) -> float:
        """The probability from which a pair is a match."""

    @property
    @abc.abstractmethod
    def limit(self) -> str:
        """What long pairs are cut at, in words."""

    @abc.abstractmethod
    def _score(self, texts1: Sequence[str], texts2: Sequence[str]) -> Scored: ...

    def predictions(
        self, rows: Iterable[Row], advance: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[Row, Prediction]]:
        """Scores rows in order and in bounded memory."""
        for chunk in _chunks(rows):
            texts1, texts2, _ = zip(*chunk, strict=True)
            found = self._score(texts1, texts2)
            if not np.isfinite(found.probabilities).all():
                raise KmatchError(f"{self.name}: a score is not a number. Train it again.")
            records = self.task.records(found.probabilities, found.predicted)
            stages = [None] * len(chunk) if found.stages is None else found.stages.tolist()
            flagged = zip(records, found.truncated.tolist(), stages, strict=True)
            answers = (Prediction(**x, truncated=cut, stage=stage) for x, cut, stage in flagged)
            yield from zip(chunk, answers, strict=True)
            advance(len(chunk))

    def warn_of_cuts(self, places: Sequence[int], total: int, unit: str) -> None:
        """Says which of `total` pairs were cut. `places` are their numbers, as a row or line."""
        if not places:
            return
        if total == 1:
            console.warn(f"The pair was cut at {self.limit}.")
            return
        listed = ", ".join(map(str, places[:_LISTED]))
        console.warn(
            f"Cut {len(places):,} of {total:,} pairs at {self.limit}: "
            f"{unit}{'s' * (len(places) > 1)} {listed}{' and more' * (len(places) > _LISTED)}."
        )


class MatcherScorer(Scorer):
    """A `Matcher`, or the name of a saved one."""

    def __init__(self, source: Any) -> None:
        is_named = isinstance(source, str | os.PathLike)
        if not (is_named or hasattr(source, "feeder")):
            raise InputError(f"The model is a path or a Matcher, not a {type(source).__name__}.")
        self._source = Saved(source) if is_named else source
        self.name = str(source) if is_named else "The model"
        self.task, self.fields = self._source.task, self._source.fields
        self.is_assisted = self._source.is_assisted if is_named else source.assistant is not None

    @property
    def model(self) -> Any:
        """The `Matcher`, which imports TensorFlow."""
        return self._source.model if isinstance(self._source, Saved) else self._source

    @property
    def threshold(self) -> float:
        return float(self.model.calibration.threshold)

    @property
    def limit(self) -> str:
        return f"the model's limit of {self.model.max_length:,} tokens"

    def _score(self, texts1: Sequence[str], texts2: Sequence[str]) -> Scored:
        model = self.model
        from kmatch.model import scoring

        return scoring.score(model, Pairs(texts1, texts2))


class ExportScorer(Scorer):
    """An ONNX export, which needs no TensorFlow."""

    limit = "the export's limits on length"

    def __init__(self, lite: "Model", name: str) -> None:
        self._lite, self.name, self.fields = lite, name, lite.fields
        self.task = task_for(lite.labels, lite.positive_label, lite.scale)
        self.is_assisted = lite.assistant is not None

    @property
    def threshold(self) -> float:
        return 0.5 if self._lite.threshold is None else self._lite.threshold

    def _score(self, texts1: Sequence[str], texts2: Sequence[str]) -> Scored:
        answer = self._lite.answer(texts1, texts2)
        predicted = answer.predictions
        if self.task.labels:
            predicted = self.task.decide(predicted, np.float32(self.threshold))
        return Scored(answer.predictions, predicted, answer.truncated, stages=answer.stages)


def open_scorer(model: Any) -> Scorer:
    """Takes what `kmatch.load` or `kmatch_lite.load` takes, or what they return."""
    if isinstance(model, str | os.PathLike) and (version := _onnx_version(model)):
        from kmatch.inference.model import opened

        # Its limits on a text hold, but a file is not a request.
        lifted = {k: v for k, v in dataclasses.asdict(NO_LIMITS).items() if "request" in k}
        return ExportScorer(opened(version, cores(), **lifted), str(model))
    return ExportScorer(model, "The export") if hasattr(model, "answer") else MatcherScorer(model)


def _onnx_version(source: str | os.PathLike[str]) -> Path | None:
    """The ONNX export that `source` is, or has as its newest version."""
    if Path(source, names.MODEL).expanduser().exists():
        return None
    try:
        version = export.newest_version(source)
    except (InputError, OSError):
        return None
    is_onnx = any((version / name).exists() for name in (export.TEXT, export.SHORT_GRAPH))
    return version if is_onnx else None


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
