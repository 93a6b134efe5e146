"""ESIM: Chen et al. 2017, "Enhanced LSTM for Natural Language Inference"."""

from types import MappingProxyType
from typing import Any

import keras
from keras import ops

from kmatch.encoders.word_encoder import WordEncoder
from kmatch.errors import positive
from kmatch.layers.esim_attention import ESIMAttention
from kmatch.layers.head import Head
from kmatch.layers.layouts import Packed, Padded
from kmatch.layers.masked import masked_max, masked_mean
from kmatch.match import Batch, Encoding
from kmatch.tokenizers.preprocessor import Preprocessor


@keras.saving.register_keras_serializable(package="kmatch")
class ESIM(WordEncoder):
    """A BiLSTM, attention both ways, a second BiLSTM, then the mean and max over tokens.

    Args:
        preprocessor: Made by `from_pairs`.
        hidden: The width of each LSTM direction.
        **kwargs: Those of `WordEncoder`.

    Example:
        >>> encoder = kmatch.encoders.ESIM.from_pairs(data.train, hidden=100)
    """

    soft_options = MappingProxyType(
        {"hidden": 64, "positions": True, "projected_width": 64, "word_dropout": 0.5}
    )

    def __init__(self, preprocessor: Preprocessor, *, hidden: int = 150, **kwargs: Any) -> None:
        super().__init__(preprocessor, **kwargs)
        self.hidden = positive("hidden", hidden)
        self.reader = _bilstm(hidden)
        self.attention = ESIMAttention()
        self.attention.build([(None, None, 2 * hidden)] * 2)
        self.projection = keras.layers.Dense(hidden, "relu")
        self.composer = _bilstm(hidden)

    def call(self, batch: Batch, packed: bool = False, training: bool = False) -> Encoding:
        reading = self.read(batch, packed)
        layout = (Packed if packed else Padded)(batch["mask1"], batch["mask2"], reading.hints)
        sides = zip(reading.vectors, reading.features or (None, None), layout.masks, strict=True)
        read = [
            self.reader(self.inputs(words, features, training).joined, mask=mask)
            for words, features, mask in sides
        ]
        enhanced, alignment = self.attention.on_layout(read[0], read[1], layout)
        projected = self.dropout(self.projection(enhanced), training=training)
        vectors = []
        for tokens, mask in zip(layout.split(projected), layout.masks, strict=True):
            x = self.composer(tokens, mask=mask)
            vectors.append(ops.concatenate([masked_mean(x, mask), masked_max(x, mask)], -1))
        return Encoding(self.sides(batch, vectors, reading), alignment)

    def default_head(self, bottleneck: bool = False) -> Head:
        return Head(
            "full",
            hidden=self.hidden,
            dropout=self.dropout.rate,
            bottleneck="sides" if bottleneck else None,
            quiet_start=self.soft_match,
            weight_norm=not self.soft_match,
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "hidden": self.hidden}


def _bilstm(units: int) -> keras.layers.Layer:
    # With cuDNN, a model trained on a GPU would export ops that a CPU server lacks.
    lstm = keras.layers.LSTM(units, return_sequences=True, use_cudnn=False)
    return keras.layers.Bidirectional(lstm)
