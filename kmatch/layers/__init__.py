"""The papers' layers, for any Keras model. They use `keras.ops` alone, so any backend runs them."""

from kmatch.layers.discriminator import DIMDiscriminator
from kmatch.layers.esim_attention import ESIMAttention
from kmatch.layers.re2_block import RE2Block

__all__ = ["DIMDiscriminator", "ESIMAttention", "RE2Block"]
