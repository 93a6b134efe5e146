"""What an export says about its model. Reading it needs no TensorFlow."""

import contextlib
import hashlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kmatch import __version__
from kmatch.errors import InputError
from kmatch.inference.limits import Limits
from kmatch.store import names, versions
from kmatch.store.runs import read_report

if TYPE_CHECKING:
    from kmatch.model.matcher import Matcher

_FILE = Path(names.EXPORT_METADATA)


def describe(model: "Matcher", source: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """A model's labels, calibration and fingerprint, and its figures if `source` is its run."""
    report = {} if source is None else _report(Path(source).expanduser())
    return {
        "encoder": type(model.encoder).__name__,
        "fields": model.fields
        and {"text1": list(model.fields.text1), "text2": list(model.fields.text2)},
        "labels": list(model.labels),
        **({"scale": list(model.scale)} if model.scale else {}),
        "positive_label": model.positive_label,
        "threshold": None if model.positive is None else model.calibration.threshold,
        "temperature": model.calibration.temperature,
        "pretrained": report.get("training", {}).get("pretrained"),
        "figures": _figures(report),
        "fingerprint": _fingerprint(model),
    }


def write(version: Path, format: str, description: dict[str, Any]) -> None:
    """Adds the metadata to a version that is being written."""
    about = {"format_version": versions.EXPORT, "kmatch_version": __version__, "format": format}
    (version / _FILE).parent.mkdir(exist_ok=True)
    (version / _FILE).write_text(json.dumps(about | description, indent=2) + "\n")


def read(version: Path) -> dict[str, Any]:
    """One version's metadata. An export of the first release has only its labels."""
    try:
        about = json.loads((version / _FILE).read_bytes())
    except FileNotFoundError:
        raise InputError(f"{version} has no {_FILE}, so kmatch did not export it.") from None
    except (ValueError, RecursionError):
        about = None
    if not isinstance(about, dict) or not isinstance(about.get("labels"), list):
        raise InputError(f"{version / _FILE} is damaged. Export the model again.")
    return about


def limits(version: Path) -> Limits:
    """The limits that one version was exported with."""
    return Limits(**read(version).get("limits", {}))


def is_version(folder: Path) -> bool:
    """Whether a folder holds one exported model."""
    return (folder / _FILE).is_file() or (folder / "saved_model.pb").is_file()


def is_numbered(path: Path) -> bool:
    """Whether a server would take this name for a version."""
    return bool(re.fullmatch("[0-9]+", path.name))


def numbered(base: Path) -> list[Path]:
    """All that has a version's name in `base`, lowest first."""
    found = filter(is_numbered, base.iterdir()) if base.is_dir() else ()
    return sorted(found, key=lambda path: int(path.name))


def _report(source: Path) -> dict[str, Any]:
    run = source.parent if source.name == names.MODEL else source
    if (run / names.RECORD).is_file() and (run / names.REPORT).is_file():
        with contextlib.suppress(InputError):  # A damaged report does not make the model worse.
            return read_report(run)
    return {}


def _figures(report: dict[str, Any]) -> dict[str, Any] | None:
    try:
        headline = report["headline"]
        entry = report[headline["split"]]
        values = {name: value for name, value in entry.items() if isinstance(value, float)}
        return {**headline, "rows": entry["rows"], **values}
    except (KeyError, TypeError):
        return None


def _fingerprint(model: "Matcher") -> str:
    """The same for any two copies of a model, however they were stored."""
    digest = hashlib.sha256(json.dumps(model.scale or model.labels).encode())
    for weight in (*model.encoder.weights, *model.head.weights, model.temperature, model.threshold):
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()[:16]
