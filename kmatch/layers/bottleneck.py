"""The Gaussian information bottleneck."""

from typing import Any

import keras
from keras import ops

from kmatch.match import Gaussian, Tensor

_QUIET_MEAN = {"kernel_initializer": "identity"}
_QUIET_STD = {"kernel_initializer": "zeros", "bias_initializer": keras.initializers.Constant(-3.0)}


class GaussianBottleneck(keras.layers.Layer):
    """Turns a vector into a noisy code.

    `mean = relu(dense(v))` and `std = softplus(dense(v))`. The code is `mean + std * noise` in
    training, and `mean` otherwise. If `quiet`, it starts as the vector, with little noise.
    """

    def __init__(self, units: int, quiet: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        means, stds = (_QUIET_MEAN, _QUIET_STD) if quiet else ({}, {})
        self.mean = keras.layers.Dense(units, "relu", **means)
        self.std = keras.layers.Dense(units, "softplus", **stds)
        self.seed_generator = keras.random.SeedGenerator()

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.mean.build(input_shape)
        self.std.build(input_shape)

    def call(self, vector: Tensor, training: bool = False) -> tuple[Tensor, Gaussian]:
        mean, std = self.mean(vector), self.std(vector)
        code = mean
        if training:
            noise = keras.random.normal(ops.shape(mean), seed=self.seed_generator)
            code = mean + std * ops.cast(noise, self.compute_dtype)
        return code, Gaussian(ops.cast(mean, "float32"), ops.cast(std, "float32"))
