"""Deep InfoMax's concat-and-convolve discriminator."""

from typing import Any

import keras
from keras import ops

from kmatch.match import Tensor


class LocalDiscriminator(keras.layers.Layer):
    """Scores a text's vector against the local feature at each location of a map.

    It is a 1 x 1 convolution net (`units`, ReLU, `units`, ReLU, 1) on `[local; vector]`. The first
    layer is applied to the two halves apart, so each vector and each feature is projected once.

    Shapes:
        maps: `[maps, locations, width]`.
        vectors: `[texts, width]`.
        owners: `[choices, maps]`, the text whose vector each map is to be scored against.
        output: `[choices, maps, locations]`.
    """

    def __init__(self, units: int = 512, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.local = keras.layers.Dense(units, use_bias=False)
        self.summary = keras.layers.Dense(units)
        self.hidden = keras.layers.Dense(units, "relu")
        self.score = keras.layers.Dense(1, use_bias=False)

    def build(self, maps_shape: tuple[int, ...], vectors_shape: tuple[int, ...]) -> None:
        self.local.build(maps_shape)
        self.summary.build(vectors_shape)
        self.hidden.build((None, self.hidden.units))
        self.score.build((None, self.hidden.units))

    def call(self, maps: Tensor, vectors: Tensor, owners: Tensor) -> Tensor:
        locations, units = maps.shape[1], self.hidden.units
        local = self.local(ops.reshape(maps, [-1, maps.shape[2]]))
        summaries = ops.take(self.summary(vectors), owners, axis=0)
        joined = ops.relu(ops.reshape(local, [1, -1, locations, units]) + summaries[:, :, None])
        scores = self.score(self.hidden(ops.reshape(joined, [-1, units])))
        return ops.cast(ops.reshape(scores, [owners.shape[0], -1, locations]), "float32")
