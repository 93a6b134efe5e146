"""Reads a run's record and report, and a comparison's summary."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from kmatch.errors import InputError
from kmatch.store import names, upgrade, versions

RECORD_PARTS = ("settings", "data", "chosen")
WAY_OUT = "Restore it from a copy, or train again in another folder."


def read_record(folder: Path) -> dict[str, Any]:
    """A run folder's `run.json`, in today's format. It is empty if there is no such record."""
    stored = read_if_whole(folder / names.RECORD)
    if "format_version" not in stored:
        return {}
    versions.refuse_newer(folder, stored, versions.RUN)
    is_whole = all(isinstance(stored.get(key), dict) for key in RECORD_PARTS)
    return upgrade.run_record(stored) if is_whole else stored


def run_on_known_matches(source: str | os.PathLike[str]) -> Path | None:
    """The folder, if `source` is a run on known matches or the model in one."""
    path = Path(source).expanduser().absolute()
    folder = path.parent if path.name == names.MODEL else path
    data = read_record(folder).get("data")
    return folder if isinstance(data, dict) and "collection" in data else None


def damaged_record(folder: Path, key: str) -> InputError:
    """The error for a `run.json` in which `key` is missing or unusable."""
    return InputError(f'{folder / names.RECORD} is damaged: "{key}" is missing or wrong. {WAY_OUT}')


def read_report(folder: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(folder) / names.REPORT
    if not path.is_file():
        raise InputError(f"{path}: no such file. Training writes it when it ends.")
    report = read_if_whole(path)
    if "format_version" not in report:
        raise InputError(f"{path}: damaged, or not a kmatch report. Run the training again.")
    versions.refuse_newer(path, report, versions.RUN)
    return report


def read_comparison(folder: Path) -> dict[str, Any]:
    """A folder's `comparison.json`. It is empty if there is no such summary."""
    stored = read_if_whole(folder / names.COMPARISON)
    if "format_version" not in stored:
        return {}
    versions.refuse_newer(folder, stored, versions.COMPARISON)
    return upgrade.comparison(stored)


def read_if_whole(path: Path) -> dict[str, Any]:
    """The JSON object in a file. It is empty if the file is missing or damaged."""
    with contextlib.suppress(
        FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError, RecursionError
    ):
        if isinstance(found := json.loads(path.read_bytes()), dict):
            return found
    return {}
