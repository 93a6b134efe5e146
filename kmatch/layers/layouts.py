"""Two ways to lay out the tokens of a batch. Layers give the same results in both."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from kmatch.layers.attention import Hints, Sides, attend_both_ways, attention_weights, plain_keys
from kmatch.layers.rows import convolve_rows, regrouped, take
from kmatch.match import Tensor


@dataclass(frozen=True)
class Features:
    """Each token's frozen word vector, then the rest. Either part may be missing.

    They are kept apart because word vectors need no gradient.
    """

    words: Tensor | None
    rest: Tensor | None

    @property
    def parts(self) -> list[Tensor]:
        return [part for part in (self.words, self.rest) if part is not None]

    @property
    def width(self) -> int:
        return sum(part.shape[-1] for part in self.parts)

    @functools.cached_property
    def joined(self) -> Tensor:
        """Both parts as one tensor."""
        return ops.concatenate(self.parts, -1)

    def extended(self, more: Tensor) -> "Features":
        """These features with `more` at their end."""
        rest = more if self.rest is None else ops.concatenate([self.rest, more], -1)
        return Features(self.words, rest)

    def map(self, function: Callable[[Tensor], Tensor]) -> "Features":
        return Features(*(None if x is None else function(x) for x in (self.words, self.rest)))


class Padded:
    """Both sides in one `[batch, length1 + length2, width]` tensor. XLA can compile it.

    `hints` add to the scores of every alignment.
    """

    def __init__(self, mask1: Tensor, mask2: Tensor, hints: Hints | None = None) -> None:
        self.masks, self.hints = (mask1, mask2), hints

    def join(self, side1: Tensor, side2: Tensor) -> Tensor:
        """Lays out a `[batch, length, ...]` tensor for each side as tokens."""
        return ops.concatenate([side1, side2], axis=1)

    def split(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Undoes `join`. What stands at padded places is undefined, but finite."""
        length1 = ops.shape(self.masks[0])[1]
        return tokens[:, :length1], tokens[:, length1:]

    def align(self, keys: Tensor, values: Tensor, scale: Tensor = 1.0) -> Tensor:
        """Mixes `values` over the other text, by a softmax of `scale * key . key`."""
        sides = self.split(keys), self.split(values)
        return self.join(*attend_both_ways(*sides, self.masks, scale, hints=self.hints))

    def alignment(self, keys: Sides, scale: Tensor = 1.0) -> Tensor:
        """`[batch, length1, length2]`: the weights by which `align` mixes for the first text."""
        return attention_weights(*plain_keys(keys, scale, self.hints), self.masks[1])

    def project(self, x: Features, kernel: Tensor) -> Tensor:
        """`x @ kernel`."""
        return ops.matmul(x.joined, kernel)

    def convolve(self, x: Features, kernel: Tensor) -> Tensor:
        """Convolves each text with a `[3, width, units]` kernel, reading zeros past its ends."""
        side1, side2 = (
            ops.conv(side * ops.cast(mask[..., None], side.dtype), kernel, padding="same")
            for side, mask in zip(self.split(x.joined), self.masks, strict=True)
        )
        return self.join(side1, side2)


class Packed(Padded):
    """The real tokens of both sides in one `[tokens, width]` matrix: no arithmetic on padding."""

    def __init__(self, mask1: Tensor, mask2: Tensor, hints: Hints | None = None) -> None:
        super().__init__(mask1, mask2, hints)
        self._places, self._rows = [], []
        starts = []
        count = 0
        for mask in self.masks:
            first = ops.cumsum(ops.ones_like(mask, "int32"), axis=1) == 1
            # An empty text keeps one masked place, so that no tensor is ever empty.
            kept = ops.reshape(ops.logical_or(mask, first), [-1])
            places = ops.nonzero(kept)[0]
            rows = ops.cumsum(ops.cast(kept, "int32")) + (count - 1)
            self._places.append(places)
            self._rows.append(ops.reshape(rows, ops.shape(mask)))
            starts.append(take(ops.reshape(first, [-1]), places))
            count += ops.shape(places)[0]
        is_start = ops.concatenate(starts)
        is_end = ops.concatenate([is_start[1:], is_start[:1]])
        own = ops.cumsum(ops.ones_like(is_start, "int32"))
        window = [ops.where(is_start, 0, own - 1), own, ops.where(is_end, 0, own + 1)]
        self._window = ops.stack(window, axis=1)

    def join(self, side1: Tensor, side2: Tensor) -> Tensor:
        return ops.concatenate(
            [
                take(ops.reshape(side, [-1, *side.shape[2:]]), places)
                for side, places in zip((side1, side2), self._places, strict=True)
            ]
        )

    def split(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return regrouped(self._padded, self.join)(tokens)

    def align(self, keys: Tensor, values: Tensor, scale: Tensor = 1.0) -> Tensor:
        padded = self.split(values)
        keys = padded if keys is values else self.split(keys)
        mixes = attend_both_ways(keys, padded, self.masks, scale, blocks=True, hints=self.hints)
        # Padded places get a stray gradient here, which their zero weights stop.
        return regrouped(self.join, self._padded)(*mixes)

    def project(self, x: Features, kernel: Tensor) -> Tensor:
        return _by_part(x, kernel, ops.matmul)

    def convolve(self, x: Features, kernel: Tensor) -> Tensor:
        return _by_part(x, kernel, functools.partial(convolve_rows, window=self._window))

    def _padded(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return take(tokens, self._rows[0]), take(tokens, self._rows[1])


def _by_part(x: Features, kernel: Tensor, multiply: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """The sum of each part's product with its rows of the kernel."""
    kernels = ops.split(kernel, [x.parts[0].shape[-1]], -2) if len(x.parts) > 1 else [kernel]
    return functools.reduce(operator.add, map(multiply, x.parts, kernels))
