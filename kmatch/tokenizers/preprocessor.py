"""From pairs of strings to the tensors that an encoder reads."""

from typing import Any, Self

import keras
import tensorflow as tf

from kmatch.errors import positive
from kmatch.match import Batch
from kmatch.runtime import check_process
from kmatch.tokenizers.tokenizer import Tokenizer

_PRIME = 2**31 - 1


class Preprocessor(keras.layers.Layer):
    """The one text pipeline for training and serving.

    It has two steps, so that training can tokenise each text once and then pair texts freely:
    `tokenize` sees one text at a time, and `assemble` sees pairs.

    Input of over `max_length` tokens is cut, and its row marked `truncated`.
    """

    def __init__(self, tokenizer: Tokenizer, max_length: int, **kwargs: Any) -> None:
        check_process()
        super().__init__(**kwargs)
        self.tokenizer = tokenizer
        self.max_length = positive("max_length", max_length)
        self.built = True

    def prompted(self, texts: tf.Tensor) -> tf.Tensor:
        """The texts as the tokenizer gets them: after the model's prompt, if it has one."""
        return texts

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """`[batch]` strings to `[batch, (length)]` keys, uncut."""
        return self.tokenizer.encode(self.prompted(texts))

    def is_cut(self, lengths1: Any, lengths2: Any) -> Any:
        """Whether pairs with these token counts pass the limit. Takes arrays or tensors."""
        return (lengths1 > self.max_length) | (lengths2 > self.max_length)

    def features(self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor, rounded: bool) -> Batch:
        """Cuts and pads tokens into what the encoder reads. `rounded` is for `padded_length`."""
        raise NotImplementedError

    def assemble(
        self, tokens1: tf.RaggedTensor, tokens2: tf.RaggedTensor, rounded: bool = False
    ) -> Batch:
        """The encoder's features, with `truncated` and each side's fingerprint."""
        return {
            **self.features(tokens1, tokens2, rounded),
            "truncated": self.is_cut(tokens1.row_lengths(), tokens2.row_lengths()),
            "fingerprint1": _fingerprint(tokens1),
            "fingerprint2": _fingerprint(tokens2),
        }

    def __call__(self, texts1: Any, texts2: Any) -> Batch:
        # Strings are no tensors to Keras, so its own `__call__` cannot take them.
        return self.assemble(
            *(self.tokenize(tf.convert_to_tensor(texts, tf.string)) for texts in (texts1, texts2))
        )

    def get_config(self) -> dict[str, Any]:
        return {
            "tokenizer": keras.saving.serialize_keras_object(self.tokenizer),
            "max_length": self.max_length,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        tokenizer = keras.saving.deserialize_keras_object(config["tokenizer"])
        return cls(**{**config, "tokenizer": tokenizer})


def padded_length(lengths: tf.Tensor, rounded: bool) -> tf.Tensor:
    """The int64 width to pad to: at least 1 and, if `rounded`, a power of two from 16 up.

    XLA compiles once for each shape, so it must see few.
    """
    longest = tf.maximum(tf.cast(tf.reduce_max(lengths), tf.int64), 1)
    if not rounded:
        return longest
    widths = tf.constant([2**power for power in range(4, 32)], tf.int64)
    return widths[tf.searchsorted(widths, [longest])[0]]


def _fingerprint(tokens: tf.RaggedTensor) -> tf.Tensor:
    if tokens.dtype == tf.string:
        keys = tf.strings.to_hash_bucket_fast(tokens.values, _PRIME)
    else:
        keys = tokens.values % _PRIME
    # With a spare token in a spare row no tensor is empty, which in ONNX fails `value_rowids`.
    keys, splits = tf.pad(keys, [[0, 1]]), tokens.row_splits
    size = tf.size(keys, tf.int64)
    rows = tf.cumsum(tf.math.unsorted_segment_sum(tf.ones_like(splits), splits, size)) - 1
    places = tf.range(size) - tf.gather(splits, rows)
    mixed = (keys + 40503 * places + 1) % _PRIME
    mixed = (mixed * mixed % _PRIME) * (keys + 7) % _PRIME
    sums = tf.math.unsorted_segment_sum(mixed, rows, tf.size(splits, tf.int64))
    return tf.cast(sums[:-1] % _PRIME, tf.int32)
