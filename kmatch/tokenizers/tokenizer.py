"""What every tokenizer offers."""

from collections.abc import Mapping
from typing import Any, Self

import tensorflow as tf


class Tokenizer:
    """Turns strings into tokens with TensorFlow ops, so that an export can do the same.

    A token is a key, and two tokens are the same word exactly when their keys are equal.

    Attributes:
        key_dtype: `tf.int64` or `tf.string`.
        size: One more than the largest id.
        tables: The lookup tables and other resources that an export has to keep.
        has_vocabulary: Whether it lists any word. If not, it knows words by their hashes alone.
        holds_training_words: Whether it lists words of the training text that are not pretrained,
            as those of kmatch 0.1 and 0.2 do.
    """

    key_dtype = tf.int64
    size: int
    tables: tuple[Any, ...] = ()
    has_vocabulary = True
    holds_training_words = False

    def split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """`[batch]` strings to `[batch, (length)]` token strings."""
        raise NotImplementedError

    def encode(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """`[batch]` strings to `[batch, (length)]` keys, one for each string of `split`."""
        raise NotImplementedError

    def ids(self, keys: tf.Tensor) -> tf.Tensor:
        """Each key's int32 row in a table of vectors."""
        return tf.cast(keys, tf.int32)

    def stems(self, keys: tf.Tensor) -> tf.Tensor:
        """Keys that are equal for forms of one word."""
        return keys

    def is_unknown(self, keys: tf.Tensor) -> tf.Tensor:
        """Whether each key is outside the vocabulary."""
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)


def lookup_table(entries: Mapping[str, Any], dtype: tf.DType, default: Any) -> Any:
    """A table with strings for keys, which an export can keep."""
    keys, values = tf.constant(list(entries), tf.string), tf.constant([*entries.values()], dtype)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def split_at_spaces(texts: tf.Tensor) -> tf.RaggedTensor:
    """The stretches of each text between ASCII white space."""
    found = tf.raw_ops.StringSplitV2(input=texts, sep="")
    splits = tf.searchsorted(found.indices[:, 0], tf.range(found.shape[0] + 1), out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(found.values, splits, validate=False)
