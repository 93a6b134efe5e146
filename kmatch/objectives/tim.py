"""TIM: Zhou et al. 2020, "Matching Text with Deep Mutual Information Estimation"."""

from typing import Any

import keras
from keras import ops

from kmatch.errors import one_of, positive
from kmatch.layers.discriminator import DIMDiscriminator
from kmatch.match import Match, Side, Tensor
from kmatch.objectives.bounds import BOUNDS, donsker_varadhan
from kmatch.objectives.objective import Estimate, Objective

# A batch of articles has 10,000 maps of words, which cost three times the rest of the step.
_MOST_MAPS = 2048


@keras.saving.register_keras_serializable(package="kmatch")
class TIM(Objective):
    """Makes each text's vector keep information about the text's own parts.

    `loss = -weight * (I(local(text1); v1) + I(local(text2); v2))`

    Args:
        mode: The local features: each `"word"`'s vector, for short texts, or each `"segment"` of
            words, for long ones.
        weight: The paper has 1, which can swamp the task.
        features: What stands for a segment: the paper's word `"indices"`, from which nothing can
            be learned, or the sum of its word `"vectors"`.
        map_size: The paper's M, the locations in a map. The default is 2 for words, 10 for
            segments of indices, and 1 for segments of vectors.
        segment_size: The paper's D, the words in a segment.
        bound: `"dv"`, `"jsd"` or `"infonce"`.
        units: The width of the discriminator.
        all_maps: Whether to score every map. Otherwise a CPU scores at most 2,048 a side and step.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, [TIM("segment", features="vectors")])
    """

    def __init__(
        self,
        mode: str = "word",
        weight: float = 0.01,
        *,
        features: str = "indices",
        map_size: int | None = None,
        segment_size: int = 12,
        bound: str = "dv",
        units: int = 512,
        all_maps: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, **kwargs)
        self.mode = one_of("mode", mode, ["word", "segment"])
        self.features = one_of("features", features, ["indices", "vectors"])
        self.all_maps = all_maps
        if map_size is None:
            map_size = 2 if mode == "word" else 10 if features == "indices" else 1
        self.map_size = positive("map_size", map_size)
        self.segment_size = positive("segment_size", segment_size)
        self.bound = one_of("bound", bound, BOUNDS)
        self.units = positive("units", units)
        self.discriminator = DIMDiscriminator(units)

    def call(self, match: Match) -> dict[str, Tensor]:
        terms = {}
        for number, (side, fingerprint) in enumerate(
            zip(match.sides, match.fingerprints, strict=True), start=1
        ):
            maps, owners, counted = self.local_maps(side, match.vocabulary_size)
            if match.packed:
                kept = _maps_to_score(counted, self.all_maps)
                maps, owners, counted = (ops.take(x, kept, 0) for x in (maps, owners, counted))
            others, has_other = self.draw_others(fingerprint)
            counted = counted * ops.take(has_other, owners, 0)
            choices = ops.stack([owners, ops.take(others, owners, 0)])
            scores = self.discriminator.score_owners(maps, side.vector, choices)
            real, fake = scores[0], scores[1]
            terms[f"tim_{self.mode}{number}"] = -BOUNDS[self.bound](real, fake, counted)
            # JSD is not in nats, so the estimate is always DV's.
            information = Estimate(donsker_varadhan(real, fake, counted))
            terms[f"information_{self.mode}{number}"] = information
        return terms

    def local_maps(self, side: Side, vocabulary_size: int) -> tuple[Tensor, Tensor, Tensor]:
        """Cuts each text into maps, filling its last with zeros.

        Returns `[maps, map_size, width]`, each map's row, and 1 for each map that holds a word.
        """
        words = self.map_size * (1 if self.mode == "word" else self.segment_size)
        if self.mode == "word" or self.features == "vectors":
            features, width = side.embeddings, side.embeddings.shape[-1]
        else:
            # Raw indices would overflow the bound.
            features = ops.cast(side.token_ids, "float32")[..., None] / max(vocabulary_size - 1, 1)
            width = self.segment_size
        features = ops.stop_gradient(features) * ops.cast(side.mask[..., None], features.dtype)
        features = ops.pad(features, [[0, 0], [0, -ops.shape(features)[1] % words], [0, 0]])
        if self.mode == "segment" and self.features == "vectors":
            # The sum of D unrelated vectors is about sqrt(D) times as long as one.
            segments = ops.reshape(features, [-1, self.segment_size, width])
            features = ops.sum(segments, 1) / self.segment_size**0.5
        has_words = side.mask[:, ::words]
        owners = ops.arange(_rows(has_words))[:, None] + ops.zeros_like(has_words, "int32")
        return (
            ops.reshape(features, [-1, self.map_size, width]),
            ops.reshape(owners, [-1]),
            ops.reshape(ops.cast(has_words, "float32"), [-1]),
        )

    def get_config(self) -> dict[str, Any]:
        # Only if set, since a stored run is known by this config.
        added: dict[str, Any] = {"features": "vectors"} if self.features == "vectors" else {}
        return {
            **super().get_config(),
            **added,
            **({"all_maps": True} if self.all_maps else {}),
            "mode": self.mode,
            "map_size": self.map_size,
            "segment_size": self.segment_size,
            "bound": self.bound,
            "units": self.units,
        }


def _maps_to_score(counted: Tensor, all_maps: bool) -> Tensor:
    """The maps that hold words, or an even sample of them if they are many."""
    places = ops.cumsum(ops.cast(counted, "int32")) - 1
    stride = 1 if all_maps else ops.maximum(ops.max(places), 0) // _MOST_MAPS + 1
    sampled = ops.logical_and(counted > 0, places % stride == 0)
    # The first map always stays, so that no tensor is empty.
    return ops.nonzero(ops.logical_or(sampled, ops.arange(_rows(counted)) == 0))[0]


def _rows(x: Tensor) -> Tensor:
    return ops.shape(x)[0]
