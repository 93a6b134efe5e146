"""RMIB: Pan et al. 2024, "Representation Matching Information Bottleneck"."""

from typing import Any

import keras

from kmatch.objectives.compression import Compression
from kmatch.objectives.inadequacy import Inadequacy
from kmatch.objectives.interaction import Interaction
from kmatch.objectives.objective import Objective


@keras.saving.register_keras_serializable(package="kmatch")
class RMIB(Objective):
    """`Compression`, `Interaction` and `Inadequacy` together.

    `loss = a1 * (KL(z1) + KL(z2)) - a2 * DV(z1; z2) + a3 * (inadequacy(z1) + inadequacy(z2))`

    A weight that is not given is set at each step from the gradients. The paper has 0.01 to 0.03.
    A weight of zero switches its term off and leaves the head as it is. So `RMIB(a1, 0, 0)` is the
    plain information bottleneck, and `RMIB(0, 0, 0)` is the control to compare with.

    Args:
        a1: The weight of compression.
        a2: The weight of interaction.
        a3: The weight of inadequacy.
        inadequacy: Its form, `"adapter"` or `"adversarial"`.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, objectives=[RMIB(0.03, 0.01, 0.02)])
    """

    needs_codes = True

    def __init__(
        self,
        a1: float | None = None,
        a2: float | None = None,
        a3: float | None = None,
        *,
        inadequacy: str = "adapter",
        **kwargs: Any,
    ) -> None:
        super().__init__(1.0, **kwargs)
        self.compression = Compression(a1)
        self.interaction = Interaction(a2)
        self.inadequacy = Inadequacy(a3, inadequacy)
        self.built = True

    def parts(self) -> list[Objective]:
        return [self.compression, self.interaction, self.inadequacy]

    def get_config(self) -> dict[str, Any]:
        a1, a2, a3 = (part.weight for part in self.parts())
        config = {key: value for key, value in super().get_config().items() if key != "weight"}
        return {**config, "a1": a1, "a2": a2, "a3": a3, "inadequacy": self.inadequacy.form}
