"""The model that a command names, loaded only when it has to be."""

import functools
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import kmatch
from kmatch import console
from kmatch.data import Pairs
from kmatch.data.description import Reading
from kmatch.errors import KmatchError
from kmatch.model.loading import locate
from kmatch.model.tasks import Task, task_for

if TYPE_CHECKING:
    from kmatch.model.scored import Scored

_CHUNK_ROWS, _CHUNK_CHARACTERS = 4096, 8_000_000
_LISTED = 5

Row = tuple[str, str, Sequence[str]]
"""Two texts, and the cells that travel with them."""


class Prediction(NamedTuple):
    """What a model says of one pair: its task's record, and whether the pair was cut."""

    record: dict[str, Any]
    truncated: bool


class StoredModel:
    """A run folder, `.keras` file or reranker. A saved model tells its labels without loading."""

    def __init__(self, source: str) -> None:
        self._source = source
        place = locate(source)
        self._config = _read_config(place) if isinstance(place, Path) else {}

    @functools.cached_property
    def model(self) -> "kmatch.Matcher":
        """The model itself. This is where TensorFlow is imported."""
        with console.progress("Loading the model"):
            return kmatch.load(self._source, compile=False)

    @functools.cached_property
    def task(self) -> Task:
        """What it predicts."""
        if not (config := self._config):
            return self.model.task
        return task_for(config["labels"], config["positive_label"], config.get("scale"))

    @property
    def seed(self) -> int:
        """The seed that it was trained with."""
        return self._config.get("seed") or 0

    def score(self, pairs: Pairs) -> "Scored":
        """Scores all pairs at once, as training does for its report."""
        model = self.model
        import keras

        from kmatch.model import scoring
        from kmatch.model.feed import PairBatches
        from kmatch.model.matcher import SCORE_BATCH

        with console.progress("Scoring", len(pairs)) as advance:
            feed = PairBatches(model.feeder, pairs, SCORE_BATCH)
            tick = keras.callbacks.LambdaCallback(
                on_predict_batch_end=lambda batch, logs: advance(len(feed.sorted_batches[batch]))
            )
            return scoring.from_logits(model, feed, model.feed_logits(feed, callbacks=[tick]))

    def predictions(
        self, rows: Iterable[Row], advance: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[Row, Prediction]]:
        """Scores rows in order and in bounded memory."""
        model = self.model
        from kmatch.model import scoring

        for chunk in _chunks(rows):
            texts1, texts2, _ = zip(*chunk, strict=True)
            scored = scoring.score(model, Pairs(texts1, texts2))
            if not np.isfinite(scored.probabilities).all():
                raise KmatchError(f"{self._source}: a score is not a number. Train it again.")
            records = model.task.records(scored.probabilities, scored.predicted)
            yield from zip(chunk, map(Prediction, records, scored.truncated.tolist()), strict=True)
            advance(len(chunk))

    def warn_of_new_fields(self, reading: Reading | None) -> None:
        """Says so if a model of kmatch 0.1 is about to get fields that 0.1 never joined."""
        is_old = self._config.get("format_version") == 1
        if (
            is_old
            and reading
            and any(reading.fields.get(side, [])[1:] for side in ("text1", "text2"))
            and not reading.shape
        ):
            console.warn(
                f"{reading.source}: each side now joins several columns, but this model is from "
                "kmatch 0.1, which read one. For the scores that it gave then, name the columns "
                "that it was trained on with --columns."
            )

    def warn_of_cuts(self, places: Sequence[int], total: int, unit: str) -> None:
        """Says which of `total` pairs were cut. `places` are their numbers, as a row or line."""
        if not places:
            return
        limit = f"the model's limit of {self.model.encoder.preprocessor.max_length:,} tokens"
        if total == 1:
            console.warn(f"The pair was cut at {limit}.")
            return
        listed = ", ".join(map(str, places[:_LISTED]))
        console.warn(
            f"Cut {len(places):,} of {total:,} pairs at {limit}: "
            f"{unit}{'s' * (len(places) > 1)} {listed}{' and more' * (len(places) > _LISTED)}."
        )


def _read_config(path: Path) -> dict[str, Any]:
    """The arguments for `Matcher` in a `.keras` file that `locate` has found sound."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("config.json"))["config"]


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
