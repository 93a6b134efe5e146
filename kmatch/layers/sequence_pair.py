"""What the layers that take `[x1, x2]` with Keras masks have in common."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError
from kmatch.layers.masked import masked_softmax
from kmatch.match import Tensor

Shape = Sequence[int | None]
Masks = Sequence[Tensor | None] | None


def check_shapes(layer: keras.layers.Layer, shapes: Any, ranks: list[int], wanted: str) -> None:
    """Refuses `shapes` unless they have these `ranks`, and known widths."""
    given = shapes if isinstance(shapes, list | tuple) else ()
    found = [len(shape) if isinstance(shape, list | tuple) else None for shape in given]
    if found != ranks or any(shape[-1] is None for shape in given):
        raise InputError(f"{type(layer).__name__} takes {wanted}, but got shapes {shapes}.")


def shared_width(layer: keras.layers.Layer, shapes: Any) -> int:
    """The width of two sequences, which must be the same."""
    check_shapes(layer, shapes, [3, 3], "[x1, x2], each [batch, length, width]")
    width1, width2 = (int(shape[-1]) for shape in shapes)
    if width1 != width2:
        raise InputError(
            f"{type(layer).__name__} compares sides of one width, but got {width1} and {width2}."
        )
    return width1


def masks_of(sequences: Sequence[Tensor], masks: Masks) -> list[Tensor]:
    """A `[batch, length]` mask for each sequence. Where Keras has none, every token is real."""
    return [
        ops.cast(ops.ones_like(x[:, :, 0]) if mask is None else mask, "bool")
        for x, mask in zip(sequences, [None, None] if masks is None else masks, strict=True)
    ]


def zero_padding(x: Tensor, mask: Tensor) -> Tensor:
    """`[batch, length, width]`, with zeros at padded places."""
    return ops.where(ops.expand_dims(mask, -1), x, ops.zeros_like(x))


def soft_align(scores: Tensor, sides: Sequence[Tensor], masks: Sequence[Tensor]) -> list[Tensor]:
    """Gives each token a mix of the other side's, by a softmax of `[batch, length1, length2]`."""
    return [
        ops.matmul(masked_softmax(scores, masks[1]), sides[1]),
        ops.matmul(masked_softmax(ops.transpose(scores, [0, 2, 1]), masks[0]), sides[0]),
    ]
