"""Writes SavedModels for TF Serving."""

import re
import shlex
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


def docker_command(base: Path) -> str:
    """The shell command that serves the newest version in `base`, to this machine only."""
    base = base.resolve()
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", base.name).strip("_") or "model"
    volume = shlex.quote(f"{base}:/models/{name}:ro")
    options = f"--rm -p 127.0.0.1:8501:8501 -v {volume} -e MODEL_NAME={name}"
    return f"docker run {options} tensorflow/serving"
