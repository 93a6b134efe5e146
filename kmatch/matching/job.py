"""What searching, linking and deduplicating share."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from kmatch.errors import InputError
from kmatch.matching import finder

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

Model: TypeAlias = "str | os.PathLike[str] | Matcher"


def trained_sides(model: Model) -> list[Sequence[str]]:
    """The left and the right fields that a model was trained on; none if it does not say."""
    return list(finder.trained_columns(model) or ())


def check_threshold(threshold: float | None) -> None:
    """Refuses a threshold that is no probability."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold takes a probability from 0 to 1, not {threshold!r}.")


def rounded(probability: float) -> float:
    """A probability with no more digits than float32 holds."""
    return round(float(probability), 6)
