"""Keeps the pairs that a teacher or an assistant learned from out of the dev and test splits."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from kmatch.data import Splits
from kmatch.model.saved import Saved
from kmatch.store import names
from kmatch.store.runs import read_if_whole
from kmatch.training import trained_pairs
from kmatch.training.folder import identify_model, is_recorded
from kmatch.training.trained_pairs import SeenPairs


def unseen_by_teachers(
    data: Splits, sources: Iterable[str | os.PathLike[str]], runs: Iterable[Path]
) -> Splits:
    """`data` without those pairs. A student in `runs` that began with them keeps its splits."""
    records = [read_if_whole(run / names.RECORD) for run in runs]
    for source in dict.fromkeys(sources):
        if not any(_is_student_on(data, source, record) for record in records):
            data = _unseen_by(Saved(source), data)
    return data


def _is_student_on(data: Splits, source: str | os.PathLike[str], record: dict[str, Any]) -> bool:
    settings, splits = record.get("settings"), record.get("data")
    if not (isinstance(settings, dict) and isinstance(splits, dict) and settings.get("teacher")):
        return False
    return is_recorded(data, splits) and settings["teacher"] == identify_model(source)


def _unseen_by(teacher: Saved, data: Splits) -> Splits:
    seen = SeenPairs.of(teacher, data)
    if teacher.file and not seen.is_complete:
        trained_pairs.caution_of_no_record(teacher.source)
    # What the student's own training split shares with the others is in its report's leakage.
    keys = np.setdiff1d(seen.trained, trained_pairs.keys_of(data.train))
    return trained_pairs.held_out_without(data, keys, f"{teacher.source} was trained on")
