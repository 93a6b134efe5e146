"""A model's Keras config, from which it is loaded or cloned."""

import weakref
from typing import Any

import keras

from kmatch.store import upgrade, versions
from kmatch.tables.field_names import FieldNames

_PARTS = ("encoder", "objectives", "head")
# Not trainable, but learnt from data all the same, so a clone starts them afresh.
_FITTED = ("temperature", "threshold", "moving_mean", "moving_variance")
# `clone_model` passes on nothing but the config, and tables of word vectors are too large to write
# there. So a clone finds its original by name.
_described: weakref.WeakValueDictionary[str, keras.Model] = weakref.WeakValueDictionary()


def describe(model: keras.Model) -> dict[str, Any]:
    """The config of a `Network`."""
    serialize = keras.saving.serialize_keras_object
    _described[model.name] = model
    return {
        "format_version": versions.MODEL,
        "name": model.name,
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
    return found | {part: keras.saving.deserialize_keras_object(config[part]) for part in _PARTS}


def restore_frozen(model: keras.Model, config: dict[str, Any]) -> None:
    """Freezes what was frozen. A clone gets those values too, since it could never learn them."""
    frozen = set(config.get("frozen", ()))
    for number, weight in enumerate(model.weights):
        weight.trainable = number not in frozen and weight.trainable
    originals = getattr(_described.get(model.name), "weights", ())
    # A config that was edited, say for another head, describes some other weights.
    for weight, original in zip(model.weights, originals, strict=False):
        is_same = (weight.name, weight.shape) == (original.name, original.shape)
        if is_same and not weight.trainable and weight.name not in _FITTED:
            weight.assign(original.numpy())
