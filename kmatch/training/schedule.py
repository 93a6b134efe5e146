"""The learning rate."""

import keras
from keras import ops

from kmatch.match import Tensor

_FLOOR = 6e-5


class WarmupDecay(keras.optimizers.schedules.LearningRateSchedule):
    """Climbs in a line to `peak`, then falls in a line to reach zero just after `total_steps`.

    With `decay=(factor, steps)` it is multiplied by `factor` every `steps` instead, down to 6e-5.
    """

    def __init__(
        self, peak: float, warmup_steps: float, total_steps: int, decay: tuple[float, float] | None
    ) -> None:
        self.peak, self.warmup_steps = peak, warmup_steps
        self.total_steps, self.decay = total_steps, decay

    def __call__(self, step: Tensor) -> Tensor:
        step = ops.cast(step, "float32")
        if self.decay is None:
            left = (self.total_steps - step) / max(self.total_steps - self.warmup_steps, 1)
            rate = self.peak * ops.clip(left, 0.0, 1.0)
        else:
            factor, steps = self.decay
            drops = ops.floor(ops.relu(step - self.warmup_steps) / steps)
            rate = ops.maximum(self.peak * ops.power(factor, drops), min(_FLOOR, self.peak))
        return rate * ops.minimum((step + 1) / max(self.warmup_steps, 1), 1.0)

    def get_config(self) -> dict[str, object]:
        return dict(vars(self))
