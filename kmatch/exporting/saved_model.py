"""The `tf_saved_model` format, for TF Serving."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from kmatch.exporting import guards, warmup
from kmatch.exporting.check import check_export
from kmatch.exporting.graph import serving_module
from kmatch.inference.limits import Limits
from kmatch.model.matcher import Matcher


def save(model: Matcher, folder: Path, about: Mapping[str, Any]) -> None:
    """Writes a SavedModel that answers raw strings, and its warm-up requests."""
    limits = Limits(**about["limits"])
    module, signatures = serving_module(model, limits)
    if model.labels:
        signatures.setdefault("label_names", _names(limits, labels=model.labels))
    if fields := model.fields:
        signatures["field_names"] = _names(limits, text1=fields.text1, text2=fields.text2)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    try:
        tf.saved_model.save(module, str(folder), signatures, options)
        (folder / "assets.extra").mkdir()
        warmup.write(folder / "assets.extra" / warmup.FILE_NAME, signatures, limits)
    except tf.errors.OpError as error:
        raise OSError(str(error)) from error


check = check_export


def serve_command(base: Path) -> str:
    """The shell command that serves the newest version in `base`, to this machine only."""
    base = base.resolve()
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", base.name).strip("_") or "model"
    volume = shlex.quote(f"{base}:/models/{name}:ro")
    options = (
        f"--rm -p 127.0.0.1:8501:8501 -v {volume} -e TF_ENABLE_ONEDNN_OPTS=0 -e MODEL_NAME={name}"
    )
    return f"docker run {options} tensorflow/serving"


def _names(limits: Limits, **outputs: tuple[str, ...]) -> Any:
    """Gives `outputs` for each input, since REST and batching refuse a signature with none."""

    def repeated(text: tf.Tensor) -> dict[str, tf.Tensor]:
        with guards.within(limits, max_request_pairs=tf.size(text, tf.int64)):
            shape = [tf.size(text), 1]
            return {key: tf.tile([list(names)], shape) for key, names in outputs.items()}

    spec = tf.TensorSpec([None], tf.string, "text")
    return tf.function(repeated, [spec], autograph=False).get_concrete_function()
