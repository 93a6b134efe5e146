"""A Keras model as the reranker of link, dedupe and search, and its ONNX form for storing."""

import dataclasses
import itertools
import tempfile
from pathlib import Path

import numpy as np

from kmatch import atomic, console
from kmatch.errors import InputError
from kmatch.exporting import metadata
from kmatch.exporting.check import tolerance_for
from kmatch.exporting.onnx_export import short_graph, writer
from kmatch.exporting.onnx_export.check import TOLERANCE
from kmatch.inference.batches import SHORT_PRODUCT
from kmatch.inference.limits import NO_LIMITS
from kmatch.matching.reranker import OnnxScorer, PairScorer
from kmatch.model.matcher import Matcher
from kmatch.store import names
from kmatch.store import reranker as reranker_file

_SAMPLE_TEXTS = ("How do I reset my password?", "Acme KX-670 phone, black, $49.99", "a dog runs")


def pair_scorer(model: Matcher) -> PairScorer:
    """The quickest way to score pairs with a model that is in memory."""
    model.task.are_matches(np.zeros(0))  # Refuses at once labels of which none means a match.
    if _has_short_graph(model):  # It is ready sooner than Keras has traced, and faster after.
        return OnnxScorer(_onnx_form(model), Path(names.MODEL))
    return KerasScorer(model)


def write_onnx_form(scorer: PairScorer, run: Path) -> None:
    """Lets a run rerank without TensorFlow, if its model has an ONNX form."""
    if content := scorer.files().get(names.RERANKER):
        with atomic.writing(run / names.RERANKER) as draft:
            draft.write_bytes(content)


class KerasScorer:
    """A `PairScorer` that runs the model itself."""

    def __init__(self, model: Matcher) -> None:
        self._model = model
        self.threshold = 0.5 if model.positive is None else model.calibration.threshold

    def score(self, texts1: list[str], texts2: list[str]) -> np.ndarray:
        return self._model.task.match_strength(self._model.predict((texts1, texts2), verbose=0))

    def files(self) -> dict[str, bytes]:
        try:
            return self._checked_onnx_scorer().files()
        except InputError as error:
            console.note(f"The reranker has no ONNX form, so it will need TensorFlow. {error}")
        with tempfile.TemporaryDirectory(prefix="kmatch-") as folder:
            self._model.save(path := Path(folder, names.MODEL))
            return {names.MODEL: path.read_bytes()}

    def _checked_onnx_scorer(self) -> OnnxScorer:
        converted = OnnxScorer(_onnx_form(self._model), Path(names.MODEL))
        texts1, texts2 = map(list, zip(*itertools.permutations(_SAMPLE_TEXTS, 2), strict=True))
        gap = np.abs(converted.score(texts1, texts2) - self.score(texts1, texts2)).max()
        if gap > tolerance_for(self._model, TOLERANCE):
            raise InputError(f"Converting it moves its probabilities by {gap:.2g}.")
        return converted


def _has_short_graph(model: Matcher) -> bool:
    # A subclass may compute something else.
    return type(model) is Matcher and short_graph.suits(model)


def _onnx_form(model: Matcher) -> bytes:
    """The default model needs only its short graph, which is quick to make, if pairs are cut."""
    is_short = _has_short_graph(model)
    limits = dataclasses.asdict(NO_LIMITS)
    if is_short:
        limits["max_length_product"] = SHORT_PRODUCT
    label_weights = model.task.match_strength(np.eye(len(model.labels))) if model.labels else ()
    stored = reranker_file.StoredReranker(
        about=metadata.describe(model) | {"limits": limits},
        files=writer.files(model, general=not is_short),
        label_weights=list(map(float, label_weights)),
    )
    return reranker_file.to_bytes(stored)
