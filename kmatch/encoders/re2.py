"""RE2: Yang et al. 2019, "Simple and Effective Text Matching with Richer Alignment Features"."""

import math
from types import MappingProxyType
from typing import Any

import keras
from keras import ops

from kmatch.encoders.word_encoder import WordEncoder
from kmatch.errors import fraction, one_of, positive
from kmatch.layers.head import Head
from kmatch.layers.layouts import Packed, Padded
from kmatch.layers.masked import masked_max, masked_mean
from kmatch.layers.re2_block import RE2Block
from kmatch.match import Batch, Encoding, Tensor
from kmatch.tokenizers.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="kmatch")
class RE2(WordEncoder):
    """A small, fast encoder: blocks that convolve, align and fuse, then pooling over tokens.

    The defaults below are the constructor's. With soft matches, `from_pairs` makes it smaller: see
    `soft_options`.

    Args:
        preprocessor: Made by `from_pairs`.
        hidden: The width of every layer.
        blocks: How many blocks.
        convs: How many convolutions each block has.
        alignment: Tokens are compared as they are (`"identity"`) or through a `"dense"` layer.
        fusion: The paper's `"full"` or `"simple"`, or a `"single"` layer on `[x; a; x - a; x * a]`.
        pooling: `"max"`, or `"max_mean"` for both.
        weight_norm: Whether kernels are weight-normalised, as in the paper.
        block_dropout: Another rate than `dropout` inside the blocks.
        classifier: The default head's `features`.
        **kwargs: Those of `WordEncoder`.

    Example:
        >>> encoder = kmatch.encoders.RE2.from_pairs(data.train, hidden=200, alignment="dense")
    """

    soft_options = MappingProxyType(
        {"hidden": 64, "blocks": 1, "convs": 1, "fusion": "single", "pooling": "max_mean"}
        | {"classifier": "abs_diff", "weight_norm": False, "positions": True}
        | {"projected_width": 64, "word_dropout": 0.5, "block_dropout": 0.0}
    )

    def __init__(
        self,
        preprocessor: Preprocessor,
        *,
        hidden: int = 100,
        blocks: int = 2,
        convs: int = 2,
        alignment: str = "identity",
        fusion: str = "full",
        classifier: str = "full",
        pooling: str = "max",
        weight_norm: bool = True,
        block_dropout: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(preprocessor, **kwargs)
        self.hidden = positive("hidden", hidden)
        self.convs = positive("convs", convs)
        self.alignment = one_of("alignment", alignment, ["identity", "dense"])
        self.fusion = one_of("fusion", fusion, ["full", "simple", "single"])
        self.pooling = one_of("pooling", pooling, ["max", "max_mean"])
        self.classifier = one_of("classifier", classifier, ["full", "simple", "abs_diff"])
        self.weight_norm = weight_norm
        self.block_dropout = block_dropout
        rate = (
            self.dropout.rate if block_dropout is None else fraction("block_dropout", block_dropout)
        )
        self.blocks: list[RE2Block] = []
        for number in range(positive("blocks", blocks)):
            block = RE2Block(
                hidden,
                convs=convs,
                alignment=alignment,
                fusion=fusion,
                dropout=rate,
                weight_norm=weight_norm,
            )
            block.build([(None, None, self.feature_width + (hidden if number else 0))] * 2)
            self.blocks.append(block)

    def call(self, batch: Batch, packed: bool = False, training: bool = False) -> Encoding:
        reading = self.read(batch, packed)
        layout = (Packed if packed else Padded)(batch["mask1"], batch["mask2"], reading.hints)
        words = layout.join(*reading.vectors)
        features = reading.features and layout.join(*reading.features)
        x = embedded = self.inputs(words, features, training)
        outputs: list[Tensor] = []
        for block in self.blocks:
            if outputs:
                residual = outputs[-1]
                if len(outputs) > 1:
                    residual = (residual + outputs[-2]) / math.sqrt(2)
                x = embedded.extended(residual)
            output, alignment = block.on_layout(x, layout, training)
            outputs.append(output)
        vectors = list(map(self._pool, layout.split(outputs[-1]), layout.masks))
        return Encoding(self.sides(batch, vectors, reading), alignment)

    def _pool(self, tokens: Tensor, mask: Tensor) -> Tensor:
        if self.pooling == "max":
            return masked_max(tokens, mask)
        return ops.concatenate([masked_max(tokens, mask), masked_mean(tokens, mask)], -1)

    def default_head(self, bottleneck: bool = False) -> Head:
        return Head(
            self.classifier,
            hidden=self.hidden,
            dropout=self.dropout.rate,
            bottleneck="sides" if bottleneck else None,
            quiet_start=self.soft_match,
            weight_norm=self.weight_norm,
        )

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "hidden": self.hidden,
            "blocks": len(self.blocks),
            "convs": self.convs,
            "alignment": self.alignment,
            "fusion": self.fusion,
            "classifier": self.classifier,
            "pooling": self.pooling,
            "weight_norm": self.weight_norm,
            "block_dropout": self.block_dropout,
        }
