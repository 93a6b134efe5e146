"""What encoders, heads and objectives have in common."""

from typing import Any

import keras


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
