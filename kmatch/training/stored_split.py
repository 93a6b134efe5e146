"""Lets a stored run or comparison keep the split that it had."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from kmatch import console
from kmatch.data import Splits
from kmatch.store import names
from kmatch.store.runs import read_if_whole
from kmatch.training.folder import is_recorded


def with_stored_split(data: Splits, runs: Iterable[Path]) -> Splits:
    """`data` as the first release split it, if that is what one of the run folders holds."""
    # What is wrong with a folder is said when it is opened.
    records = (read_if_whole(run / names.RECORD) for run in runs)
    stored = [record["data"] for record in records if isinstance(record.get("data"), dict)]
    if not stored or any(is_recorded(data, record) for record in stored):
        return data
    with contextlib.suppress(ValueError):
        earlier = data.as_first_release()
        if any(is_recorded(earlier, record) for record in stored):
            console.note("Keeping the split that an earlier version of kmatch made for this run.")
            if earlier.labels and not data.labels:
                console.caution("This run began with the labels as classes, so they stay classes.")
            return earlier
    return data
