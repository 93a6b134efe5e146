"""Finds and loads saved models. What can be refused is refused before TensorFlow is imported."""

import contextlib
import functools
import io
import json
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from kmatch import runtime
from kmatch.errors import InputError, KmatchError
from kmatch.store import names, runs, versions

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

_CONFIG, _WEIGHTS = "config.json", "model.weights.h5"
_WANTED = "Name a run folder, a .keras file or a reranker as hf://NAME."
_HUB_NAME = re.compile(r"(?!runs/)[\w-]+/\w+-[\w-]+")
# Twice what a vocabulary of two million words takes.
_LARGEST_SETTINGS = 64 << 20
# Keras does not compress. This leaves room for a file that someone has zipped again.
_LARGEST_EXPANSION = 20

_PLAIN_VALUES = {"__tuple__", "__bytes__", "__slice__", "__ellipsis__", "__numpy__", "__tensor__"}
_FUNCTION_HOMES = ("keras.activations", "keras.losses", "keras.metrics")
_CLASS_HOMES = (
    *("keras", "keras.layers", "keras.initializers", "keras.regularizers", "keras.constraints"),
    *("keras.optimizers", "keras.optimizers.schedules", "keras.losses", "keras.metrics"),
    *("keras.dtype_policies", "keras.random"),
)
_HOLDS_CODE_OR_PATHS = {
    *("__lambda__", "Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"),
    *("StringLookup", "IntegerLookup", "TextVectorization"),
}


def load(source: str | os.PathLike[str], *, compile: bool = True) -> "Matcher":
    """Loads a run folder's model, a `.keras` file, or a reranker (`hf://NAME` or its folder).

    No code is run from the file, and no module is imported on its say-so: import your own encoders
    and objectives first. `compile=False` leaves out the optimiser, the loss and the metrics, which
    predicting does not need.

    Example:
        >>> model = kmatch.load("runs/sick")
        >>> model.predict((["A dog runs."], ["An animal moves."]))
    """
    path = locate(source)
    if isinstance(path, str):
        runtime.import_tensorflow_quietly()
        from kmatch.model.matcher import Matcher

        return Matcher.from_preset(path)
    with _reading(path), zipfile.ZipFile(path) as archive:
        settings = _settings(path, archive.open(_CONFIG))
        compiled = settings.pop("compile_config", None)
        parts, training_parts = list(_parts(settings)), list(_parts([compile and compiled]))
        _refuse_code(path, parts)
        with _needed_only_to_train():
            _refuse_code(path, training_parts)
        _refuse_outside_weights(path, archive.read(_WEIGHTS))
    runtime.import_tensorflow_quietly()
    import keras

    from kmatch.model.matcher import Matcher

    with _reading(path):
        for part in parts:
            _check_known(path, part)
        with _needed_only_to_train():
            for part in training_parts:
                _check_known(path, part)
        # An absolute path, since Keras would take some names for remote addresses.
        model = keras.saving.load_model(path.absolute(), compile=compile, safe_mode=True)
    if not isinstance(model, Matcher):
        raise InputError(f"{path} holds a {type(model).__name__}, not a kmatch model. {_WANTED}")
    model.run_on_known_matches = runs.run_on_known_matches(path)
    return model


def locate(source: str | os.PathLike[str]) -> Path | str:
    """Returns the `Path` of a sound `.keras` file, or the name of a reranker as a `str`."""
    name = os.fspath(source)
    if name.startswith("hf:/"):
        return "hf://" + name.removeprefix("hf:").lstrip("/")  # `Path` drops one of the slashes.
    path = Path(name).expanduser()
    if not name or not path.exists():
        on_hub = f" If it is on the hub, write hf://{name}." * bool(_HUB_NAME.fullmatch(name))
        raise InputError(f"{name or 'A file with no name'} does not exist. {_WANTED}{on_hub}")
    if path.is_dir():
        if (run := path / names.RECORD).is_file():
            with _reading(run):
                versions.refuse_newer(path, _settings(run, run.open("rb")), versions.RUN)
        if not (path / names.MODEL).exists():
            return _reranker(path)
        path /= names.MODEL
    if path.suffix != ".keras" or not path.is_file():
        raise InputError(f"{path} is not a .keras file. {_WANTED}")
    with _reading(path):
        _check_archive(path)
    return path


