"""The table that `model.summary()` prints."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import keras


def summary_lines(model: keras.Model) -> list[str]:
    """A row for each part, and under it one for each of its weights."""
    rows = [("Part", "Shape", "Weights", "Trainable")]
    parts = [("encoder", model.encoder), ("head", model.head)]
    if model.assistant is not None:
        parts.append(("assistant", model.assistant))
    for role, part in [*parts, *(("objective", each) for each in model.objectives)]:
        counts = (f"{_count(each):,}" for each in (part.weights, part.trainable_weights))
        rows.append((f"{role} ({type(part).__name__})", "", next(counts), next(counts)))
        names = dict(_attribute_paths(part, "", set()))
        for weight in part.weights:
            name, learns = names.get(id(weight), weight.path), "yes" if weight.trainable else "no"
            rows.append((f"  {name}", str(tuple(weight.shape)), f"{_count([weight]):,}", learns))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "{{:<{}}}  {{:<{}}}  {{:>{}}}  {{:>{}}}".format(*widths)
    return [
        f'Model: "{model.name}"',
        *(layout.format(*row) for row in rows),
        f"Total params: {_count(model.weights):,}",
        f"Trainable params: {_count(model.trainable_weights):,}",
        f"Non-trainable params: {_count(model.non_trainable_weights):,}",
    ]


def _count(weights: Sequence[keras.Variable]) -> int:
    return sum(math.prod(weight.shape) for weight in weights)


def _attribute_paths(owner: Any, path: str, seen: set[int]) -> Iterator[tuple[int, str]]:
    """Each weight's id, with the attributes that lead to it. Keras only numbers its layers."""
    if id(owner) in seen:
        return
    seen.add(id(owner))
    if isinstance(owner, keras.Variable):
        yield id(owner), path.removeprefix(".")
    elif isinstance(owner, list | tuple):
        for number, each in enumerate(owner):
            if isinstance(each, keras.Layer | keras.Variable | list | tuple):
                yield from _attribute_paths(each, f"{path}[{number}]", seen)
    elif isinstance(owner, keras.Layer):
        for name, each in vars(owner).items():
            if not name.startswith("_"):
                yield from _attribute_paths(each, f"{path}.{name}", seen)
