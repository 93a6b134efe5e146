"""Applies `TextRules` with core TensorFlow ops, once for each distinct stretch between spaces."""

import numpy as np
import tensorflow as tf

from kmatch.text.rules import TextRules
from kmatch.tokenizers.tokenizer import split_at_spaces

_PAST_UNICODE = 0x110000
_PRINTABLE = "".join(map(chr, range(ord(" "), ord("~") + 1)))


class Splitter:
    """Splits strings into words, as `rules` say."""

    def __init__(self, rules: TextRules) -> None:
        self._steps = rules.steps
        self._only_lowers_ascii = _PRINTABLE.translate(rules.table) == _PRINTABLE.lower()
        folds = sorted(rules.table.items())
        self._sources = np.array([*(code for code, _ in folds), _PAST_UNICODE], np.int32)
        self._targets = np.array([ord(part) for _, fold in folds for part in fold], np.int32)
        self._limits = np.cumsum([0, *(len(fold) for _, fold in folds), 0], dtype=np.int32)
        self._marks = np.array([*map(ord, rules.marks), _PAST_UNICODE], np.int32)
        self._mark_order = np.array([*rules.mark_order, 0], np.int64)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """`[batch]` strings to `[batch, (length)]` words."""
        stretches = split_at_spaces(texts)
        distinct, index = tf.unique(stretches.values)
        words = split_at_spaces(self._spaced(self._fold(distinct)))
        splits = words.row_splits
        ends, places = _ranges(tf.gather(splits, index), tf.gather(splits, index + 1))
        return tf.RaggedTensor.from_row_splits(
            tf.gather(words.values, places), tf.gather(ends, stretches.row_splits), validate=False
        )

    def few(self, texts: tf.Tensor, printable: bool = False) -> tuple[tf.Tensor, tf.Tensor]:
        """The words of a few short texts, and each one's row and place, in fewer ops.

        `printable` says that the texts hold only printable ASCII.
        """
        if printable and self._only_lowers_ascii:
            folded = tf.strings.lower(texts)
        else:
            folded = self._fold(tf.strings.regex_replace(texts, "\n", " "))
        found = tf.raw_ops.StringSplitV2(input=self._spaced(folded), sep="")
        return found.values, found.indices

    def _spaced(self, texts: tf.Tensor) -> tf.Tensor:
        for pattern, replacement in self._steps:
            texts = tf.strings.regex_replace(texts, pattern, replacement)
        return texts

    def _fold(self, texts: tf.Tensor) -> tf.Tensor:
        splits, codes = code_points(texts)
        rows, changes = _find(self._sources, codes)
        # A character that stays is read from a copy of the input, which follows the folds.
        own = tf.range(tf.size(codes)) + len(self._targets)
        starts = tf.where(changes, tf.gather(self._limits, rows), own)
        limits = tf.where(changes, tf.gather(self._limits, rows + 1), own + 1)
        ends, places = _ranges(starts, limits)
        codes = tf.gather(tf.concat([self._targets, codes], 0), places)
        splits = tf.gather(ends, splits)
        return tf.raw_ops.UnicodeEncode(
            input_values=self._order_marks(codes, splits),
            input_splits=splits,
            output_encoding="UTF-8",
        )

    def _order_marks(self, codes: tf.Tensor, splits: tf.Tensor) -> tf.Tensor:
        rows, is_mark = _find(self._marks, codes)

        def ordered() -> tf.Tensor:
            texts = tf.searchsorted(splits, tf.range(tf.size(codes, tf.int64)), "right", tf.int64)
            runs = tf.cumsum(tf.cast(~is_mark, tf.int64)) + texts
            order = tf.where(is_mark, tf.gather(self._mark_order, rows), 0)
            return tf.gather(codes, tf.argsort(runs * 256 + order, stable=True))

        return tf.cond(tf.reduce_any(is_mark[1:] & is_mark[:-1]), ordered, lambda: codes)


def code_points(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The row splits and values of `[texts, (characters)]`. Bytes that are no UTF-8 give U+FFFD."""
    return tuple(tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8"))


def _places(ascending: tf.Tensor, values: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """`tf.searchsorted`, which would add ten ops for shapes."""
    ascending, values = tf.expand_dims(ascending, 0), tf.expand_dims(values, 0)
    found = tf.raw_ops.LowerBound(sorted_inputs=ascending, values=values, out_type=dtype)
    return tf.squeeze(found, 0)


def _ranges(starts: tf.Tensor, limits: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The row splits and values of `tf.ragged.range`, which would add ops to check and cast."""
    return tuple(tf.raw_ops.RaggedRange(starts=starts, limits=limits, deltas=1))


def _find(ascending: np.ndarray, codes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    table = tf.constant(ascending)
    rows = _places(table, codes, tf.int32)
    return rows, tf.gather(table, rows) == codes
