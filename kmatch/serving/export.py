"""Writes SavedModels for TF Serving."""

import contextlib
import errno
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from kmatch import __version__, atomic
from kmatch.errors import InputError, KmatchError
from kmatch.serving import warmup
from kmatch.serving.check import check_export
from kmatch.serving.graph import serving_module

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

FORMAT_VERSION = 2


def write_version(model: "Matcher", folder: Path, check: bool = True) -> None:
    """Writes one version, whole or not at all. With `check`, only if it answers as `model` does."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise _taken(folder)
    with _finished(model, folder.absolute().parent, folder, check) as version:
        if not _moved(version, folder):
            raise _taken(folder)


def write_next_version(model: "Matcher", base: Path, check: bool = True) -> Path:
    """Writes `base/1`, or the number after the highest there, and returns that folder."""
    if base.exists() and not base.is_dir():
        raise InputError(f"{base} is a file. Name a folder to hold the versions.")
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base} is one version. Name the folder above it, to add the next.")
    with _finished(model, base, base, check) as version:
        # The rename claims the number, so exporters need no lock and the last to end is served.
        while True:
            taken = (int(path.name) for path in base.iterdir() if re.fullmatch("[0-9]+", path.name))
            if _moved(version, folder := base / str(max(taken, default=0) + 1)):
                return folder


def docker_command(base: Path) -> str:
    """The shell command that serves the newest version in `base`, to this machine only."""
    base = base.resolve()
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", base.name).strip("_") or "model"
    volume = shlex.quote(f"{base}:/models/{name}:ro")
    options = f"--rm -p 127.0.0.1:8501:8501 -v {volume} -e MODEL_NAME={name}"
    return f"docker run {options} tensorflow/serving"


@contextlib.contextmanager
def _finished(model: "Matcher", base: Path, shown: Path, check: bool) -> Iterator[Path]:
    """Yields a complete version inside `base`, under a name that a server takes no notice of."""
    module, signatures = serving_module(model)
    signatures.setdefault("label_names", _label_names(model.labels))
    with _plain_write_errors(shown):
        base.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=base.absolute()) as hidden:
            version = Path(hidden) / "version"
            with atomic.writing(version) as draft, _plain_write_errors(shown):
                _save(module, signatures, model.labels, draft)
            if check:
                check_export(model, version)
            yield version


def _save(module: tf.Module, signatures: dict[str, Any], labels: Any, folder: Path) -> None:
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(folder), signatures, options)
    extra = folder / "assets.extra"
    extra.mkdir()
    warmup.write(extra / warmup.FILE_NAME, signatures)
    about = {"format_version": FORMAT_VERSION, "kmatch_version": __version__, "labels": labels}
    (extra / "kmatch.json").write_text(json.dumps(about, indent=2) + "\n")


def _label_names(labels: tuple[str, ...]) -> Any:
    """`labels` for REST and for batching, which both refuse a signature that has no input."""

    def repeated(text: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"labels": tf.tile([list(labels)], [tf.size(text), 1])}

    spec = tf.TensorSpec([None], tf.string, "text")
    return tf.function(repeated, [spec], autograph=False).get_concrete_function()


@contextlib.contextmanager
def _plain_write_errors(shown: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, tf.errors.OpError) as error:
        # TensorFlow buries the system's words among the names of nodes and drafts.
        known = [words for code in errno.errorcode if (words := os.strerror(code)) in str(error)]
        cause = max(known, key=len, default=str(error).strip().partition("\n")[0])
        raise KmatchError(f"{shown}: cannot be written: {cause}.") from None


def _moved(version: Path, folder: Path) -> bool:
    """Renames, unless another exporter has just taken the name."""
    try:
        version.rename(folder)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _taken(folder: Path) -> InputError:
    return InputError(f"{folder} exists already, and a server may be using it. Name a new one.")
