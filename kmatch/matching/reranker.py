"""What matching asks of a model of pairs, and how its ONNX form answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from kmatch import console
from kmatch.errors import InputError
from kmatch.evaluation.score_metrics import shares
from kmatch.inference.cores import cores
from kmatch.inference.model import Model
from kmatch.store import names
from kmatch.store import reranker as reranker_file

# A pair's cost grows with the product of its lengths. This is about 500 words, as BERT reads.
MAX_RERANKED_CHARACTERS = 3000

_PAIRS_AT_ONCE = 10_000


class PairScorer(Protocol):
    """Any model of pairs, as a probability of a match."""

    @property
    def threshold(self) -> float:
        """The probability from which the model itself calls a pair a match."""

    def score(self, texts1: list[str], texts2: list[str]) -> np.ndarray:
        """Each pair's probability, from 0 to 1."""

    def files(self) -> dict[str, bytes]:
        """What an index stores of it, by name."""


def rerank(scorer: PairScorer, texts1: Sequence[str], texts2: Sequence[str]) -> np.ndarray:
    """Scores any number of pairs, in bounded memory and a bounded time for each."""
    probabilities = np.empty(len(texts1))
    with console.progress("Reranking", len(texts1), shown=len(texts1) > _PAIRS_AT_ONCE) as advance:
        for start in range(0, len(texts1), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            probabilities[part] = scorer.score(_openings(texts1[part]), _openings(texts2[part]))
            advance(len(probabilities[part]))
    return probabilities


def _openings(texts: Sequence[str]) -> list[str]:
    return [text[:MAX_RERANKED_CHARACTERS] for text in texts]


class OnnxScorer:
    """A `PairScorer` that needs no TensorFlow.

    Args:
        content: The file of a reranker's ONNX form.
        source: What messages call it.
    """

    def __init__(self, content: bytes, source: Path) -> None:
        stored = reranker_file.from_bytes(content, source)
        try:
            self._model = Model(stored.about, stored.files, cores())
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise InputError(
                f"{source}: its reranker is damaged ({error!s:.120}). {reranker_file.REMEDY}"
            ) from error
        self._content, self._label_weights = content, np.array(stored.label_weights)
        self.threshold = 0.5 if self._model.threshold is None else self._model.threshold

    def score(self, texts1: list[str], texts2: list[str]) -> np.ndarray:
        predictions = self._model.answer(texts1, texts2).predictions
        if self._model.scale:
            probabilities = shares(predictions, self._model.scale)
        else:
            probabilities = predictions @ self._label_weights
        # The default model's graph gives NaN for a text with no word, which matches nothing.
        return np.nan_to_num(probabilities)

    def files(self) -> dict[str, bytes]:
        return {names.RERANKER: self._content}
