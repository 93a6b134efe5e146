"""How much an assistant teaches."""

import numpy as np

from kmatch.data import Pairs
from kmatch.model.matcher import Matcher

_MOST_MINED = 4.0
# Weights times characters. It is 40,000 pairs of sentences for MiniLM-L6: eight minutes of a core.
_WORK = 8e13


def mined_per_pair(teacher: Matcher, train: Pairs) -> float:
    """As many generated pairs as the teacher can score in its time, after the training pairs."""
    weights = sum(
        np.prod(each.shape) for each in teacher.weights if "embedding" not in each.path.lower()
    )
    characters = sum(map(len, train.texts1)) + sum(map(len, train.texts2))
    return round(float(np.clip(_WORK / (weights * characters) - 1, 0, _MOST_MINED)), 1)
