"""Knowledge distillation: Hinton et al. 2015."""

import math
from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError
from kmatch.match import Match, Tensor
from kmatch.objectives.objective import Objective

NO_SCORES = (
    "Distillation needs a teacher's scores, and these pairs have none. Train on `Pairs` that have "
    "`teacher_logits`, or give `kmatch.Settings` a `teacher`."
)


@keras.saving.register_keras_serializable(package="kmatch")
class Distillation(Objective):
    """Draws the model's probabilities toward a teacher's.

    `loss = weight * T^2 * KL(softmax(teacher_logits / T) || softmax(logits / T))`, as a mean over
    the pairs that have `teacher_logits`, labelled or not.

    Args:
        weight: Strength of the term, beside 1 for the labels' loss.
        temperature: `T`. Above 1, it brings out how the teacher orders unlikely answers.

    Example:
        >>> model = kmatch.Matcher(encoder, teacher.labels, objectives=[Distillation()])
        >>> model.compile()
        >>> model.fit(pairs.replace(teacher_logits=np.log(teacher.predict(pairs))))
    """

    def __init__(self, weight: float = 1.0, temperature: float = 2.0, **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)
        if not 0 < temperature < math.inf:
            raise InputError(f"The temperature must be above zero, not {temperature}.")
        self.temperature = temperature

    def call(self, match: Match) -> dict[str, Tensor]:
        if match.teacher_logits is None:
            raise InputError(NO_SCORES)
        teacher, student = (
            ops.log_softmax(ops.cast(logits, "float32") / self.temperature)
            for logits in (match.teacher_logits, match.logits)
        )
        divergences = ops.sum(ops.exp(teacher) * (teacher - student), axis=1)
        return {"distillation": self.temperature**2 * ops.mean(divergences * match.teacher_weights)}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "temperature": self.temperature}
