"""RMIB's interaction term."""

from typing import Any

import keras
from keras import ops

from kmatch.match import Match, Tensor
from kmatch.objectives.bounds import donsker_varadhan
from kmatch.objectives.objective import Objective


@keras.saving.register_keras_serializable(package="kmatch")
class Interaction(Objective):
    """Makes the two codes of a pair inform each other.

    `loss = -weight * DV(z1; z2)`. The critic ends in a sigmoid, which keeps the bound under 1. A
    fake takes `z2` from a pair that shares neither text.

    Args:
        weight: RMIB's `a2`. By default it is set from the gradients, and is at most 0.02.
        units: The width of the critic's hidden layer.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, objectives=[Interaction(0.02)])
    """

    def __init__(self, weight: float | None = None, *, units: int = 200, **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)
        self.hidden = keras.layers.Dense(units, "relu")
        self.score = keras.layers.Dense(1, "sigmoid", dtype="float32")

    def call(self, match: Match) -> dict[str, Tensor]:
        code1, code2 = match.codes
        others, has_other = self.draw_others(*match.fingerprints)
        real, fake = (
            self.score(self.hidden(ops.concatenate([code1, partner], -1)))
            for partner in (code2, ops.take(code2, others, axis=0))
        )
        return {"interaction": -donsker_varadhan(real, fake, has_other)}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.hidden.units}
