"""The information bottleneck's compression term."""

from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError
from kmatch.match import Gaussian, Match, Tensor
from kmatch.objectives.objective import Objective


def gaussian_kl(posterior: Gaussian) -> Tensor:
    """`KL(posterior || N(0, 1))` for each dimension."""
    variance = ops.square(posterior.std)
    return 0.5 * (ops.square(posterior.mean) + variance - 1.0 - ops.log(variance + 1e-12))


@keras.saving.register_keras_serializable(package="kmatch")
class Compression(Objective):
    """Pulls each code toward N(0, I), so that it keeps only what the label needs.

    `loss = weight * (mean(KL(z1 || N(0, I))) + mean(KL(z2 || N(0, I))))`

    Args:
        weight: RMIB's `a1`. By default it is set from the gradients, and is at most 0.0002.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, objectives=[Compression(0.02)])
    """

    needs_codes = True
    # It pulls all rows the same way at every step, and mostly by the noise, past the encoder.
    gradient_share = 0.0001
    largest_weight = 0.0002

    def __init__(self, weight: float | None = None, **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)

    def call(self, match: Match) -> dict[str, Tensor]:
        if not match.posteriors:
            raise InputError('Compression needs codes: give the head `bottleneck="sides"`.')
        # A mean over dimensions, not a sum, lets one weight suit any code width.
        return {"kl": sum(ops.mean(gaussian_kl(posterior)) for posterior in match.posteriors)}
