"""The quickest way to score pairs with a model that is in memory."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from kmatch.exporting import metadata
from kmatch.exporting.limits import NO_LIMITS
from kmatch.model.matcher import Matcher


class InKeras:
    """Scores pairs with the model itself."""

    def __init__(self, model: Matcher) -> None:
        self.model = model

    def predict(self, texts1: Sequence[str], texts2: Sequence[str]) -> np.ndarray:
        """What `Matcher.predict` returns, with its warning if texts are cut."""
        return self.model.predict((texts1, texts2), verbose=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return fastest, (self.model,)


class InLite(InKeras):
    """Scores pairs with kmatch-lite's short graph. Empty and very long texts are left to Keras."""

    def __init__(self, model: Matcher) -> None:
        from kmatch.exporting.onnx_export import writer
        from kmatch.inference.model import Model, cores

        super().__init__(model)
        about = metadata.describe(model) | {"limits": dataclasses.asdict(NO_LIMITS)}
        self._lite = Model(about, writer.files(model, general=False), cores())

    def predict(self, texts1: Sequence[str], texts2: Sequence[str]) -> np.ndarray:
        texts1, texts2 = list(texts1), list(texts2)
        predictions, truncated = self._lite.answer(texts1, texts2)
        is_left = np.isnan(predictions if predictions.ndim == 1 else predictions[:, 0])
        self.model.warn_of_cuts(int(np.sum(truncated & ~is_left)), len(texts1))
        if rows := np.flatnonzero(is_left).tolist():
            left = ([texts[row] for row in rows] for texts in (texts1, texts2))
            predictions[rows] = super().predict(*left)
        return predictions


def fastest(model: Matcher) -> InKeras:
    """Something whose `predict(texts1, texts2)` gives the model's answers, to within 1e-4.

    That is kmatch-lite if the model has the default's layers. It wins even for
    one pair, since it is ready sooner than Keras has traced. It keeps the model's present weights.
    """
    from kmatch.exporting.onnx_export import short_graph

    # A subclass may compute something else, and nothing compares the two here as an export does.
    return InLite(model) if type(model) is Matcher and short_graph.suits(model) else InKeras(model)
