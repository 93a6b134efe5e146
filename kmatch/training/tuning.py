"""Chooses among settings on dev data."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

from kmatch import console
from kmatch.data import Splits
from kmatch.training.run import train_on
from kmatch.training.settings import Settings


def best_on_dev(
    data: Splits, out: str | os.PathLike[str], candidates: Mapping[str, Settings]
) -> Settings:
    """Trains each candidate in `out/NAME`, with no sight of test data, and returns the best.

    The same call resumes a search that was stopped.
    """
    blind = dataclasses.replace(data, test=None)
    merits = {}
    for number, (name, settings) in enumerate(candidates.items(), start=1):
        report = train_on(blind, Path(out, name), settings)
        metric, dev = report["headline"]["metric"], report["dev"]
        merits[name] = dev[metric], -dev["log_loss"]
        console.note(f"Candidate {number} of {len(candidates)}, {name}: {metric} {dev[metric]:.4f}")
    best = max(merits, key=merits.__getitem__)
    console.note(f"Best on dev: {best}.")
    return candidates[best]
