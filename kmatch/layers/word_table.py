"""Frozen word vectors, and what the two texts of a pair have in common."""

from typing import Any

import keras
from keras import ops

from kmatch.match import Tensor

# Overlaps are a few numbers among hundreds. At this scale the classifier heeds them early.
OVERLAP_SCALE = 4.0


class WordTable(keras.layers.Layer):
    """A frozen vector and an IDF, from 0 (in every text) to 1 (in none), for each token id.

    Its methods take `counts`, `[..., 3]`: for each token, how often its word occurs in its own
    text and in the other text, and how often its stem occurs in the other text.
    """

    def __init__(self, size: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        frozen = {"trainable": False, "autocast": False}
        self.vectors = self.add_weight((size, width), "zeros", name="vectors", **frozen)
        self.idf = self.add_weight((size,), "ones", name="idf", **frozen)

    def call(self, ids: Tensor) -> Tensor:
        return ops.cast(ops.take(self.vectors, ids, axis=0), self.compute_dtype)

    def match_features(self, ids: Tensor, counts: Tensor) -> Tensor:
        """For each token: its IDF, whether its word and its stem are shared, and those by IDF."""
        idf = ops.take(self.idf, ids, axis=0)[..., None]
        shared = ops.cast(counts[..., 1:] > 0, "float32")
        return ops.cast(ops.concatenate([idf, shared, shared * idf], -1), self.compute_dtype)

    def overlaps(self, ids: list[Tensor], counts: list[Tensor]) -> list[Tensor]:
        """For each side, `[batch, 3]`: the shares of its IDF that the other text matches by word
        and by stem, and the root of the pair's TF-IDF cosine."""
        shares, norms, products = [], [], []
        for side_ids, side_counts in zip(ids, counts, strict=True):
            side_counts = ops.cast(side_counts, "float32")
            own = side_counts[..., 0]
            idf = ops.take(self.idf, side_ids, axis=0)
            # Dividing by its count makes a word count once. Padding has a count of zero.
            once = ops.divide_no_nan(idf, own)
            matched = ops.sum(once[..., None] * ops.minimum(side_counts[..., 1:], 1.0), axis=1)
            shares.append(ops.divide_no_nan(matched, ops.sum(once, axis=1, keepdims=True)))
            frequency = ops.log1p(side_counts[..., :2])
            terms = ops.sum((once * idf * frequency[..., 0])[..., None] * frequency, axis=1)
            norms.append(ops.sqrt(terms[:, :1]))
            products.append(terms[:, 1:])
        cosine = ops.divide_no_nan(products[0], norms[0] * norms[1])
        return [
            ops.cast(
                OVERLAP_SCALE * ops.concatenate([share, ops.sqrt(cosine)], -1), self.compute_dtype
            )
            for share in shares
        ]
