"""What a word encoder asks of its input layer, whether matches are soft or exact."""

from typing import Any, NamedTuple

import keras

from kmatch.layers.attention import Hints, Sides
from kmatch.match import Batch


class WordInputs(NamedTuple):
    """Both sides of a batch as a `WordEncoder` reads them, each `[batch, length, width]`.

    Attributes:
        vectors: The frozen word vectors.
        features: What each token has besides, if anything.
        hints: What says which tokens to align.
    """

    vectors: Sides
    features: Sides | None
    hints: Hints | None = None


class InputTable(keras.layers.Layer):
    """Frozen `vectors`, and an `idf`, from 0 (in every text) to 1 (in none), for each of `ids` ids.

    Attributes:
        match_width: How many features say how well the other text matches a token.
        feature_scale: The size of those features, which any others should share.
        gain: Times this, the vectors' numbers are of about GloVe's size.
    """

    match_width: int
    feature_scale = gain = 1.0

    def __init__(
        self, ids: int, shape: tuple[int, int], stored_as: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        frozen = {"trainable": False, "autocast": False}
        self.vectors = self.add_weight(shape, "zeros", stored_as, name="vectors", **frozen)
        self.idf = self.add_weight((ids,), "ones", name="idf", **frozen)

    def read(self, batch: Batch, packed: bool, matches: bool) -> WordInputs:
        """Each token's vector and, with `matches`, its `match_width` features."""
        raise NotImplementedError
