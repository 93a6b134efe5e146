"""Finds and loads saved models. What can be refused is refused before TensorFlow is imported."""

import json
import os
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kmatch.errors import InputError

if TYPE_CHECKING:
    from kmatch.matcher import Matcher

MODEL_FORMAT = 1
RUN_FORMAT = 1
_MODEL = "model.keras"
_WANTED = "Name a run folder, a .keras file or a reranker as hf://NAME."


def load(source: str | os.PathLike[str]) -> "Matcher":
    """Loads a run folder's model, a `.keras` file, or a reranker (`hf://NAME` or its folder)."""
    found = locate(source)
    import keras

    from kmatch.matcher import Matcher

    if isinstance(found, str):
        return Matcher.from_preset(found)
    return keras.saving.load_model(found.absolute(), safe_mode=True)


def locate(source: str | os.PathLike[str]) -> Path | str:
    """Returns the `Path` of a `.keras` file, or the name of a reranker as a `str`."""
    name = os.fspath(source)
    if name.startswith("hf:/") and not Path(name).exists():
        return "hf://" + name.removeprefix("hf:").lstrip("/")  # `Path` drops one of the slashes.
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name} does not exist. {_WANTED}")
    if path.is_dir():
        if (path / "run.json").is_file():
            _check_format(path, _json(path, (path / "run.json").read_bytes()), RUN_FORMAT)
        if not (path / _MODEL).is_file():
            return _reranker(path)
        path /= _MODEL
    try:
        with zipfile.ZipFile(path) as archive:
            config = _json(path, archive.read("config.json"))
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{path} is not a whole .keras file. {_WANTED}") from None
    _check_format(path, config.get("config", {}), MODEL_FORMAT)
    return path


def _reranker(folder: Path) -> str:
    if (folder / "saved_model.pb").exists() or any(folder.glob("*/saved_model.pb")):
        raise InputError(f"{folder} is an export, which is for TF Serving. {_WANTED}")
    if (folder / "run.json").exists():
        raise InputError(f"{folder} has no {_MODEL} yet. Run its training command again.")
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} holds no {_MODEL}. {_WANTED}")
    return str(folder)


def _json(path: Path, content: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError):
        raise InputError(f"{path}: its settings are damaged. Copy it again.") from None


def _check_format(path: Path, settings: dict[str, Any], newest: int) -> None:
    if (version := settings.get("format_version", newest)) > newest:
        raise InputError(
            f"{path} has format {version}, and this kmatch reads up to {newest}. Upgrade kmatch."
        )
