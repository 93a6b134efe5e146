"""Cheap operations on the rows of a `[tokens, width]` matrix."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from kmatch.match import Tensor

_MASKS = 128


def take(x: Tensor, index: Tensor) -> Tensor:
    """`x[index]`, for indices from zero up."""
    if keras.backend.backend() != "tensorflow":
        return ops.take(x, index, axis=0)
    import tensorflow as tf

    # Keras would add five ops to allow negative ones: a fifth of all that one pair's score takes.
    return tf.gather(ops.convert_to_tensor(x), index)


def upstream_of(args: tuple[Tensor, ...], upstream: Tensor) -> Tensor:
    """The gradient that a custom gradient is handed. Backends pass it in different ways."""
    return ops.convert_to_tensor(args[0] if upstream is None else upstream)


def regrouped(forward: Callable[..., Any], backward: Callable[..., Any]) -> Callable[..., Any]:
    """`forward`, a gather of rows, with the gather that undoes it as its gradient.

    That is several times as fast as the usual scatter. It is right where no padded place counts.
    """

    @ops.custom_gradient
    def move(*tensors: Tensor) -> tuple[Any, Callable[..., Any]]:
        def gradient(*args: Tensor, upstream: Tensor = None) -> Any:
            given = keras.tree.flatten(args if upstream is None else upstream)
            return backward(*map(ops.convert_to_tensor, given))

        return forward(*tensors), gradient

    return move


def convolve_rows(tokens: Tensor, kernel: Tensor, window: Tensor) -> Tensor:
    """A convolution of width 3 as one matrix product.

    Args:
        tokens: `[tokens, width]`.
        kernel: `[3, width, units]`.
        window: `[tokens, 3]`: each token's left neighbour, itself and its right one, counted from
            1. Zero is "none".
    """

    def windows_of(x: Tensor) -> Tensor:
        windows = take(ops.pad(x, [[1, 0], [0, 0]]), window)
        return ops.reshape(windows, [-1, 3 * x.shape[-1]])

    @ops.custom_gradient
    def convolve(tokens: Tensor, kernel: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        width, units = kernel.shape[1:]

        def gradient(*args: Tensor, upstream: Tensor = None) -> tuple[Tensor, Tensor]:
            upstream = upstream_of(args, upstream)
            # Backward, it is the same convolution with the kernel turned round.
            turned = ops.reshape(ops.transpose(ops.flip(kernel, 0), [0, 2, 1]), [-1, width])
            by_kernel = ops.einsum("tw,tu->wu", windows, upstream)
            return ops.matmul(windows_of(upstream), turned), ops.reshape(by_kernel, kernel.shape)

        windows = windows_of(tokens)
        return ops.matmul(windows, ops.reshape(kernel, [-1, units])), gradient

    return convolve(tokens, kernel)


class TokenDropout(keras.layers.Dropout):
    """Dropout in which each row of a matrix takes one of 128 masks that are drawn for the step.

    Each unit is still dropped at `rate`, independently of the row's others. On a CPU, a random
    number for every unit of every token takes a tenth of a training step.
    """

    __call__: Callable[..., Tensor]

    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        if not (training and self.rate and len(inputs.shape) == 2):
            return super().call(inputs, training=training)
        masks = super().call(ops.ones([_MASKS, inputs.shape[1]], inputs.dtype), training=True)
        chosen = keras.random.randint(ops.shape(inputs)[:1], 0, _MASKS, seed=self.seed_generator)
        return inputs * take(masks, chosen)
