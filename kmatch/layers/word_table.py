"""Frozen word vectors, and what each token says of the other text."""

from typing import Any

from keras import ops

from kmatch.layers.input_table import InputTable, WordInputs
from kmatch.layers.rows import take
from kmatch.match import Batch, Tensor

POSITION_FEATURES = 2
# They are a few numbers among a hundred or more. At this scale the layers heed them early.
FEATURE_SCALE = 3.0


class WordTable(InputTable):
    """The input layer for exact matches, with a frozen vector for each token id."""

    match_width, feature_scale = 5, FEATURE_SCALE

    def __init__(self, size: int, width: int, **kwargs: Any) -> None:
        super().__init__(size, (size, width), **kwargs)

    def read(self, batch: Batch, packed: bool, matches: bool) -> WordInputs:
        vectors = self(batch["ids1"]), self(batch["ids2"])
        if not matches:
            return WordInputs(vectors, None)
        side1, side2 = (self.match_features(batch[f"ids{n}"], batch[f"shared{n}"]) for n in "12")
        return WordInputs(vectors, (side1, side2))

    def call(self, ids: Tensor) -> Tensor:
        return ops.cast(take(self.vectors, ids), self.compute_dtype)

    def match_features(self, ids: Tensor, shared: Tensor) -> Tensor:
        """For each token: its IDF, the two flags of `shared`, and each flag times the IDF.

        `shared`, `[..., 2]`, says whether the other text has the token's word, and its stem.
        """
        idf = take(self.idf, ids)[..., None]
        shared = ops.cast(shared, "float32")
        features = FEATURE_SCALE * ops.concatenate([idf, shared, shared * idf], -1)
        return ops.cast(features, self.compute_dtype)


def position_features(mask: Tensor, scale: float = FEATURE_SCALE) -> Tensor:
    """For each token: 1 if it is first, falling toward 0, and its text's log length, centred."""
    real = ops.cast(mask, "float32")
    places = ops.cumsum(ops.ones_like(real), axis=1) - 1
    length = ops.log1p(ops.sum(real, axis=1, keepdims=True)) / 2 - 1.3
    return scale * ops.stack([1 / (1 + places / 3), length + ops.zeros_like(real)], -1)
