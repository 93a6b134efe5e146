"""Lets a stored run or comparison keep the split that it had."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from kmatch import console
from kmatch.data import Splits
from kmatch.training.folder import fingerprints


def with_stored_split(data: Splits, runs: Iterable[Path]) -> Splits:
    """`data` as the first release split it, if that is what one of the run folders holds."""
    stored = []
    for run in runs:
        # What is wrong with a folder is said when it is opened.
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((run / "run.json").read_bytes())["data"]
            stored.append([record[key] for key in ("train", "dev", "test", "labels")])
    if not stored or _identity(data) in stored:
        return data
    with contextlib.suppress(ValueError):
        if _identity(earlier := data.as_first_release()) in stored:
            console.note("Keeping the split that an earlier version of kmatch made for this run.")
            if earlier.labels and not data.labels:
                console.caution("This run began with the labels as classes, so they stay classes.")
            return earlier
    return data


def _identity(data: Splits) -> list[object]:
    return [*fingerprints(data).values(), list(data.labels)]
