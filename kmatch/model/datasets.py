"""Feeds a model from a `tf.data.Dataset` or a `PyDataset` of strings, batch by batch."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from kmatch import console
from kmatch.data import Pairs, in_memory
from kmatch.errors import InputError
from kmatch.model.feed import Collator, Targets, is_collated, prefetched
from kmatch.model.inputs import as_pairs
from kmatch.model.tasks import Task
from kmatch.tables.field_names import FieldNames

ReadPairs = Callable[[Any, Any], Pairs]
"""Joins `x` and `y`, by a model's labels."""


def is_dataset(x: Any) -> bool:
    """Whether `x` comes in batches of its own."""
    return isinstance(x, tf.data.Dataset | keras.utils.PyDataset)


def is_prepared(x: Any) -> bool:
    """Whether `x` is a dataset that a `Collator` made."""
    if not isinstance(x, tf.data.Dataset) or not isinstance(x.element_spec, tuple):
        return False
    return is_collated(x.element_spec[0])


def from_dataset(
    dataset: tf.data.Dataset,
    feeder: Collator,
    task: Task,
    batch_size: int,
    label_targets: Targets | None,
) -> tf.data.Dataset:
    """Prepares a dataset of strings as it is read. Its own batches and order are kept."""
    if in_memory.has_scalars(dataset.element_spec):
        dataset = dataset.batch(batch_size)

    def look_up(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert label_targets
        return label_targets(as_pairs(([""] * len(y), [""] * len(y)), y, task))

    def tell_of_cuts(cut: np.ndarray) -> np.ndarray:
        if cut.any():
            limit = feeder.preprocessor.max_length
            console.warn(
                f"Some pairs of the dataset pass the limit of {limit:,} tokens and are cut."
            )
        return cut

    @tf.autograph.experimental.do_not_convert
    def prepare(*element: Any) -> tuple[Any, ...]:
        x, *rest = _nested(element)
        texts = [tf.reshape(side, [-1]) for side in in_memory.two_columns(x)]
        batch = feeder.from_strings(*texts)
        cut = batch["given"]["truncated"]
        told = tf.numpy_function(tell_of_cuts, [cut], tf.bool)
        batch["given"]["truncated"] = tf.ensure_shape(told, [None])
        if label_targets is None:
            return (batch,)
        if not rest:
            raise InputError("The dataset has no labels: give it elements ((text1, text2), label).")
        kinds = [tf.as_dtype(task.target_dtype), tf.float32]
        ids, weights = tf.numpy_function(look_up, rest[:1], kinds, stateful=False)
        if len(rest) > 1:
            weights *= tf.reshape(tf.cast(rest[1], tf.float32), [-1])
        return batch, tf.reshape(ids, [-1]), tf.reshape(weights, [-1])

    return prefetched(dataset.map(prepare))


def from_py_dataset(
    source: keras.utils.PyDataset,
    read: ReadPairs | None,
    shuffle_seed: int | None,
    fields: FieldNames | None,
) -> tf.data.Dataset:
    """A `PyDataset`'s strings. Without `read` they have no labels; with a seed, batches shuffle."""
    count, random = source.num_batches, np.random.default_rng(abs(shuffle_seed or 0))
    if count == 0:
        raise InputError("There are no pairs.")

    def batch(number: int) -> tuple[Any, ...]:
        x, y, weights = in_memory.split_batch(source[number])
        pairs = read(x, y).for_epoch(0, 0) if read else in_memory.texts_to_score(x, fields)
        texts = list(pairs.texts1), list(pairs.texts2)
        if read and pairs.labels is None:
            raise InputError(
                "The dataset has no labels: give it batches ((texts1, texts2), labels)."
            )
        names = [label or "" for label in pairs.labels or [""] * len(pairs)]
        return texts, names, np.ones(len(pairs)) if weights is None else np.ravel(weights)

    def epoch() -> Iterator[tuple[Any, ...]]:
        source.on_epoch_begin()
        shuffles = count is not None and shuffle_seed is not None
        order = random.permutation(count).tolist() if shuffles else itertools.count()
        for done, number in enumerate(itertools.islice(order, count), 1):
            found = batch(number)
            if done == count:  # Keras need not read past the last batch.
                source.on_epoch_end()
            yield found

    batch(0)  # Inside tf.data, an error would lose its type.
    strings = tf.TensorSpec([None], tf.string)
    dataset = tf.data.Dataset.from_generator(
        tf.autograph.experimental.do_not_convert(epoch),
        output_signature=((strings, strings), strings, tf.TensorSpec([None], tf.float32)),
    )
    return dataset.apply(tf.data.experimental.assert_cardinality(count)) if count else dataset


def _nested(element: tuple[Any, ...]) -> tuple[Any, ...]:
    """A batch as `(x, ...)`, with any labels and weights after."""
    first, *rest = element
    if isinstance(first, dict) and "label" in first and not rest:
        return first, first["label"]
    if tf.nest.is_nested(first) or (first.shape.rank == 2 and first.shape[1] == 2):
        return element
    return element[:2], *element[2:]
