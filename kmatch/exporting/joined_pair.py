"""A one-block, soft-matching RE2 on a single pair, in as few ops as may be.

Both texts' tokens form one sequence, so each op serves both, and nothing is padded. This restates
`soft_match.similarities` and `match_features`. An export's check compares the two.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from kmatch.encoders import RE2
from kmatch.layers.attention import HINT_WEIGHT
from kmatch.layers.head import Head
from kmatch.layers.layouts import Features, Padded
from kmatch.layers.soft_match import Words
from kmatch.layers.word_table import position_features
from kmatch.match import Encoding, Side, Tensor
from kmatch.model.matcher import Matcher

LONGEST_PAIR = 160
"""In tokens. Every token meets every other here, so a longer pair would lose by it."""


def suits(model: Matcher) -> bool:
    """Whether a model is of the kind that `pair_logits` computes."""
    encoder = model.encoder
    return (
        type(encoder) is RE2
        and type(model.head) is Head
        and encoder.soft_match
        and encoder.exact_match
        and len(encoder.blocks) == 1
        and not encoder.weight_norm
        and model.compute_dtype == encoder.compute_dtype == "float32"
    )


def pair_logits(model: Matcher, words: Words, cells: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    """`[1, width]` logits.

    Args:
        model: One that `suits`.
        words: With a row for each token.
        cells: `[tokens, 2]`: each token's text, 0 or 1, and its place there.
        lengths: `[2]`, both above zero.
    """
    encoder: Any = model.encoder
    side, place = tf.unstack(cells, 2, 1)
    across = tf.expand_dims(side, 1) != side
    matches, cosines = _matches(words, tf.cast(across, tf.float32))
    layout = _Joined(side, lengths, across, HINT_WEIGHT * cosines)
    positions = _positions(place, tf.gather(lengths, side)) if encoder.positions else []

    def in_order(step: int) -> tf.Tensor:
        marks = tf.gather([[-0.5], [0.5]][::step], side)
        x = encoder.inputs(words.meaning, tf.concat([*matches, marks, *positions], 1), False)
        tokens, alignment = encoder.blocks[0].on_layout(x, layout)
        pooled = [tf.math.segment_max(tokens, side)]
        if encoder.pooling == "max_mean":
            pooled.append(tf.math.segment_mean(tokens, side))
        side1, side2 = (
            Side(None, None, None, x) for x in tf.split(tf.concat(pooled, 1), 2)[::step]
        )
        return model.head(encoding=Encoding((side1, side2), alignment)).logits

    return (in_order(1) + in_order(-1)) / 2 if model.symmetric else in_order(1)


def _matches(words: Words, across: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
    """All of `match_features` but the side, and the sum of the two cosines of any two tokens."""
    length, has_digit, is_number, log_value, idf = tf.split(words.traits, 5, 1)
    meaning, spelling, both_numbers = (
        tf.matmul(x, x, transpose_b=True) for x in (words.meaning, words.spelling, is_number)
    )
    alike = tf.nn.relu(meaning * across)
    scores = [
        tf.cast(tf.expand_dims(words.identity, 1) == words.identity, tf.float32),
        spelling,
        meaning,
        both_numbers * tf.exp(-tf.abs(log_value - tf.reshape(log_value, [-1]))),
        alike * tf.pad(tf.slice(alike, [1, 1], [-1, -1]), [[0, 1], [0, 1]]),
    ]
    best = tf.transpose(tf.reduce_max(tf.stack(scores) * across, 2))
    is_equal, by_spelling, by_meaning, _ = tf.split(best, [1, 1, 1, 2], 1)
    gist = tf.matmul(across, words.meaning * idf)
    squares, product = (tf.reduce_sum(gist * x, 1, True) for x in (gist, words.meaning))
    equal_idf = is_equal * idf
    features = [
        *(best, equal_idf, by_spelling * idf, by_meaning * idf),
        *(is_equal * has_digit, by_spelling * has_digit, idf - equal_idf),
        2 * product * tf.math.rsqrt(squares + 1e-20),
        *(idf, has_digit, is_number, log_value / 8, tf.math.log1p(length) / 2 - 0.8),
    ]
    return features, meaning + spelling


def _positions(place: tf.Tensor, length: tf.Tensor) -> list[tf.Tensor]:
    with tf.init_scope():
        masks = np.tri(LONGEST_PAIR + 1, k=-1, dtype=bool)  # One for each length.
        table = np.asarray(position_features(tf.constant(masks), 1.0))
    return [tf.gather(table[0, :, :1], place), tf.gather(table[:, 0, 1:], length)]


class _Joined(Padded):
    """One pair's tokens as a `[tokens, width]` matrix."""

    def __init__(self, side: Tensor, lengths: Tensor, across: Tensor, hinted: Tensor) -> None:
        self._lengths, self._across, self._hinted = lengths, across, hinted
        # Rows of the tokens once there is a row of zeros before, between and after the texts.
        self._window = tf.expand_dims(tf.range(tf.size(side, tf.int64)) + side, 1) + np.arange(3)

    def align(self, keys: Tensor, values: Tensor, scale: Tensor = 1.0) -> Tensor:
        scores = tf.matmul(keys, keys, transpose_b=True) * scale + self._hinted
        weights = tf.nn.softmax(tf.where(self._across, scores, -1e30))
        return tf.matmul(weights, values)

    def convolve(self, x: Features, kernel: Tensor) -> Tensor:
        zeros, (first, second) = tf.zeros([1, x.width]), tf.split(x.joined, self._lengths)
        windows = tf.gather(tf.concat([zeros, first, zeros, second, zeros], 0), self._window)
        windows = tf.reshape(windows, [-1, 3 * x.width])
        return tf.matmul(windows, tf.reshape(kernel, [3 * x.width, -1]))
