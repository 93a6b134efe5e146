"""What every objective offers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from kmatch.data.label_kinds import NEEDS_CLASSES
from kmatch.errors import InputError
from kmatch.layers.part import Part
from kmatch.match import Match, Tensor


@dataclass(frozen=True)
class Estimate:
    """Marks a scalar that an objective wants logged, but not added to the loss."""

    value: Tensor


class Objective(Part):
    """Adds named terms to the training loss. It owns its critic, and is never exported.

    A subclass writes `call`, and adds its own arguments to `get_config`.

    Args:
        weight: What each term is multiplied by. Terms are logged before that. With `None`, each
            step sets each term's weight from its gradient, and logs it as `weight_TERM`.

    Attributes:
        needs_codes: Whether the default head must have a Gaussian bottleneck.
        needs_classes: Whether it reads the labels as classes, and so cannot train on scores.
        gradient_share: With no `weight`, the most that a term's gradient may be of the task's.
            Both are measured at the encoder's output.
        largest_weight: With no `weight`, that of a term which stays within its share anyway.
    """

    needs_codes = False
    needs_classes = False
    gradient_share = 0.05
    largest_weight = 0.02

    def __init__(self, weight: float | None = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if weight is not None and not (math.isfinite(weight) and weight >= 0):
            raise InputError(f"An objective's weight must be zero or more, not {weight}.")
        self.weight = weight

    def __call__(self, match: Match, **kwargs: Any) -> dict[str, Tensor]:
        if not self.built:
            # Not sooner: a variable starts TensorFlow, and then no cluster can be set up.
            self.seed_generator = keras.random.SeedGenerator()
        # Keras takes nothing but tensors by position.
        return super().__call__(match=match, **kwargs)

    def call(self, match: Match) -> dict[str, Tensor]:
        """Returns scalar terms by name, each a mean over the batch."""
        raise NotImplementedError

    def parts(self) -> list["Objective"]:
        """The objectives to call: this one, or those that it combines."""
        return [self]

    def check_labels(self, labels: Sequence[str]) -> None:
        """Refuses a model with no classes, if this objective needs them."""
        if not labels and any(part.needs_classes for part in (self, *self.parts())):
            raise InputError(NEEDS_CLASSES.format(type(self).__name__))

    def draw_others(self, *fingerprints: Tensor) -> tuple[Tensor, Tensor]:
        """Draws for each row another that differs from it in each of `fingerprints`.

        Returns the rows drawn, and a float for each row: 1 if it has such another, else 0.
        """
        stacked = ops.stack(fingerprints)
        allowed = ops.all(ops.not_equal(stacked[:, :, None], stacked[:, None]), axis=0)
        lots = keras.random.uniform(ops.shape(allowed), dtype="float32", seed=self.seed_generator)
        others = ops.argmax(ops.where(allowed, lots, -1.0), axis=1)
        return others, ops.cast(ops.any(allowed, axis=1), "float32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "weight": self.weight}
