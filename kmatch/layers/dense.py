"""Dense and convolution layers with plain or weight-normalised kernels."""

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


def unit(vectors: Tensor) -> Tensor:
    """Each vector at length 1. One of zeros stays so, with a finite gradient."""
    return vectors * ops.rsqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-12)


class PlainDense(keras.layers.Layer):
    """`x @ kernel + bias`. The kernel starts small: uniform, within `1 / sqrt(fan_in)`."""

    taps: tuple[int, ...] = ()

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units

    @classmethod
    def between(cls, width: int, units: int, **kwargs: Any) -> Self:
        """A layer that is built already, for inputs `width` wide."""
        layer = cls(units, **kwargs)
        layer.build((None, width))
        return layer

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self._add_kernel((*self.taps, input_shape[-1], self.units))
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def _add_kernel(self, shape: tuple[int, ...]) -> None:
        limit = 1 / math.sqrt(math.prod(shape[:-1]))
        uniform = keras.initializers.RandomUniform(-limit, limit)
        self.matrix = self.add_weight(shape, uniform, name="matrix", autocast=False)

    @property
    def kernel(self) -> Tensor:
        return ops.cast(ops.copy(self.matrix), self.compute_dtype)

    def call(self, x: Tensor) -> Tensor:
        return ops.add(ops.matmul(x, self.kernel), self.bias)


class WeightNormDense(PlainDense):
    """`x @ (scale * direction / |direction|) + bias`, with one scale for each unit.

    The kernel starts at a standard deviation of `sqrt(2 / fan_in)`.
    """

    def _add_kernel(self, shape: tuple[int, ...]) -> None:
        normal = keras.initializers.RandomNormal(stddev=math.sqrt(2 / math.prod(shape[:-1])))
        self.direction = self.add_weight(shape, normal, name="direction", autocast=False)
        root_two = keras.initializers.Constant(math.sqrt(2))
        self.scale = self.add_weight((self.units,), root_two, name="scale", autocast=False)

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


class PlainConv(PlainDense):
    """A convolution of width 3 over `[batch, length, width]`, reading zeros past the ends."""

    taps = (3,)

    def call(self, x: Tensor) -> Tensor:
        products = ops.conv(x, self.kernel, padding="same", data_format="channels_last")
        return ops.add(products, self.bias)

    def on_layout(self, x: Features, layout: Padded) -> Tensor:
        """`call` for each text of a layout."""
        return ops.add(layout.convolve(x, self.kernel), self.bias)


class WeightNormConv(PlainConv, WeightNormDense):
    """That convolution, with a weight-normalised kernel."""


def dense_kind(weight_norm: bool) -> type[PlainDense]:
    return WeightNormDense if weight_norm else PlainDense
