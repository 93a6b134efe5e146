"""Deep InfoMax's concat-and-convolve discriminator."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from kmatch.errors import positive
from kmatch.layers.sequence_pair import Masks, Shape, check_shapes, masks_of, zero_padding
from kmatch.match import Tensor


@keras.saving.register_keras_serializable(package="kmatch")
class DIMDiscriminator(keras.layers.Layer):
    """Scores a text's vector against the local feature at each location (Hjelm et al. 2019).

    `score_i = w . relu(W2 @ relu(W1 @ [local_i; vector] + b1) + b2)`, which is a 1 x 1 convolution
    net. `W1` is kept in two halves, so that the vector is projected once and not at each location.

    Takes `[local_features, vector]`, as `[batch, locations, width]` and `[batch, any width]`.
    Returns `[batch, locations]` logits, with zeros at padded places.

    Args:
        hidden: The width of both hidden layers. The paper has 512.

    Example:
        >>> local_features, vector = keras.random.normal([8, 5, 16]), keras.random.normal([8, 32])
        >>> tuple(kmatch.layers.DIMDiscriminator(64)([local_features, vector]).shape)
        (8, 5)
    """

    def __init__(self, hidden: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        shared = {"dtype": self.dtype_policy, "trainable": self.trainable}
        self.local = keras.layers.Dense(positive("hidden", hidden), use_bias=False, **shared)
        self.summary = keras.layers.Dense(hidden, **shared)
        self.hidden = keras.layers.Dense(hidden, "relu", **shared)
        self.score = keras.layers.Dense(1, use_bias=False, **shared)

    def build(self, input_shape: Sequence[Shape]) -> None:
        wanted = "[local_features, vector], as [batch, locations, width] and [batch, width]"
        check_shapes(self, input_shape, [3, 2], wanted)
        self.local.build(input_shape[0])
        self.summary.build(input_shape[1])
        self.hidden.build((None, self.hidden.units))
        self.score.build((None, self.hidden.units))

    def call(self, inputs: Sequence[Tensor], mask: Masks = None) -> Tensor:
        local_features, vector = inputs
        (real,) = masks_of([local_features], [None if mask is None else mask[0]])
        local = self.local(zero_padding(local_features, real))
        joined = ops.relu(local + ops.expand_dims(self.summary(vector), 1))
        return zero_padding(self.score(self.hidden(joined)), real)[:, :, 0]

    def score_owners(self, maps: Tensor, vectors: Tensor, owners: Tensor) -> Tensor:
        """kmatch's own, faster `call` for several pairings, which projects each input once.

        Args:
            maps: `[maps, locations, width]`.
            vectors: `[texts, width]`.
            owners: `[choices, maps]`, the text whose vector each map is to be scored against.

        Returns:
            `[choices, maps, locations]`, in float32.
        """
        if not self.built:
            self.build([tuple(maps.shape), tuple(vectors.shape)])
        locations, units = maps.shape[1], self.hidden.units
        local = self.local(ops.reshape(maps, [-1, maps.shape[2]]))
        summaries = ops.take(self.summary(vectors), owners, axis=0)
        joined = ops.relu(ops.reshape(local, [1, -1, locations, units]) + summaries[:, :, None])
        scores = self.score(self.hidden(ops.reshape(joined, [-1, units])))
        return ops.cast(ops.reshape(scores, [owners.shape[0], -1, locations]), "float32")

    def compute_mask(self, inputs: Sequence[Tensor], mask: Masks = None) -> None:
        return None  # Keras's losses take a mask to have one axis fewer than its tensor.

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return tuple(input_shape[0][:-1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hidden": self.hidden.units}
