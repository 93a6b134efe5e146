"""`kmatch.inspect`."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

from kmatch.data import Pairs, load, summary
from kmatch.data.label_kinds import checked_classes, choose_task
from kmatch.data.loading import stands_for_splits
from kmatch.data.reading import read_with_details
from kmatch.errors import InputError
from kmatch.exporting import metadata
from kmatch.inference import export as layout
from kmatch.model.saved import Saved
from kmatch.store import names
from kmatch.tables.read_options import ColumnChoice


class Summary(TypedDict, total=False):
    """What `inspect` says of data or, from `kind` on, of a model."""

    rows: int
    task: str
    scores: dict[str, float] | None
    labels: Any
    matches_only: bool
    groups: int | None
    words: dict[str, dict[str, int]]
    repeated_rows: int
    conflicting_pairs: int
    first_row: dict[str, str]
    reading: dict[str, Any]
    splits: dict[str, dict[str, Any]]
    leakage: dict[str, dict[str, int]]
    cannot_train: str
    kind: str
    path: str
    versions: list[int]
    encoder: str
    assistant: str
    fields: dict[str, list[str]] | None
    scale: list[float]
    positive_label: str | None
    threshold: float | None
    temperature: float
    figures: dict[str, Any] | None
    fingerprint: str


def inspect(
    data: Any,
    *,
    dev: Any = None,
    test: Any = None,
    columns: ColumnChoice = None,
    skip_bad_rows: bool = False,
    task: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] | None = None,
) -> Summary:
    """Says how data is read: its columns, labels, lengths, splits and leakage.

    Given a run, a `.keras` file or an export, it gives the model's fields, labels, threshold,
    figures and fingerprint. The arguments are those of `kmatch.data.load`.

    Returns:
        What `kmatch inspect --json` writes.

    Example:
        >>> kmatch.inspect("pairs.csv")["reading"]["columns"]
    """
    is_path = isinstance(data, str | os.PathLike)
    if is_path and (of_model := _of_model(Path(data).expanduser())):
        return cast(Summary, of_model)
    how: dict[str, Any] = {"columns": columns, "skip_bad_rows": skip_bad_rows, "header": header}
    how |= {"encoding": encoding, "separator": separator, "keep_labels": keep_labels}
    if not (isinstance(data, Pairs) or (is_path and stands_for_splits(data))):
        return cast(Summary, _of_one_table(data, {"dev": dev, "test": test}, task, how))
    splits = load(data, dev=dev, test=test, task=task, **how)
    parts = [part for part in (splits.train, splits.dev, splits.test) if part]
    found = summary.of_pairs(parts, splits.task) | summary.of_splits(splits)
    if splits.reading:
        found["reading"] = dataclasses.asdict(splits.reading)
    return cast(Summary, found)


def _of_one_table(
    table: Any, others: dict[str, Any], task: str | None, how: dict[str, Any]
) -> dict[str, Any]:
    pairs, reading = read_with_details(table, **how)
    is_task_given = task is not None
    task = task or choose_task(pairs, reading.columns.get("label", ""))
    found = summary.of_pairs([pairs], task) | {"reading": dataclasses.asdict(reading)}
    held_out: dict[str, Any] = {
        split: read_with_details(other, fields=pairs.fields, **how)[0]
        for split, other in others.items()
        if other is not None
    }
    try:
        if task == "classes" and len(pairs.label_counts()) > 1:
            checked_classes(pairs, is_task_given)  # Below, a guess would count as asked for.
        return found | summary.of_splits(load(pairs, task=task, **held_out))
    except InputError as error:
        # A file that cannot be trained on may be fine to evaluate on.
        return found | {"cannot_train": str(error)}


def _of_model(path: Path) -> dict[str, Any] | None:
    """The description of the model at `path`, or None if that is no model."""
    if layout.is_version(path):
        return {"kind": "export", "path": str(path), **layout.read_metadata(path)}
    if versions := layout.exported_in(path):
        numbers = [int(version.name) for version in versions]
        newest = {"kind": "export", "path": str(versions[-1]), "versions": numbers}
        return newest | layout.read_metadata(versions[-1])
    # A run that was trained into its own data's folder leaves that folder data.
    is_trained = (path / names.MODEL).exists() or (path / names.RECORD).exists()
    is_run = is_trained and not any(path.glob("train.*"))
    if not (is_run or path.suffix == ".keras"):
        return None
    description = metadata.describe(Saved(path).model, path)
    return {"kind": "run" if is_run else "model", "path": str(path), **description}
