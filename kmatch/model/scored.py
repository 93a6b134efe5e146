"""What scoring gives. It stands apart so that reports need no TensorFlow."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Scored:
    """A model's calibrated output on each row of a split. `predicted` is a label id or a score.

    `unknown_rate` is the share of tokens outside the vocabulary, if the model has one.
    """

    probabilities: np.ndarray
    predicted: np.ndarray
    truncated: np.ndarray
    unknown_rate: float | None = None
