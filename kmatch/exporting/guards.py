"""`Limits`, as the ops that keep a SavedModel to them."""

import contextlib

import tensorflow as tf

from kmatch.inference.limits import Limits, tokens_of
from kmatch.tokenizers.preprocessor import Preprocessor
from kmatch.tokenizers.soft_tokenizer import SoftMatchTokenizer

_LONGEST_STRING = 2**31 - 1


def within(limits: Limits, **counts: tf.Tensor) -> contextlib.AbstractContextManager[None]:
    """Ops made in this scope run only if each int64 count keeps to the limit of its name."""
    return tf.control_dependencies(
        [
            tf.Assert(count <= getattr(limits, name), [limits.refusal(name)])
            for name, count in counts.items()
        ]
    )


def cut_texts(texts: tf.Tensor, limits: Limits) -> tuple[tf.Tensor, tf.Tensor]:
    """`[sides, rows]` strings as cut, and which were. Refuses too many rows or bytes."""
    sizes, longest = tf.strings.length(texts), min(limits.max_text_bytes, _LONGEST_STRING)
    total = tf.reduce_sum(tf.cast(tf.minimum(sizes, longest), tf.int64))
    with within(limits, max_request_pairs=tf.shape(texts, tf.int64)[1], max_request_bytes=total):
        # Every tokenizer drops the part of a character that this may leave at the end.
        return tf.strings.substr(texts, 0, longest), sizes > longest


def kept_lengths(lengths: tf.Tensor, preprocessor: Preprocessor, limits: Limits) -> tf.Tensor:
    """`[2, rows]` counts of tokens, less what `limits` cut. Refuses too many tokens."""
    max_length = preprocessor.max_length
    fits = tf.reduce_prod(tf.minimum(lengths, max_length), 0) <= limits.max_length_product
    kept = tf.where(fits, lengths, tf.minimum(lengths, limits.cut_length))
    lengths1, lengths2 = tf.unstack(tf.minimum(kept, max_length))
    matches_softly = isinstance(preprocessor.tokenizer, SoftMatchTokenizer)
    total = tf.reduce_sum(tokens_of(lengths1, lengths2, matches_softly))
    with within(limits, max_request_tokens=total):
        return tf.identity(kept)
