"""A saved model, loaded only when it has to be."""

import functools
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

import kmatch
from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import InputError
from kmatch.evaluation.calibration import Calibration
from kmatch.model.loading import locate
from kmatch.model.scored import Scored
from kmatch.model.tasks import Task, task_for
from kmatch.store import names
from kmatch.store.runs import read_if_whole
from kmatch.tables.field_names import FieldNames


class Saved:
    """A run folder, `.keras` file or reranker. A saved model tells its labels without loading.

    Attributes:
        source: What it was named by.
        file: The `.keras` file; None for a reranker.
        folder: The folder of the run that it belongs to, if any.
        config: The arguments for `Matcher` in the file; empty for a reranker.
    """

    def __init__(self, source: str | os.PathLike[str]) -> None:
        if not isinstance(source, str | os.PathLike):
            raise InputError("Name a saved model: a run folder or a .keras file. Save yours first.")
        self.source = os.fspath(source)
        place = locate(source)
        self.file = place if isinstance(place, Path) else None
        self.folder = self.file.parent if self.file and self.file.name == names.MODEL else None
        self.config = _read_config(self.file) if self.file else {}

    @functools.cached_property
    def model(self) -> "kmatch.Matcher":
        """The model itself. This is where TensorFlow is imported."""
        with console.progress("Loading the model"):
            return kmatch.load(self.source, compile=False)

    @functools.cached_property
    def task(self) -> Task:
        if not (config := self.config):
            return self.model.task
        return task_for(config["labels"], config["positive_label"], config.get("scale"))

    @property
    def fields(self) -> FieldNames | None:
        """The columns that it reads, if it was trained on a table."""
        return FieldNames.from_json(self.config.get("fields"))

    @property
    def is_assisted(self) -> bool:
        """Whether it has a second stage."""
        return "assistant" in self.config

    @functools.cached_property
    def report(self) -> dict[str, Any]:
        """Its run's `report.json`, or nothing if it has none that can be read."""
        return self._read(names.REPORT)

    @functools.cached_property
    def record(self) -> dict[str, Any]:
        """Its run's `run.json`, likewise."""
        return self._read(names.RECORD)

    def _read(self, name: str) -> dict[str, Any]:
        return read_if_whole(self.folder / name) if self.folder else {}

    @property
    def seed(self) -> int:
        return self.config.get("seed") or 0

    def score(self, pairs: Pairs) -> Scored:
        """Scores all pairs at once, as training does for its report."""
        return self.score_with_logits(pairs)[0]

    def score_with_logits(self, pairs: Pairs) -> tuple[Scored, np.ndarray]:
        """`score`, and the logits before the temperature."""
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
            logits = model.read(feed, callbacks=[tick])
        return scoring.from_logits(model, feed, logits), logits.values

    def save_with(self, fitted: Calibration, path: Path) -> None:
        """Saves a copy of the model with another temperature and threshold."""
        model, own = self.model, self.model.calibration
        try:
            model.temperature, model.threshold = fitted.temperature, fitted.threshold
            model.save(path)
        finally:
            model.temperature, model.threshold = own.temperature, own.threshold


def _read_config(path: Path) -> dict[str, Any]:
    """The arguments for `Matcher` in a `.keras` file that `locate` has found sound."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("config.json"))["config"]
