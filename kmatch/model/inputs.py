"""Reads the many forms of `x`, `y` and weights that `fit`, `evaluate` and `predict` take."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kmatch.data import Pairs, in_memory
from kmatch.data.reading import read_with_details
from kmatch.errors import InputError
from kmatch.model.feed import Targets
from kmatch.model.tasks import Task
from kmatch.tables.cell_values import is_number, truth
from kmatch.tables.field_names import FieldNames
from kmatch.tables.formats.dataframe import is_frame, is_pandas


def as_pairs(x: Any, y: Any, task: Task, fields: FieldNames | None = None) -> Pairs:
    """Joins texts and any `y` into `Pairs`. Of a table, it reads the model's `fields`."""
    x = in_memory.framed(x, needs_label=y is None, fields=fields)
    if is_frame(x):
        x = read_with_details(x, fields=fields)[0] if y is None else _whole_texts(x, fields)
    elif isinstance(x, Pairs) and fields:
        fields.check_same(x.fields)
    elif y is None and isinstance(x, Mapping):
        y = x.get("label")
    names = None if y is None else _label_names(y, task.labels, task.positive)
    if not isinstance(x, Pairs):
        x = Pairs(*in_memory.two_columns(x), names)
    elif y is not None:
        x = x.replace(labels=names, negatives=None)
    task.check_pairs(x)
    return x


def targets(
    task: Task,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | None = None,
) -> Targets:
    """Makes the function that gives pairs their targets and weights."""
    labels = task.labels
    if class_weight and not labels:
        raise InputError("class_weight needs classes. To weigh scores, use sample_weight.")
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
        ids = task.targets(pairs)
        weights = by_class[ids] if class_weight else np.ones(len(ids), np.float32)
        weights = weights if sample_weight is None else np.ravel(sample_weight)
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


def _whole_texts(frame: Any, fields: FieldNames | None) -> Pairs:
    pairs = in_memory.frame_texts(frame, fields)
    for row, texts in enumerate(zip(pairs.texts1, pairs.texts2, strict=True)):
        if not all(texts):
            raise InputError(f"The DataFrame, {pairs.where(row)}: a text is missing.")
    return pairs


def _label_names(y: Any, labels: Sequence[str], positive: int | None = None) -> Any:
    """Names the classes of one-hot rows, booleans and indices.

    Whole numbers are indices only if the classes are not themselves named by numbers.
    """
    if isinstance(y, str | bytes):
        return y
    if is_pandas(y) and sorted(map(str, y.columns)) == sorted(labels):
        y = y.rename(columns=str)[list(labels)]
    values = np.asarray(y, object)
    if values.ndim == 2 and values.shape[1] == len(labels):
        return [labels[index] for index in _hot_columns(values)]
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        return y
    names: dict[tuple[bool, Any], str] = {}
    if not all(map(is_number, labels)):
        names |= {(False, index): label for index, label in enumerate(labels)}
    # Names such as yes and no say for themselves which is true.
    if positive is not None and set(map(truth, labels)) != {True, False}:
        names |= {(True, True): labels[positive], (True, False): labels[1 - positive]}

    def name(value: Any) -> Any:
        if not isinstance(value, numbers.Real | np.bool_):
            return value
        return names.get((isinstance(value, bool | np.bool_), value), value)

    return [name(value) for value in values.tolist()]


def _hot_columns(rows: np.ndarray) -> list[int]:
    ones = rows == 1
    is_one_hot = (ones.sum(1) == 1) & (ones | (rows == 0)).all(1)
    if not is_one_hot.all():
        raise InputError(
            f"y, row {is_one_hot.argmin() + 1}: a one-hot label has one 1, and 0 elsewhere. For "
            "soft labels, use `Distillation`, or a loss with label_smoothing."
        )
    return list(ones.argmax(1))
