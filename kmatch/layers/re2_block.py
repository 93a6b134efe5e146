"""One block of RE2: encode, align, fuse."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

from kmatch.errors import fraction, one_of, positive
from kmatch.layers.alignment import Alignment
from kmatch.layers.dense import PlainConv, WeightNormConv, gelu
from kmatch.layers.fusion import Fusion, SingleFusion
from kmatch.layers.layouts import Features, Padded
from kmatch.layers.rows import TokenDropout
from kmatch.layers.sequence_pair import Masks, Shape, masks_of, shared_width, zero_padding
from kmatch.match import Tensor


@keras.saving.register_keras_serializable(package="kmatch")
class RE2Block(keras.layers.Layer):
    """Convolves each text, aligns it with the other, and fuses the two (Yang et al. 2019).

    `x = [x; convs(x)]`, `a_i = sum_j softmax_j(t * F(x_i) . F(x_j)) * x_j` over the other text's
    tokens, and the output is `fusion(x, a)`. Both sides share the weights.

    Takes `[x1, x2]`, each `[batch, length, width]`; the lengths may differ. Returns both sides,
    each `[batch, length, hidden]`, with their masks and with zeros at padded places.

    Args:
        hidden: The width of every layer, and of the output.
        convs: How many convolutions of width 3.
        alignment: `F` is the `"identity"`, or a `"dense"` layer.
        fusion: `"full"` joins dense layers on `[x; a]`, `[x; x - a]` and `[x; x * a]`. `"simple"`
            is the first of those alone, and `"single"` is one layer on `[x; a; x - a; x * a]`.
        dropout: The rate before each convolution and inside full fusion. The paper has 0.2.
        weight_norm: Whether kernels are weight-normalised, as in the paper.

    Example:
        >>> x1, x2 = keras.random.normal([8, 5, 16]), keras.random.normal([8, 7, 16])
        >>> y1, y2 = kmatch.layers.RE2Block(32)([x1, x2])
        >>> tuple(y1.shape), tuple(y2.shape)
        ((8, 5, 32), (8, 7, 32))
    """

    def __init__(
        self,
        hidden: int,
        *,
        convs: int = 2,
        alignment: str = "identity",
        fusion: str = "full",
        dropout: float = 0.0,
        weight_norm: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.hidden = positive("hidden", hidden)
        self.conv_count = positive("convs", convs)
        self.alignment_kind = one_of("alignment", alignment, ["identity", "dense"])
        self.fusion_kind = one_of("fusion", fusion, ["full", "simple", "single"])
        self.weight_norm = weight_norm
        self.dropout = TokenDropout(fraction("dropout", dropout), dtype=self.dtype_policy)
        self.supports_masking = True

    def build(self, input_shape: Sequence[Shape]) -> None:
        width, hidden = shared_width(self, input_shape), self.hidden
        shared = {"dtype": self.dtype_policy, "trainable": self.trainable}
        conv = WeightNormConv if self.weight_norm else PlainConv
        self.convs = [
            conv.between(hidden if n else width, hidden, **shared) for n in range(self.conv_count)
        ]
        width += hidden
        is_dense = self.alignment_kind == "dense"
        self.alignment = Alignment(width, hidden, is_dense, self.weight_norm, **shared)
        self.fusion: Fusion | SingleFusion
        if self.fusion_kind == "single":
            self.fusion = SingleFusion(width, hidden, self.weight_norm, **shared)
        else:
            is_full, rate = self.fusion_kind == "full", self.dropout.rate
            self.fusion = Fusion(width, hidden, is_full, rate, self.weight_norm, **shared)

    def call(
        self, inputs: Sequence[Tensor], mask: Masks = None, training: bool = False
    ) -> list[Tensor]:
        mask1, mask2 = masks_of(inputs, mask)
        x1 = self._encode(inputs[0], mask1, training)
        x2 = self._encode(inputs[1], mask2, training)
        a1, a2 = self.alignment([x1, x2], [mask1, mask2])
        return [
            zero_padding(self.fusion(x1, a1, training=training), mask1),
            zero_padding(self.fusion(x2, a2, training=training), mask2),
        ]

    def _encode(self, x: Tensor, mask: Tensor, training: bool) -> Tensor:
        context = x = zero_padding(x, mask)
        for conv in self.convs:
            context = zero_padding(gelu(conv(self.dropout(context, training=training))), mask)
        return ops.concatenate([x, context], -1)

    def on_layout(
        self, x: Features, layout: Padded, training: bool = False
    ) -> tuple[Tensor, Callable[[], Tensor]]:
        """kmatch's own, faster `call` on a built layer.

        Returns the layout's tokens, and a function that computes the first text's weights.
        """
        drop = functools.partial(self.dropout, training=training)
        context = x
        for conv in self.convs:
            context = Features(None, gelu(conv.on_layout(context.map(drop), layout)))
        x = x.extended(context.rest)
        mixed, weights = self.alignment.on_layout(x, layout)
        return self.fusion.on_layout(x, mixed, layout, training), weights

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> list[Shape]:
        return [(*shape[:-1], self.hidden) for shape in input_shape]

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "hidden": self.hidden,
            "convs": self.conv_count,
            "alignment": self.alignment_kind,
            "fusion": self.fusion_kind,
            "dropout": self.dropout.rate,
            "weight_norm": self.weight_norm,
        }
