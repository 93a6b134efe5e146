"""Keeps the pairs that a teacher or an assistant learned from out of the dev and test splits."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kmatch.data import Splits
from kmatch.model.saved import Saved
from kmatch.store import names
from kmatch.store.runs import read_if_whole
from kmatch.training import trained_pairs
from kmatch.training.folder import is_recorded
from kmatch.training.trained_pairs import SeenPairs


def unseen_by_teachers(
    data: Splits, sources: Iterable[str | os.PathLike[str]], runs: Iterable[Path]
) -> Splits:
    """`data` without those pairs. One of the `runs` that began with them keeps its splits."""
    teachers = list(map(Saved, dict.fromkeys(sources)))
    stored = (read_if_whole(run / names.RECORD).get("data") for run in runs)
    if teachers and any(isinstance(each, dict) and is_recorded(data, each) for each in stored):
        return data
    return functools.reduce(_unseen_by, teachers, data)


def _unseen_by(data: Splits, teacher: Saved) -> Splits:
    seen = SeenPairs.of(teacher, data)
    if teacher.file and not seen.is_complete:
        trained_pairs.caution_of_no_record(teacher.source)
    # What the student's own training split shares with the others is in its report's leakage.
    keys = np.setdiff1d(seen.trained, trained_pairs.keys_of(data.train))
    return trained_pairs.held_out_without(data, keys, f"{teacher.source} was trained on")
