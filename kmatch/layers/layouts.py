"""Two ways to lay out the tokens of a batch. Layers give the same results in both."""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from kmatch.layers.attention import attend, attend_in_blocks
from kmatch.match import Tensor


@dataclass(frozen=True)
class Features:
    """Each token's frozen word vector, then the rest. Either part may be missing.

    They are kept apart because word vectors need no gradient, and repeat.
    """

    words: Tensor | None
    rest: Tensor | None

    @property
    def parts(self) -> list[Tensor]:
        """The parts that are there."""
        return [part for part in (self.words, self.rest) if part is not None]

    @property
    def width(self) -> int:
        """The width of both parts together."""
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
        """Applies `function` to each part."""
        return Features(*(None if x is None else function(x) for x in (self.words, self.rest)))


class Padded:
    """Both sides in one `[batch, length1 + length2, width]` tensor. XLA can compile it."""

    attend = staticmethod(attend)

    def __init__(self, mask1: Tensor, mask2: Tensor) -> None:
        self.masks = (mask1, mask2)

    def join(self, side1: Tensor, side2: Tensor) -> Tensor:
        """Lays out a `[batch, length, ...]` tensor for each side as tokens."""
        return ops.concatenate([side1, side2], axis=1)

    def split(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Undoes `join`. What stands at padded places is undefined, but finite."""
        length1 = ops.shape(self.masks[0])[1]
        return tokens[:, :length1], tokens[:, length1:]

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

    attend = staticmethod(attend_in_blocks)

    def __init__(self, mask1: Tensor, mask2: Tensor) -> None:
        super().__init__(mask1, mask2)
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
            starts.append(ops.take(ops.reshape(first, [-1]), places, axis=0))
            count += ops.shape(places)[0]
        is_start = ops.concatenate(starts)
        is_end = ops.concatenate([is_start[1:], is_start[:1]])
        # For each token: its left neighbour, itself and its right one, from 1. Zero is "none".
        own = ops.cumsum(ops.ones_like(is_start, "int32"))
        window = [ops.where(is_start, 0, own - 1), own, ops.where(is_end, 0, own + 1)]
        self._window = ops.stack(window, axis=1)
        self._distinct: tuple[Tensor, Tensor] | None = None

    def share_words(self, distinct_vectors: Tensor, index: Tensor) -> None:
        """Has each distinct word multiplied once, not each token. Only valid without dropout."""
        self._distinct = (distinct_vectors, index)

    def join(self, side1: Tensor, side2: Tensor) -> Tensor:
        return ops.concatenate(
            [
                ops.take(ops.reshape(side, [-1, *side.shape[2:]]), places, axis=0)
                for side, places in zip((side1, side2), self._places, strict=True)
            ]
        )

    def split(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return ops.take(tokens, self._rows[0], axis=0), ops.take(tokens, self._rows[1], axis=0)

    def project(self, x: Features, kernel: Tensor) -> Tensor:
        return self._by_part(x, kernel, ops.matmul, self._project_words)

    def convolve(self, x: Features, kernel: Tensor) -> Tensor:
        return self._by_part(x, kernel, self._convolve_tokens, self._convolve_words)

    def _by_part(
        self, x: Features, kernel: Tensor, each_token: Callable, each_word: Callable
    ) -> Tensor:
        kernels = ops.split(kernel, [x.parts[0].shape[-1]], -2) if len(x.parts) > 1 else [kernel]
        terms = [
            each_word(rows) if part is x.words and self._distinct else each_token(part, rows)
            for part, rows in zip(x.parts, kernels, strict=True)
        ]
        return functools.reduce(operator.add, terms)

    def _convolve_tokens(self, tokens: Tensor, kernel: Tensor) -> Tensor:
        windows = ops.take(ops.pad(tokens, [[1, 0], [0, 0]]), self._window, axis=0)
        width = 3 * tokens.shape[-1]
        return ops.matmul(ops.reshape(windows, [-1, width]), ops.reshape(kernel, [width, -1]))

    def _project_words(self, kernel: Tensor) -> Tensor:
        assert self._distinct
        vectors, index = self._distinct
        return ops.take(ops.matmul(vectors, kernel), index, axis=0)

    def _convolve_words(self, kernel: Tensor) -> Tensor:
        assert self._distinct
        vectors, index = self._distinct
        by_tap = ops.reshape(ops.transpose(kernel, [1, 0, 2]), [vectors.shape[-1], -1])
        products = ops.matmul(ops.pad(vectors, [[1, 0], [0, 0]]), by_tap)
        words = ops.take(ops.pad(index + 1, [[1, 0]]), self._window, axis=0)
        products = ops.reshape(products, [-1, kernel.shape[-1]])
        left, centre, right = (ops.take(products, 3 * words[:, n] + n, axis=0) for n in range(3))
        return left + centre + right
