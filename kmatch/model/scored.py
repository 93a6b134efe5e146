"""What scoring gives. It stands apart so that reports need no TensorFlow."""

import dataclasses
from typing import NamedTuple

import numpy as np


class Logits(NamedTuple):
    """Each row's logits, whether it was cut and, if the model has two, the stage that answered."""

    values: np.ndarray
    truncated: np.ndarray
    stages: np.ndarray | None = None


@dataclasses.dataclass(frozen=True)
class Scored:
    """A model's calibrated output on each row of a split. `predicted` is a label id or a score.

    `unknown_rate` is the share of tokens outside the vocabulary, if the model has one.
    """

    probabilities: np.ndarray
    predicted: np.ndarray
    truncated: np.ndarray
    unknown_rate: float | None = None
    stages: np.ndarray | None = None
