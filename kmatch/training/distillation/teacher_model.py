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
from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.encoders import SBERT
from kmatch.errors import InputError
from kmatch.hub.preset import Preset
from kmatch.hub.reranker import is_classifier
from kmatch.layers.head import Head
from kmatch.model import loading
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import SCORE_BATCH, Matcher
from kmatch.model.tasks import task_for
from kmatch.training.distillation.score_cache import ScoreCache, pair_keys
from kmatch.training.folder import digest

# The most work that a kill can lose.
_CHUNK_PAIRS = 2048
_COSINE_KERNEL = np.array([[-2.0, 2.0]])


class Teacher:
    """A run, a `.keras` file, a reranker or a sentence embedder.

    Attributes:
        identity: A hash of all that decides its scores.
        is_preset: Whether it is one of the last two, whose scores no one has calibrated.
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

    @property
    def public_name(self) -> str:
        """Reports get passed around, so they name the model, and not the folders above it."""
        return self.name if self.name.startswith("hf://") else Path(self.name).absolute().name

    def logits(self, pairs: Pairs) -> np.ndarray:
        """`[pairs, its task's width]`, before its temperature."""
        keys = pair_keys(pairs)
        if missing := self._cache.missing(keys):
            earlier = len(set(keys)) - len(missing)
            rest = f", and has {earlier:,} from before" if earlier else ""
            console.note(f"{self.name} scores {len(missing):,} pairs{rest}, in {self._cache.path}.")
            missing.sort(key=lambda row: len(pairs.texts1[row]) + len(pairs.texts2[row]))
            self._score(pairs.take(missing), [keys[row] for row in missing])
        return self._cache.logits(keys)

    def free(self) -> None:
        self._model = None
        gc.collect()  # A model's graphs refer back to it.

    def model(self) -> Matcher:
        """Loads it, unless it is loaded."""
        if self._model is None:
            self._model = _load(self._place)
        return self._model

    def _describe(self) -> dict[str, Any]:
        model = self.model()
        about = {
            "labels": list(model.labels),
            "positive_label": model.positive_label,
            "scale": model.scale,
            "temperature": model.calibration.temperature,
        }
        self._cache.describe(about)
        return about

    def _score(self, pairs: Pairs, keys: list[bytes]) -> None:
        model, cut = self.model(), 0
        with console.progress("Scoring", len(pairs)) as advance:
            for start in range(0, len(pairs), _CHUNK_PAIRS):
                chunk = range(start, min(start + _CHUNK_PAIRS, len(pairs)))
                # Another process may have scored some of them meanwhile.
                if rows := [start + row for row in self._cache.missing(keys[start : chunk.stop])]:
                    feed = PairBatches(model.feeder, pairs.take(rows), SCORE_BATCH)
                    logits, truncated, _ = model.read(feed)
                    if not np.isfinite(logits).all():
                        raise InputError(f"{self.name} gives scores that are not finite.")
                    self._cache.add([keys[row] for row in rows], logits)
                    cut += int(truncated.sum())
                advance(len(chunk))
        if cut:
            limit = model.max_length
            console.warn(f"{self.name} read only the first {limit:,} tokens of {cut:,} pairs.")


def _load(place: Path | str) -> Matcher:
    """As `kmatch.load`, which an embedder lacks the head for. Its logit is its cosine."""
    if (
        isinstance(place, Path)
        or is_classifier(preset := Preset(place))
        or not preset.has("modules.json")
    ):
        return loading.load(place, compile=False)
    model = Matcher(SBERT.from_preset(place), (NO_MATCH, MATCH), head=Head("cosine", hidden=None))
    model.head.output_layer.assign(_COSINE_KERNEL, np.zeros(2))
    return model


def _identity(place: Path | str) -> str:
    if isinstance(place, Path):
        files = [place]
    elif not place.startswith("hf://"):  # A folder's pooling or prompt may be edited at any time.
        kinds = (".json", ".safetensors", ".txt")
        files = sorted(each for each in Path(place).rglob("*") if each.suffix in kinds)
    else:
        preset = Preset(place)
        read = ("config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt")
        files = [preset.weights_path(), *(preset.folder / n for n in read if preset.has(n))]
    content = " ".join([kmatch.__version__, *map(digest, files)])
    return hashlib.sha256(content.encode()).hexdigest()[:32]
