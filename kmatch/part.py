"""What encoders, heads and objectives have in common."""

from collections.abc import Collection
from typing import Any

import keras

from kmatch.errors import InputError


class Part(keras.layers.Layer):
    """A layer that takes records, not plain tensors.

    `Matcher` makes its weights by running it once, so it needs no shapes, saved or given.
    """

    def build(self, *_: Any) -> None:
        pass

    def get_build_config(self) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        # Precision is chosen where a model runs, so one trained on a GPU suits a CPU.
        return {key: value for key, value in super().get_config().items() if key != "dtype"}


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Returns `value`, having checked that it is among `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def positive(name: str, value: int) -> int:
    """Returns `value`, having checked that it is a whole number above zero."""
    if not isinstance(value, int) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return value
