"""A short way through the default model's SavedModel, for a request of one short pair.

Such a request takes as long as its ops are many. This way needs no sorting, slicing or packing,
and looks up what was worked out beforehand for the commonest pretrained words.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from kmatch.exporting.joined_pair import LONGEST_PAIR, pair_logits
from kmatch.inference.limits import Limits
from kmatch.layers.soft_match import Words
from kmatch.model.matcher import Matcher
from kmatch.text.pieces import CONTINUES

_LONGEST_BYTES = 1000  # RE2's patterns count no further.
_COMMON_WORDS = 4096

Scores = tuple[tf.Tensor, tf.Tensor]
"""A request's logits, and which of its rows were cut."""


def with_shortcut(
    model: Matcher,
    limits: Limits,
    general: Callable[[tf.Tensor, tf.Tensor], Scores],
    text1: tf.Tensor,
    text2: tf.Tensor,
) -> Scores:
    """What `general` gives for a request. A pair that nears any limit is left to it."""
    preprocessor = model.encoder.preprocessor
    most_bytes = min(_LONGEST_BYTES, limits.max_text_bytes, limits.max_request_bytes // 2)
    most_tokens = min(
        LONGEST_PAIR,
        preprocessor.max_length,
        math.isqrt(limits.max_length_product),
        limits.max_request_tokens // 3,  # So short a pair counts less than thrice its tokens.
    )
    words, cells = _split(preprocessor.tokenizer, text1, text2, most_bytes)
    lengths = tf.raw_ops.DenseBincount(
        input=tf.unstack(cells, 2, 1)[0], size=np.int64(2), weights=tf.constant([], tf.int64)
    )
    lengths.set_shape([2])
    return tf.cond(
        (tf.reduce_min(lengths) > 0) & (tf.size(words) <= most_tokens),
        lambda: (pair_logits(model, _read(model, words), cells, lengths), tf.constant([False])),
        lambda: apart(general)(text1, text2),
    )


def _split(tokenizer: Any, text1: tf.Tensor, text2: tf.Tensor, most_bytes: int) -> Any:
    """The words of a short pair, and each one's text and place. Any other request has none."""
    texts = tf.concat([text1, text2], 0)
    is_one = (tf.size(text1) == 1) & (tf.size(text2) == 1)

    def any_script() -> Any:
        return tf.cond(
            is_one & (tf.reduce_max(tf.strings.length(texts)) <= most_bytes),
            lambda: apart(tokenizer.splitter.few)(texts),
            lambda: (tf.constant([], tf.string), tf.zeros([0, 2], tf.int64)),
        )

    is_printable = tf.strings.regex_full_match(texts, f"[ -~]{{0,{most_bytes}}}")
    return tf.cond(
        is_one & tf.reduce_all(is_printable),
        lambda: tokenizer.splitter.few(texts, printable=True),
        any_script,
    )


def _read(model: Matcher, words: tf.Tensor) -> Words:
    encoder: Any = model.encoder
    tokenizer = encoder.preprocessor.tokenizer

    def describe(words: tf.Tensor) -> tuple[tf.Tensor, ...]:
        read = tokenizer.ids(words), tokenizer.letters(words), tokenizer.piece_rows(words)
        return encoder.table.describe(*read)

    with tf.init_scope():
        idf = tf.gather(encoder.table.idf, tokenizer.ids(tf.constant(["", *tokenizer.pieces])))
        is_part = [piece.startswith(CONTINUES) for piece in tokenizer.pieces]
        commonest = np.lexsort([idf.numpy()[1:], is_part])[:_COMMON_WORDS]
        common = describe(tf.constant(["", *(tokenizer.pieces[each] for each in commonest)]))
        table, widths = np.concatenate(common, 1), [part.shape[1] for part in common]
        place_of_piece = np.zeros(len(idf), np.int32)  # Zero for a piece that `table` lacks.
        place_of_piece[commonest + 1] = 1 + np.arange(len(commonest))
    places = tf.gather(place_of_piece, tokenizer.tables[1].lookup(words))
    rows = tf.cond(
        tf.reduce_min(places) > 0,
        lambda: tf.gather(table, places),
        lambda: apart(lambda words: tf.concat(describe(words), 1))(words),
    )
    return Words(tf.unique(words).idx, *tf.split(rows, widths, 1))


def apart(function: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps a function's ops out of the graph, whose every op a request visits, run or not."""
    return tf.function(function, autograph=False, experimental_attributes={"_noinline": True})
