"""The model whose scores a student learns. It is loaded only for pairs that it has not scored."""

import gc
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

import kmatch
from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import InputError
from kmatch.model import loading
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import SCORE_BATCH, Matcher
from kmatch.model.tasks import task_for
from kmatch.training.distillation.score_cache import ScoreCache, pair_keys
from kmatch.training.folder import digest

# The most work that a kill can lose.
_CHUNK_PAIRS = 2048


class Teacher:
    """A run, a `.keras` file or a reranker, as `kmatch.load` takes them.

    Attributes:
        identity: A hash of all that decides its scores.
        is_preset: Whether it is a reranker, whose scores no one has calibrated.
        task: What it predicts. `temperature` is its own too.
    """

    def __init__(self, source: str | os.PathLike[str]) -> None:
        self._place = loading.locate(source)
        self.name = str(self._place if str(self._place).startswith("hf://") else source)
        self.is_preset = isinstance(self._place, str)
        self.identity = _identity(self._place)
        self._cache = ScoreCache(self.identity)
        self._model: Matcher | None = None
        about = self._cache.about() or self._describe()
        self.task = task_for(about["labels"], about["positive_label"], about.get("scale"))
        self.temperature: float = about["temperature"]

    def logits(self, pairs: Pairs) -> np.ndarray:
        """`[pairs, its task's width]`, before its temperature."""
        keys = pair_keys(pairs)
        if missing := self._cache.missing(keys):
            earlier = len(set(keys)) - len(missing)
            rest = f", and has {earlier:,} from before" if earlier else ""
            console.note(f"The teacher scores {len(missing):,} pairs{rest}, in {self._cache.path}.")
            missing.sort(key=lambda row: len(pairs.texts1[row]) + len(pairs.texts2[row]))
            self._score(pairs.take(missing), [keys[row] for row in missing])
        else:
            console.note(f"The teacher's scores are all in {self._cache.path} already.")
        return self._cache.logits(keys)

    def free(self) -> None:
        self._model = None
        gc.collect()  # A model's graphs refer back to it.

    def _loaded(self) -> Matcher:
        if self._model is None:
            self._model = loading.load(self._place, compile=False)
        return self._model

    def _describe(self) -> dict[str, Any]:
        model = self._loaded()
        about = {
            "labels": list(model.labels),
            "positive_label": model.positive_label,
            "scale": model.scale,
            "temperature": model.calibration.temperature,
        }
        self._cache.describe(about)
        return about

    def _score(self, pairs: Pairs, keys: list[bytes]) -> None:
        model, cut = self._loaded(), 0
        with console.progress("Scoring", len(pairs)) as advance:
            for start in range(0, len(pairs), _CHUNK_PAIRS):
                chunk = range(start, min(start + _CHUNK_PAIRS, len(pairs)))
                # Another process may have scored some of them meanwhile.
                if rows := [start + row for row in self._cache.missing(keys[start : chunk.stop])]:
                    feed = PairBatches(model.feeder, pairs.take(rows), SCORE_BATCH)
                    logits = model.feed_logits(feed)
                    if not np.isfinite(logits).all():
                        raise InputError(f"{self.name} gives scores that are not finite.")
                    self._cache.add([keys[row] for row in rows], logits)
                    cut += int(feed.truncated().sum())
                advance(len(chunk))
        if cut:
            limit = model.encoder.preprocessor.max_length
            console.warn(f"The teacher read only the first {limit:,} tokens of {cut:,} pairs.")


def _identity(place: Path | str) -> str:
    if isinstance(place, Path):
        files = [place]
    else:
        from kmatch.hub.preset import Preset

        preset = Preset(place)
        read = ("config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt")
        files = [preset.weights_path(), *(preset.folder / n for n in read if preset.has(n))]
    content = " ".join([kmatch.__version__, *map(digest, files)])
    return hashlib.sha256(content.encode()).hexdigest()[:32]
