"""A model's Keras config, from which it is loaded or cloned."""

from collections.abc import Sequence
from typing import Any, Self

import keras

from kmatch.store import upgrade, versions
from kmatch.tables.field_names import FieldNames

_PARTS = ("encoder", "objectives", "head")
# Not trainable, but learnt from data all the same, so a clone starts them afresh.
_FITTED = ("temperature", "threshold", "moving_mean", "moving_variance")


class _NameWithWeights(str):
    """A model's name that also points to its weights, for as long as the config stays in memory.

    `clone_model` passes on nothing but the config, and offers no hook. Tables of word vectors are
    too large to write there, and to JSON this is a plain string.
    """

    weights: Sequence[keras.Variable] = ()

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def describe(model: keras.Model) -> dict[str, Any]:
    """The config of a `Network`."""
    serialize = keras.saving.serialize_keras_object
    name = _NameWithWeights(model.name)
    name.weights = model.weights
    return {
        "format_version": versions.MODEL,
        "name": name,
        "encoder": serialize(model.encoder),
        "labels": list(model.labels),
        **({"scale": list(model.scale)} if model.scale else {}),
        "objectives": [serialize(objective) for objective in model.objectives],
        "head": serialize(model.head),
        "positive_label": model.positive_label,
        "symmetric": model.symmetric,
        "seed": model.seed,
        "fields": model.fields and model.fields.as_json(),
        "frozen": [number for number, each in enumerate(model.weights) if not each.trainable],
    }


def arguments(config: dict[str, Any]) -> dict[str, Any]:
    """The constructor's arguments."""
    config = upgrade.model_config(config)
    found = {key: config[key] for key in config.keys() - {"format_version", "frozen"}}
    found["fields"] = FieldNames.from_json(config.get("fields"))
    if isinstance(found.get("name"), _NameWithWeights):
        found["name"] = str(found["name"])
    return found | {part: keras.saving.deserialize_keras_object(config[part]) for part in _PARTS}


def restore_frozen(model: keras.Model, config: dict[str, Any]) -> None:
    """Freezes what was frozen. A clone gets those values too, since it could never learn them."""
    frozen = set(config.get("frozen", ()))
    for number, weight in enumerate(model.weights):
        weight.trainable = number not in frozen and weight.trainable
    originals = getattr(config.get("name"), "weights", ())
    # A config that was edited, say for another head, describes some other weights.
    for weight, original in zip(model.weights, originals, strict=False):
        is_same = (weight.name, weight.shape) == (original.name, original.shape)
        if is_same and not weight.trainable and weight.name not in _FITTED:
            weight.assign(original.numpy())
