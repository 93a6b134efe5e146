"""Any model of pairs as a probability of a match."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from kmatch import console

if TYPE_CHECKING:
    from kmatch.exporting.fastest import InKeras
    from kmatch.model.matcher import Matcher

_PAIRS_AT_ONCE = 20_000


class Reranker:
    """Scores pairs from 0 to 1, in the fastest runtime that is installed.

    Attributes:
        threshold: The model's own for two classes, and otherwise a half.
    """

    def __init__(self, model: "Matcher") -> None:
        self.model = model
        model.task.are_matches(np.zeros(0))  # Refuses at once labels of which none means a match.
        self.threshold = 0.5 if model.positive is None else model.calibration.threshold

    def __call__(self, texts1: list[str], texts2: list[str]) -> np.ndarray:
        found = np.empty(len(texts1))
        is_long = len(found) > _PAIRS_AT_ONCE
        with console.progress("Reranking", len(found), shown=is_long) as advance:
            for start in range(0, len(found), _PAIRS_AT_ONCE):
                part = slice(start, start + _PAIRS_AT_ONCE)
                predicted = self._scorer.predict(texts1[part], texts2[part])
                found[part] = self.model.task.match_strength(predicted)
                advance(len(predicted))
        return found

    @functools.cached_property
    def _scorer(self) -> "InKeras":
        from kmatch.exporting.fastest import fastest  # It imports TensorFlow.

        return fastest(self.model)
