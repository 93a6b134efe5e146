"""A check on TIM's estimate: a critic that is given nothing to find."""

import dataclasses

import keras
from keras import ops

from kmatch.match import Match, Tensor
from kmatch.objectives import TIM


@keras.saving.register_keras_serializable(package="kmatch-results")
class ShuffledTIM(TIM):
    """`TIM`, with each text's parts set beside the vector of another text of the batch."""

    def call(self, match: Match) -> dict[str, Tensor]:
        sides = [
            dataclasses.replace(side, vector=ops.take(side.vector, self.draw_others(prints)[0], 0))
            for side, prints in zip(match.sides, match.fingerprints, strict=True)
        ]
        return super().call(dataclasses.replace(match, sides=(sides[0], sides[1])))
