"""Writes SavedModels for TF Serving."""

from pathlib import Path
from typing import TYPE_CHECKING

import tensorflow as tf

from kmatch import atomic
from kmatch.errors import InputError
from kmatch.serving.graph import serving_module

if TYPE_CHECKING:
    from kmatch.matcher import Matcher


def write_version(model: "Matcher", folder: Path) -> None:
    """Writes one version, whole or not at all."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and a server may be using it. Name a new one.")
    module, signatures = serving_module(model)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with atomic.writing(folder) as draft:
        tf.saved_model.save(module, str(draft), signatures, options)


def write_next_version(model: "Matcher", base: Path) -> Path:
    """Writes `base/1`, or the number after the highest there."""
    versions = [int(path.name) for path in base.glob("*") if path.name.isdecimal()]
    folder = base / str(max(versions, default=0) + 1)
    write_version(model, folder)
    return folder
