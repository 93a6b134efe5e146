"""Dense and convolution layers with weight-normalised kernels."""

import math
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kmatch.layers.layouts import Features, Padded
from kmatch.match import Tensor


def gelu(x: Tensor) -> Tensor:
    """GELU in its tanh form, written with a sigmoid, which takes fewer passes over memory."""
    scale = 2 * math.sqrt(2 / math.pi)
    return x * ops.sigmoid(x * (scale + scale * 0.044715 * ops.square(x)))


class WeightNormDense(keras.layers.Layer):
    """`x @ (scale * direction / |direction|) + bias`, with one scale for each unit.

    The kernel starts at a standard deviation of `sqrt(2 / fan_in)`.
    """

    taps: tuple[int, ...] = ()

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    @classmethod
    def between(cls, width: int, units: int) -> Self:
        """A layer that is built already, for inputs `width` wide."""
        layer = cls(units)
        layer.build((None, width))
        return layer

    def build(self, input_shape: tuple[Any, ...]) -> None:
        shape = (*self.taps, input_shape[-1], self.units)
        normal = keras.initializers.RandomNormal(stddev=math.sqrt(2 / math.prod(shape[:-1])))
        self.direction = self.add_weight(shape, normal, name="direction", autocast=False)
        root_two = keras.initializers.Constant(math.sqrt(2))
        self.scale = self.add_weight((self.units,), root_two, name="scale", autocast=False)
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    @property
    def kernel(self) -> Tensor:
        """The kernel that the weights stand for."""
        squares = ops.sum(ops.square(self.direction), axis=tuple(range(len(self.taps) + 1)))
        kernel = self.direction * (self.scale * ops.rsqrt(squares + 1e-12))
        return ops.cast(kernel, self.compute_dtype)

    def assign(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """Sets the weights to those of a plain layer."""
        self.direction.assign(kernel)
        self.scale.assign(np.linalg.norm(kernel.reshape(-1, self.units), axis=0))
        self.bias.assign(bias)

    def call(self, x: Tensor) -> Tensor:
        return ops.add(ops.matmul(x, self.kernel), self.bias)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


class WeightNormConv(WeightNormDense):
    """A convolution of width 3 over each text of a layout."""

    taps = (3,)

    def call(self, *, x: Features, layout: Padded) -> Tensor:  # type: ignore[override]
        return ops.add(layout.convolve(x, self.kernel), self.bias)
