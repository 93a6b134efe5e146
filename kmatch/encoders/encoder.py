"""What every encoder offers."""

from collections.abc import Sequence
from typing import Any, Self

import keras

from kmatch.layers.head import Head
from kmatch.layers.part import Part
from kmatch.match import Batch, Encoding
from kmatch.tokenizers.preprocessor import Preprocessor


class Encoder(Part):
    """Turns a preprocessed batch into a record for each side.

    A subclass writes `call`, adds its own arguments to `get_config`, and may override
    `default_head`. It knows nothing of labels or objectives.

    Args:
        preprocessor: Turns strings into this encoder's batches. It is saved with the encoder.

    Attributes:
        batch_tokens: The most tokens, padding included, in a batch of more than one pair.
    """

    batch_tokens = 16_384

    def __init__(self, preprocessor: Preprocessor, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.preprocessor = preprocessor

    def call(self, batch: Batch, packed: bool = False, training: bool = False) -> Encoding:
        """Encodes a batch. `packed` allows shapes that depend on values, which XLA forbids."""
        raise NotImplementedError

    def default_head(self, bottleneck: bool = False) -> Head:
        """The head that suits this encoder, with Gaussian codes if `bottleneck`."""
        return Head(bottleneck="sides" if bottleneck else None)

    def choose_head(self, head: Head | None, labels: Sequence[str], bottleneck: bool) -> Head:
        """Settles a new model's head: the one asked for, or else the default."""
        return head or self.default_head(bottleneck)

    def start_head(self, head: Head) -> None:
        """Gives a newly built head any trained weights that came with the encoder."""

    def get_config(self) -> dict[str, Any]:
        preprocessor = keras.saving.serialize_keras_object(self.preprocessor)
        return {**super().get_config(), "preprocessor": preprocessor}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        preprocessor = keras.saving.deserialize_keras_object(config["preprocessor"])
        return cls(**{**config, "preprocessor": preprocessor})
