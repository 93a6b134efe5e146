"""What `kmatch inspect` says of a run, a saved model or an export."""

from pathlib import Path
from typing import Any

from kmatch.cli import output
from kmatch.cli.stored_model import StoredModel
from kmatch.exporting import metadata
from kmatch.store import names


def of_path(source: str) -> dict[str, Any] | None:
    """The description of the model at `source`, or None if that is no model."""
    path = Path(source).expanduser()
    versions = list(filter(metadata.is_version, metadata.numbered(path)))
    if metadata.is_version(path):
        return {"kind": "export", "path": str(path), **metadata.read(path)}
    if versions:
        numbers = [int(version.name) for version in versions]
        newest = {"kind": "export", "path": str(versions[-1]), "versions": numbers}
        return newest | metadata.read(versions[-1])
    is_run = _is_run(path)
    if not (is_run or path.suffix == ".keras"):
        return None
    description = metadata.describe(StoredModel(source).model, source)
    return {"kind": "run" if is_run else "model", "path": str(path), **description}


def print_summary(summary: dict[str, Any]) -> None:
    """Prints a line for each thing that is known."""
    output.say(f"{summary['kind'].capitalize()}: {summary['path']}")
    for name, value in summary.items():
        if name not in ("kind", "path") and value not in (None, []):
            output.say(f"  {name.replace('_', ' ')}: {_shown(value)}")


def _is_run(path: Path) -> bool:
    """A run that was trained into its own data's folder leaves that folder data."""
    is_trained = (path / names.MODEL).exists() or (path / names.RECORD).exists()
    return is_trained and not any(path.glob("train.*"))


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_shown(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
