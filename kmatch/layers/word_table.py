"""Frozen word vectors, and what each token says of the other text."""

from typing import Any

import keras
from keras import ops

from kmatch.match import Tensor

MATCH_FEATURES = 5
# They are five numbers among a hundred or more. At this scale the layers heed them early.
_MATCH_SCALE = 3.0


class WordTable(keras.layers.Layer):
    """A frozen vector and an IDF, from 0 (in every text) to 1 (in none), for each token id."""

    def __init__(self, size: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        frozen = {"trainable": False, "autocast": False}
        self.vectors = self.add_weight((size, width), "zeros", name="vectors", **frozen)
        self.idf = self.add_weight((size,), "ones", name="idf", **frozen)

    def call(self, ids: Tensor) -> Tensor:
        return ops.cast(ops.take(self.vectors, ids, axis=0), self.compute_dtype)

    def match_features(self, ids: Tensor, shared: Tensor) -> Tensor:
        """For each token: its IDF, the two flags of `shared`, and each flag times the IDF.

        `shared`, `[..., 2]`, says whether the other text has the token's word, and its stem.
        """
        idf = ops.take(self.idf, ids, axis=0)[..., None]
        shared = ops.cast(shared, "float32")
        features = _MATCH_SCALE * ops.concatenate([idf, shared, shared * idf], -1)
        return ops.cast(features, self.compute_dtype)
