"""Reads the many forms of `x`, `y` and weights that `fit`, `evaluate` and `predict` take."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.data import Pairs
from kmatch.data.labels import is_number
from kmatch.data.reading import PairStream
from kmatch.errors import InputError
from kmatch.model.feed import Collator, Targets, prefetched

_FORMS = "Pairs, a DataFrame, (texts1, texts2), or a tf.data.Dataset of those"


def as_pairs(x: Any, y: Any, labels: Sequence[str]) -> Pairs:
    """Joins texts and any `y` into `Pairs`."""
    if _is_frame(x):
        x = Pairs.from_dataframe(x)
    if isinstance(x, Pairs):
        return x if y is None else x.replace(labels=_label_names(y, labels), negatives=None)
    return Pairs(*_two_columns(x), None if y is None else _label_names(y, labels))


def as_texts(x: Any) -> Pairs:
    """Pairs to score: one for every row, whatever its label and even if a text is empty."""
    if not _is_frame(x):
        return as_pairs(x, None, ())
    rows = [row[:2] for row in PairStream(x)]
    if len(rows) != len(x):
        raise InputError("The DataFrame has blank rows. Pass its two columns of text instead.")
    return Pairs(*zip(*rows, strict=True))


def targets(
    labels: Sequence[str],
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | None = None,
) -> Targets:
    """Makes the function that gives pairs their class indices and weights."""
    if sample_weight is not None and class_weight is not None:
        raise InputError("Give sample_weight or class_weight, not both.")
    by_class = np.ones(len(labels), np.float32)
    if class_weight:
        names = _label_names(list(class_weight), labels)
        try:
            classes = Pairs([""] * len(names), [""] * len(names), names).label_ids(labels)
        except InputError as error:
            raise InputError(f"class_weight, {error}") from None
        by_class[classes] = list(class_weight.values())

    def of(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        if pairs.labels is None and pairs.teacher_logits is None:
            raise InputError("These pairs have no labels: pass `y`, or use pairs that have them.")
        ids = pairs.label_ids(labels)
        weights = by_class[ids] if sample_weight is None else np.ravel(sample_weight)
        if len(weights) != len(ids):
            raise InputError(f"sample_weight has {len(weights):,} values for {len(ids):,} pairs.")
        if not np.isfinite(weights).all():
            raise InputError(
                f"{pairs.where(int(np.isfinite(weights).argmin()))}: its weight is not finite."
            )
        if pairs.teacher_logits is not None:
            # The loss is a mean over all rows, so rows that only a teacher scored would dilute it.
            weights = weights * (len(ids) / max(int(np.sum(ids >= 0)), 1))
        return ids, weights.astype(np.float32)

    return of


def split_off(pairs: Pairs, sample_weight: Any, share: float) -> tuple[tuple[Any, ...], ...]:
    """Keras's `validation_split`: the last rows, unshuffled. Gives two `(x, y, sample_weight)`."""
    cut = int(len(pairs) * (1 - share))
    if not 0 < cut < len(pairs):
        raise InputError(f"validation_split={share} leaves one part of {len(pairs)} pairs empty.")
    return tuple(
        (pairs.take(rows), None, None if sample_weight is None else np.ravel(sample_weight)[rows])
        for rows in (slice(cut), slice(cut, None))
    )


def unpack(data: Any) -> tuple[Any, Any, Any]:
    """`validation_data` as `(x, y, sample_weight)`."""
    if isinstance(data, tuple | list) and len(data) in (2, 3):
        return data[0], data[1], data[2] if len(data) == 3 else None
    return data, None, None


def is_prepared(x: Any) -> bool:
    """Whether `x` is a dataset that a `Collator` made."""
    if not isinstance(x, tf.data.Dataset) or not isinstance(x.element_spec, tuple):
        return False
    return isinstance(x.element_spec[0], dict) and "given" in x.element_spec[0]


def from_dataset(
    dataset: tf.data.Dataset,
    feeder: Collator,
    labels: Sequence[str],
    batch_size: int,
    label_targets: Targets | None,
) -> tf.data.Dataset:
    """Prepares a dataset of strings as it is read. Its own batches and order are kept."""
    specs = tf.nest.flatten(dataset.element_spec)
    if specs[0].shape.rank == 0:
        dataset = dataset.batch(batch_size)

    def look_up(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert label_targets
        return label_targets(as_pairs(([""] * len(y), [""] * len(y)), y, labels))

    def tell_of_cuts(cut: np.ndarray) -> np.ndarray:
        if cut.any():
            limit = feeder.preprocessor.max_length
            console.warn(
                f"Some pairs of the dataset pass the limit of {limit:,} tokens and are cut."
            )
        return cut

    @tf.autograph.experimental.do_not_convert
    def prepare(*element: Any) -> tuple[Any, ...]:
        x, *rest = element if tf.nest.is_nested(element[0]) else (element[:2], *element[2:])
        texts = [tf.reshape(side, [-1]) for side in _two_columns(x)]
        batch = feeder.from_strings(*texts)
        cut = batch["given"]["truncated"]
        told = tf.numpy_function(tell_of_cuts, [cut], tf.bool)
        batch["given"]["truncated"] = tf.ensure_shape(told, [None])
        if label_targets is None:
            return (batch,)
        if not rest:
            raise InputError("The dataset has no labels: give it elements ((text1, text2), label).")
        ids, weights = tf.numpy_function(look_up, rest[:1], [tf.int32, tf.float32], stateful=False)
        if len(rest) > 1:
            weights *= tf.reshape(tf.cast(rest[1], tf.float32), [-1])
        return batch, tf.reshape(ids, [-1]), tf.reshape(weights, [-1])

    return prefetched(dataset.map(prepare))


def _is_frame(x: Any) -> bool:
    return hasattr(x, "columns") and hasattr(x, "iloc")


def _two_columns(x: Any) -> tuple[Any, Any]:
    if isinstance(x, Mapping) and {"text1", "text2"} <= set(x):
        return x["text1"], x["text2"]
    if isinstance(x, list) and x and all(isinstance(row, tuple) and len(row) == 2 for row in x):
        # With two rows this could be either, and a guess would be silent.
        raise InputError("Give two columns, not a list of pairs: `tuple(zip(*pairs))`.")
    if isinstance(x, tuple | list) and len(x) == 2:
        return x[0], x[1]
    raise InputError(f"x must be {_FORMS}, not {type(x).__name__}.")


def _label_names(y: Any, labels: Sequence[str]) -> Any:
    """Reads whole numbers as class indices, unless the classes are themselves named by numbers."""
    if isinstance(y, str | bytes) or all(map(is_number, labels)):
        return y
    values = np.asarray(y, object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        return y

    def name(value: Any) -> Any:
        is_index = isinstance(value, numbers.Real) and not isinstance(value, bool)
        return labels[int(value)] if is_index and value in range(len(labels)) else value

    return [name(value) for value in values.tolist()]
