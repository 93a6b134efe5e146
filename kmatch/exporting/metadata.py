"""What an export says about its model. `inference.export` reads it."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kmatch import __version__
from kmatch.errors import InputError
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
        **({"assistant": model.assistant_name} if model.assistant is not None else {}),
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
    if model.assistant is not None:
        digest.update(json.dumps([_fingerprint(model.assistant), vars(model.gate)]).encode())
    return digest.hexdigest()[:16]
