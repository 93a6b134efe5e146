"""TIM: Zhou et al. 2020, "Matching Text with Deep Mutual Information Estimation"."""

from typing import Any, Self

import keras
from keras import ops

from kmatch.errors import one_of, positive
from kmatch.layers.discriminator import DIMDiscriminator
from kmatch.match import Match, Side, Tensor
from kmatch.objectives.bounds import BOUNDS, donsker_varadhan
from kmatch.objectives.objective import Estimate, Objective

# A batch of articles has 10,000 maps of words, which cost three times the rest of the step.
_MOST_MAPS = 2048
_PAPER_SEGMENT_SIZE = 12
# Single words ask the vector to memorise its text, which soon costs accuracy.
_GRADIENT_SHARES = {"word": 0.005, "segment": 0.02}
# A segment that is most of its text only asks the vector to memorise the text.
_SHORT_TEXT_SEGMENTS = 4


@keras.saving.register_keras_serializable(package="kmatch")
class TIM(Objective):
    """Makes each text's vector keep information about the text's own parts.

    `loss = -weight * (I(local(text1); v1) + I(local(text2); v2))`

    Args:
        mode: The local features: each `"word"`'s vector, for short texts, or each `"segment"` of
            words, for long ones.
        weight: By default it is set at each step from the gradients, and is at most 0.02. The
            paper has 1, which can swamp the task.
        features: What stands for a segment: the sum of its word `"vectors"`, or the paper's word
            `"indices"`, from which nothing can be learned.
        map_size: The paper's M, the locations in a map. The default is 2 for words, 10 for
            segments of indices, and 1 for segments of vectors.
        segment_size: The paper's D, the words in a segment. The default is a quarter of each text,
            up to the paper's 12. For indices it is 12.
        bound: `"infonce"`, which cannot exceed the log of the number of samples; the paper's
            `"dv"`, which has no limit; or `"jsd"`.
        units: The width of the discriminator. The paper has 512.
        all_maps: Whether to score every map. Otherwise a CPU scores at most 2,048 a side and step.

    Example:
        >>> model = kmatch.Matcher(encoder, labels, [TIM("segment")])
    """

    def __init__(
        self,
        mode: str = "word",
        weight: float | None = None,
        *,
        features: str = "vectors",
        map_size: int | None = None,
        segment_size: int | None = None,
        bound: str = "infonce",
        units: int = 64,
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
        if segment_size is None and (mode == "word" or features == "indices"):
            segment_size = _PAPER_SEGMENT_SIZE
        self.segment_size = None if segment_size is None else positive("segment_size", segment_size)
        self.gradient_share = _GRADIENT_SHARES[mode]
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
            bound = BOUNDS[self.bound](real, fake, counted)
            terms[f"tim_{self.mode}{number}"] = -bound
            # JSD is not in nats.
            nats = donsker_varadhan(real, fake, counted) if self.bound == "jsd" else bound
            terms[f"information_{self.mode}{number}"] = Estimate(nats)
        return terms

    def local_maps(self, side: Side, vocabulary_size: int) -> tuple[Tensor, Tensor, Tensor]:
        """Cuts each text into maps, filling its last with zeros.

        Returns `[maps, map_size, width]`, each map's row, and 1 for each map that holds a word.
        """
        if self.segment_size is None:
            return _as_maps(*_suited_segments(side, self.map_size), self.map_size)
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
        return _as_maps(ops.reshape(features, [-1, width]), side.mask[:, ::words], self.map_size)

    def get_config(self) -> dict[str, Any]:
        # Only if set, since a stored run is known by this config.
        sums_vectors = self.mode == "segment" and self.features == "vectors"
        added: dict[str, Any] = {"features": "vectors"} if sums_vectors else {}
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

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        arguments: dict[str, Any] = {"features": "indices", **config}
        return cls(**arguments)


def _suited_segments(side: Side, map_size: int) -> tuple[Tensor, Tensor]:
    """Sums each text's word vectors in segments of a size that suits that text's length.

    Returns `[texts * segments, width]`, and `[texts, maps]`: whether each map holds a word.
    """
    rows, length = _rows(side.mask), ops.shape(side.mask)[1]
    counts = ops.sum(ops.cast(side.mask, "int32"), 1, keepdims=True)
    sizes = ops.clip(-(-counts // _SHORT_TEXT_SEGMENTS), 1, _PAPER_SEGMENT_SIZE)
    # Room for the most segments that any text of this batch can have, in whole maps.
    maps = -(-(length // _PAPER_SEGMENT_SIZE + _SHORT_TEXT_SEGMENTS) // map_size)
    places = ops.where(side.mask, ops.arange(length)[None] // sizes, 0)
    places += ops.arange(rows)[:, None] * maps * map_size
    scales = ops.cast(side.mask, "float32") * ops.rsqrt(ops.cast(sizes, "float32"))
    vectors = ops.stop_gradient(side.embeddings)
    vectors = vectors * ops.cast(scales[..., None], vectors.dtype)
    sums = ops.segment_sum(
        ops.reshape(vectors, [-1, vectors.shape[-1]]),
        ops.reshape(places, [-1]),
        rows * maps * map_size,
    )
    return sums, ops.arange(maps)[None] * map_size * sizes < counts


def _as_maps(features: Tensor, has_words: Tensor, map_size: int) -> tuple[Tensor, Tensor, Tensor]:
    owners = ops.arange(_rows(has_words))[:, None] + ops.zeros_like(has_words, "int32")
    return (
        ops.reshape(features, [-1, map_size, features.shape[-1]]),
        ops.reshape(owners, [-1]),
        ops.reshape(ops.cast(has_words, "float32"), [-1]),
    )


def _maps_to_score(counted: Tensor, all_maps: bool) -> Tensor:
    """The maps that hold words, or an even sample of them if they are many."""
    places = ops.cumsum(ops.cast(counted, "int32")) - 1
    stride = 1 if all_maps else ops.maximum(ops.max(places), 0) // _MOST_MAPS + 1
    sampled = ops.logical_and(counted > 0, places % stride == 0)
    # The first map always stays, so that no tensor is empty.
    return ops.nonzero(ops.logical_or(sampled, ops.arange(_rows(counted)) == 0))[0]


def _rows(x: Tensor) -> Tensor:
    return ops.shape(x)[0]
