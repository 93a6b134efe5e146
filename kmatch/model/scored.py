"""What scoring gives. It stands apart so that reports need no TensorFlow."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Scored:
    """A model's output on one split.

    Args:
        probabilities: `[rows, the task's width]`, calibrated.
        predicted: The decided label id, or the score, of each row.
        truncated: Whether each row was cut at the model's length limit.
        unknown_rate: The share of tokens outside the vocabulary, for a model that has such tokens.
    """

    probabilities: np.ndarray
    predicted: np.ndarray
    truncated: np.ndarray
    unknown_rate: float | None = None
