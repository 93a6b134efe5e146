"""A contrastive loss with in-batch negatives: van den Oord et al. 2018, Henderson et al. 2017."""

import math
from typing import Any

import keras
from keras import ops

from kmatch.errors import InputError
from kmatch.layers.dense import unit
from kmatch.match import Match, Tensor
from kmatch.objectives.objective import Objective

_EXCLUDED = -1e4


@keras.saving.register_keras_serializable(package="kmatch")
class Contrastive(Objective):
    """Makes a text's vector nearest, by cosine, to those of its matches, for vector search.

    `loss = weight * mean(-log(sum(exp(s * cos) of its matches) / sum(exp(s * cos) of all)))`, for
    each text that has a match, over the texts on the other side of the batch. It is meant for
    SBERT, which reads each text alone. With scores, the top fifth of the scale means a match.

    Args:
        weight: Strength of the term.
        scale: `s`, the inverse of a temperature.

    Example:
        >>> encoder = encoders.SBERT.from_preset("hf://sentence-transformers/all-MiniLM-L6-v2")
        >>> model = kmatch.Matcher(encoder, data.labels, objectives=[Contrastive()])
    """

    def __init__(self, weight: float = 1.0, scale: float = 20.0, **kwargs: Any) -> None:
        super().__init__(weight, **kwargs)
        if not 0 < scale < math.inf:
            raise InputError(f"The scale must be above zero, not {scale}.")
        self.scale = scale

    def call(self, match: Match) -> dict[str, Tensor]:
        assert match.are_matches is not None
        same1, same2 = (ops.cast(x[:, None] == x[None], "float32") for x in match.fingerprints)
        listed = ops.cast(ops.logical_and(match.are_matches(), match.sample_weights > 0), "float32")
        # A text may come in several rows, and its match is a match in all of them.
        are_matches = ops.matmul(same1 * listed, same2) > 0
        is_itself = match.fingerprints[0][:, None] == match.fingerprints[1][None]
        rivals = ops.logical_or(are_matches, ops.logical_not(is_itself))
        one, other = (side.vector for side in match.sides)
        forward = contrastive_loss(one, other, are_matches, rivals, self.scale)
        masks = ops.transpose(are_matches), ops.transpose(rivals)
        return {"contrastive": (forward + contrastive_loss(other, one, *masks, self.scale)) / 2}

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "scale": self.scale}


def contrastive_loss(
    vectors: Tensor, others: Tensor, are_matches: Tensor, are_allowed: Tensor, scale: float
) -> Tensor:
    """The mean, over the `vectors` that have a match, of minus the log of their matches' share.

    Both masks are `[vectors, others]`.
    """
    vectors, others = (unit(ops.cast(each, "float32")) for each in (vectors, others))
    scores = scale * ops.matmul(vectors, ops.transpose(others))
    of_all, of_matches = (
        ops.logsumexp(ops.where(mask, scores, _EXCLUDED), axis=1)
        for mask in (are_allowed, are_matches)
    )
    counts = ops.cast(ops.any(are_matches, axis=1), "float32")
    return ops.sum((of_all - of_matches) * counts) / ops.maximum(ops.sum(counts), 1.0)
