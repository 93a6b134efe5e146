"""What the encoders on pretrained transformers share."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

from keras import ops

from kmatch.encoders.encoder import Encoder
from kmatch.errors import InputError, fraction, one_of
from kmatch.hub.families import FAMILIES
from kmatch.hub.preset import Preset
from kmatch.hub.tokenizers import check_frame
from kmatch.hub.weights import Checkpoint
from kmatch.layers.attention import attention_weights
from kmatch.layers.head import Head
from kmatch.layers.transformer import Architecture
from kmatch.match import Batch, Encoding, Side, Tensor
from kmatch.tokenizers.subword_preprocessor import SubwordPreprocessor

# Training keeps activations in proportion to tokens * layers * width.
_ACTIVATIONS_PER_BATCH = 1536 * 12 * 768


class TransformerEncoder(Encoder):
    """An encoder on a keras-hub backbone. Make one with a subclass's `from_preset`."""

    preprocessor: SubwordPreprocessor

    def __init__(
        self, preprocessor: SubwordPreprocessor, *, architecture: Mapping[str, Any], **kwargs: Any
    ) -> None:
        super().__init__(preprocessor, **kwargs)
        shape = Architecture(**architecture)
        if preprocessor.max_length > shape.positions:
            raise InputError(
                f"max_length is {preprocessor.max_length:,}, and this model reads at most "
                f"{shape.positions:,} tokens. RE2 and ESIM read longer texts."
            )
        family = FAMILIES[one_of("family", shape.family, FAMILIES)]
        self.transformer = family.transformer(shape, dtype=self.dtype_policy)
        self.transformer.trainable = self.trainable
        fitting = _ACTIVATIONS_PER_BATCH // (shape.layers * shape.width)
        self.batch_tokens = min(fitting, Encoder.batch_tokens)

    @classmethod
    def _load(
        cls,
        preset: Preset,
        preprocessor: SubwordPreprocessor,
        shape: Architecture,
        dropout: float | None,
        **options: Any,
    ) -> tuple[Self, Checkpoint]:
        tokenizer = preprocessor.tokenizer
        check_frame(preset, tokenizer)
        if tokenizer.size > shape.vocabulary_size:
            raise preset.error(
                f"it has {tokenizer.size:,} tokens, but vectors for {shape.vocabulary_size:,}."
            )
        if dropout is not None:
            shape = dataclasses.replace(shape, dropout=fraction("dropout", dropout))
        encoder = cls(preprocessor, architecture=dataclasses.asdict(shape), **options)
        checkpoint = Checkpoint(preset)
        checkpoint.copy_into(encoder.transformer)
        return encoder, checkpoint

    def _head(self, features: str, bottleneck: str | None) -> Head:
        shape = self.transformer.architecture
        return Head(features, hidden=shape.width, dropout=shape.dropout, bottleneck=bottleneck)

    def _encoding(
        self,
        batch: Batch,
        states: Sequence[Tensor],
        vectors: Sequence[Tensor],
        pooled: Tensor | None = None,
    ) -> Encoding:
        """The output, given each side's own token states and its vector."""
        embed = self.transformer.backbone.token_embedding
        side1, side2 = (
            Side(batch[f"ids{n}"], batch[f"mask{n}"], embed(batch[f"ids{n}"]), vector)
            for n, vector in zip("12", vectors, strict=True)
        )
        scale = self.transformer.architecture.width**-0.5
        return Encoding(
            (side1, side2),
            lambda: attention_weights(states[0] * scale, states[1], side2.mask),
            pooled,
        )

    def get_config(self) -> dict[str, Any]:
        architecture = dataclasses.asdict(self.transformer.architecture)
        return {**super().get_config(), "architecture": architecture}


def lengths_of(mask: Tensor) -> Tensor:
    """`[batch, 1]`: how many real tokens each row has."""
    return ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)


def columns_of(tokens: Tensor) -> Tensor:
    """`[batch, length]`: the column number of each place."""
    return ops.cumsum(ops.ones_like(tokens, "int32"), axis=1) - 1


def side_states(states: Tensor, start: Tensor, mask: Tensor) -> Tensor:
    """One side's part of `[batch, length, width]` states, moved from column `start` to 0."""
    rows, length = ops.shape(states)[:2]
    places = ops.minimum(columns_of(mask) + start, length - 1) + ops.arange(rows)[:, None] * length
    return ops.take(ops.reshape(states, [-1, states.shape[-1]]), places, axis=0)