def _reranker(folder: Path) -> str:
    if (folder / "saved_model.pb").exists() or any(folder.glob("[0-9]*/saved_model.pb")):
        raise InputError(f"{folder} is an export, which only TF Serving reads. {_WANTED}")
    if (folder / "text.json").exists() or any(folder.glob("[0-9]*/text.json")):
        raise InputError(
            f"{folder} is an ONNX export, which only kmatch-lite, `kmatch predict` and "
            f"`kmatch rank` read. {_WANTED}"
        )
    if (folder / names.RECORD).exists():
        raise InputError(f"{folder} has no {names.MODEL} yet. Run its training command again.")
    if not (folder / _CONFIG).is_file() or (folder / _WEIGHTS).exists():
        raise InputError(f"{folder} holds no {names.MODEL}. {_WANTED}")
    return str(folder)


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Zip, JSON, HDF5 and Keras each have many errors for a damaged file."""
    try:
        with runtime.explaining_missing_packages():
            yield
    except KmatchError:
        raise
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except Exception as error:
        # Keras's messages can quote the whole config, vocabulary and all.
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        if isinstance(error, MemoryError) or "OOM when allocating" in str(error):
            raise InputError(f"{path} needs more memory than there is, or is damaged.") from error
        raise InputError(f"{path} is damaged ({cause}). Copy or save it again.") from error


@contextlib.contextmanager
def _needed_only_to_train() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} To predict without it, load with compile=False.") from None


def _check_archive(path: Path) -> None:
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise InputError(f"{path} is cut short, or is not a model. Copy or save it again.")
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        # Python puts no bound on what bzip2 or LZMA unpack at a time.
        if any(each.compress_type > zipfile.ZIP_DEFLATED for each in members):
            raise InputError(f"{path} is compressed in a way that Keras never uses. Save it again.")
        if size > max(_LARGEST_EXPANSION * path.stat().st_size, 1 << 24):
            raise InputError(f"{path} would unpack to {size:,} bytes, which no real model does.")
        if not {_CONFIG, _WEIGHTS} <= set(archive.namelist()):
            raise InputError(f"{path} lacks {_CONFIG} or {_WEIGHTS}. {_WANTED}")
        config = _settings(path, archive.open(_CONFIG)).get("config", {})
        if "format_version" not in config:
            raise InputError(f"{path} is not a kmatch model. {_WANTED}")
        versions.refuse_newer(path, config, versions.MODEL)
        # Keras goes on to use weights whose checksum is wrong.
        if member := archive.testzip():
            raise ValueError(f"wrong checksum for {member}")


def _settings(path: Path, file: IO[bytes]) -> dict[str, Any]:
    with file:
        content = file.read(_LARGEST_SETTINGS + 1)
    if len(content) > _LARGEST_SETTINGS:
        raise InputError(f"{path} has over {_LARGEST_SETTINGS >> 20} MB of settings: too many.")
    settings = json.loads(content)
    if not isinstance(settings, dict):
        raise ValueError("its settings have no names")
    return settings


def _parts(config: Any) -> Iterator[dict[str, Any]]:
    """Everything in a config that Keras might make into an object."""
    if isinstance(config, dict) and "class_name" in config:
        yield config
    for value in config.values() if isinstance(config, dict) else config:
        if isinstance(value, dict | list):
            yield from _parts(value)


def _refuse_code(path: Path, parts: list[dict[str, Any]]) -> None:
    for part in parts:
        if part["class_name"] in _HOLDS_CODE_OR_PATHS:
            raise InputError(
                f"{path} is not loaded: it holds a {part['class_name'].strip('_')}, which can run "
                "code or read other files. Save it with a registered layer in that place."
            )


def _refuse_outside_weights(path: Path, content: bytes) -> None:
    """HDF5 can point to other files, or declare far more numbers than it stores."""
    import h5py

    with h5py.File(io.BytesIO(content)) as file:

        def is_outside(name: str, link: Any) -> bool | None:
            if not isinstance(link, h5py.HardLink):
                return True
            item = file[name]
            if not isinstance(item, h5py.Dataset):
                return None  # Any other value ends the visit.
            return bool(item.external or item.is_virtual or item.nbytes > len(content)) or None

        if file.visititems_links(is_outside):
            raise InputError(f"{path} is not loaded: it points to weights that it does not hold.")


def _check_known(path: Path, part: dict[str, Any]) -> None:
    """Passes only what this process has registered, and Keras's ordinary building blocks."""
    import keras

    kind, module = part["class_name"], part.get("module")
    is_function = kind == "function"
    name = part.get("config") if is_function else part.get("registered_name") or kind
    if kind in _PLAIN_VALUES or keras.saving.get_registered_object(name) is not None:
        return
    if is_function:
        homes = [home for home in _FUNCTION_HOMES if module in (home, "builtins")]
        known = name not in ("get", "serialize", "deserialize")
    else:
        homes, known = [home for home in _CLASS_HOMES if module == home], name == kind
    for home in homes if known else ():
        found = getattr(functools.reduce(getattr, home.split(".")[1:], keras), str(name), None)
        if callable(found) and (is_function or isinstance(found, type)):
            return
    if str(name).startswith("kmatch>"):
        raise InputError(f"{path} needs {name!r:.80}, which this kmatch lacks. Upgrade kmatch.")
    raise InputError(
        f"{path} needs {name!r:.80}, which is not registered with Keras, and kmatch imports "
        "nothing that a file names. If it is yours, mark it with "
        "@keras.saving.register_keras_serializable() and import its module before kmatch.load."
    )
