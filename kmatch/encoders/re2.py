"""RE2: Yang et al. 2019, "Simple and Effective Text Matching with Richer Alignment Features"."""

import contextlib
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras

from kmatch.encoders.word_encoder import WordEncoder
from kmatch.errors import one_of, positive
from kmatch.head import Head
from kmatch.layers.layouts import Features, Packed, Padded
from kmatch.layers.masked import masked_max
from kmatch.layers.re2_block import RE2Block
from kmatch.layers.word_products import CommonProducts, DistinctWords
from kmatch.match import Batch, Encoding, Tensor

if TYPE_CHECKING:
    from kmatch.text.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="kmatch")
class RE2(WordEncoder):
    """A small, fast encoder: blocks that convolve, align and fuse, then a max over tokens.

    Args:
        preprocessor: Made by `from_pairs`.
        hidden: The width of every layer.
        blocks: How many blocks.
        convs: How many convolutions each block has.
        alignment: Tokens are compared as they are (`"identity"`) or through a `"dense"` layer.
        fusion: `"full"` or `"simple"`.
        classifier: The default head's `features`.
        **kwargs: `exact_match`, `positions` and `dropout`, as in `WordEncoder`.

    Example:
        >>> encoder = kmatch.encoders.RE2.from_pairs(data.train, hidden=200, alignment="dense")
    """

    def __init__(
        self,
        preprocessor: "Preprocessor",
        *,
        hidden: int = 100,
        blocks: int = 2,
        convs: int = 2,
        alignment: str = "identity",
        fusion: str = "full",
        classifier: str = "full",
        **kwargs: Any,
    ) -> None:
        super().__init__(preprocessor, **kwargs)
        self.hidden = positive("hidden", hidden)
        self.convs = positive("convs", convs)
        self.alignment = one_of("alignment", alignment, ["identity", "dense"])
        self.fusion = one_of("fusion", fusion, ["full", "simple"])
        self.classifier = one_of("classifier", classifier, ["full", "simple", "abs_diff"])
        options = (convs, alignment == "dense", fusion == "full", self.dropout.rate)
        self.blocks = [
            RE2Block(self.feature_width + (hidden if number else 0), hidden, *options)
            for number in range(positive("blocks", blocks))
        ]
        self._common: CommonProducts | None = None

    def call(self, batch: Batch, packed: bool = False, training: bool = False) -> Encoding:
        layout = (Packed if packed else Padded)(batch["mask1"], batch["mask2"])
        if isinstance(layout, Packed) and not training:
            ids = layout.join(batch["ids1"], batch["ids2"])
            layout.share_words(DistinctWords(self.table, ids, self._common))
        return self._encode(batch, layout, training)

    @contextlib.contextmanager
    def serving(self) -> Iterator[list[keras.Variable]]:
        batch = self.preprocessor(["a b"], ["a b"])
        layout = Packed(batch["mask1"], batch["mask2"])
        words = DistinctWords(self.table, layout.join(batch["ids1"], batch["ids2"]))
        layout.share_words(words)
        self._encode(batch, layout, training=False)  # To see which kernels meet the words.
        self._common = CommonProducts(self.table, words.kernels)
        try:
            yield [self._common.rows, *self._common.products]
        finally:
            self._common = None

    def _encode(self, batch: Batch, layout: Padded, training: bool) -> Encoding:
        # Not through `embed`, which would look up and drop the vectors of padding too.
        words = self.table(layout.join(batch["ids1"], batch["ids2"]))
        features1, features2 = (self.token_features(batch, side) for side in (1, 2))
        x = embedded = Features(
            self.dropout(words, training=training),
            None if features1 is None else layout.join(features1, features2),
        )
        outputs: list[Tensor] = []
        for block in self.blocks:
            if outputs:
                residual = outputs[-1]
                if len(outputs) > 1:
                    residual = (residual + outputs[-2]) / math.sqrt(2)
                x = embedded.extended(residual)
            output, alignment = block(x=x, layout=layout, training=training)
            outputs.append(output)
        vectors = list(map(masked_max, layout.split(outputs[-1]), layout.masks))
        return Encoding(self.sides(batch, vectors), alignment)

    def default_head(self, bottleneck: bool = False) -> Head:
        return Head(
            self.classifier,
            hidden=self.hidden,
            dropout=self.dropout.rate,
            bottleneck="sides" if bottleneck else None,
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
        }
