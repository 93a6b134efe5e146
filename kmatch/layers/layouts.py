"""Two ways to lay out the tokens of a batch. Layers give the same results in both."""

from keras import ops

from kmatch.layers.attention import attend, attend_in_blocks
from kmatch.match import Tensor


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

    def project(self, tokens: Tensor, kernel: Tensor, *, words_first: bool = False) -> Tensor:
        """`tokens @ kernel`. `words_first` says that each token begins with its word vector."""
        return ops.matmul(tokens, kernel)

    def convolve(self, tokens: Tensor, kernel: Tensor, *, words_first: bool = False) -> Tensor:
        """Convolves each text with a `[3, width, units]` kernel, reading zeros past its ends."""
        side1, side2 = (
            ops.conv(side * ops.cast(mask[..., None], side.dtype), kernel, padding="same")
            for side, mask in zip(self.split(tokens), self.masks, strict=True)
        )
        return self.join(side1, side2)


class Packed(Padded):
    """The real tokens of both sides in one `[tokens, width]` matrix: no arithmetic on padding."""

    attend = staticmethod(attend_in_blocks)

    def __init__(self, mask1: Tensor, mask2: Tensor) -> None:
        super().__init__(mask1, mask2)
        self._places, self._rows = [], []
        starts = []
        offset = 0
        for mask in self.masks:
            first = ops.cumsum(ops.ones_like(mask, "int32"), axis=1) == 1
            # An empty text keeps one masked place, so that no tensor is ever empty.
            kept = ops.reshape(ops.logical_or(mask, first), [-1])
            places = ops.nonzero(kept)[0]
            rows = ops.cumsum(ops.cast(kept, "int32")) + (offset - 1)
            self._places.append(places)
            self._rows.append(ops.reshape(rows, ops.shape(mask)))
            starts.append(ops.take(ops.reshape(first, [-1]), places, axis=0))
            offset += ops.shape(places)[0]
        self._has_previous = ops.logical_not(ops.concatenate(starts))[:, None]
        self._words: tuple[Tensor, Tensor] | None = None

    def share_words(self, distinct_vectors: Tensor, index: Tensor) -> None:
        """Lets `project` multiply each distinct word once. Only valid without dropout."""
        self._words = (distinct_vectors, index)

    def join(self, side1: Tensor, side2: Tensor) -> Tensor:
        return ops.concatenate(
            [
                ops.take(ops.reshape(side, [-1, *side.shape[2:]]), places, axis=0)
                for side, places in zip((side1, side2), self._places, strict=True)
            ]
        )

    def split(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        return ops.take(tokens, self._rows[0], axis=0), ops.take(tokens, self._rows[1], axis=0)

    def project(self, tokens: Tensor, kernel: Tensor, *, words_first: bool = False) -> Tensor:
        if not words_first or self._words is None:
            return ops.matmul(tokens, kernel)
        vectors, index = self._words
        width = vectors.shape[-1]
        projected = ops.take(ops.matmul(vectors, kernel[:width]), index, axis=0)
        if tokens.shape[-1] == width:
            return projected
        return projected + ops.matmul(tokens[:, width:], kernel[width:])

    def convolve(self, tokens: Tensor, kernel: Tensor, *, words_first: bool = False) -> Tensor:
        left, centre, right = (
            self.project(tokens, taps, words_first=words_first) for taps in ops.unstack(kernel)
        )
        joined = ops.cast(self._has_previous, tokens.dtype)
        return centre + ops.roll(left, 1, axis=0) * joined + ops.roll(right * joined, -1, axis=0)
