"""Trains several runs at once, each in a process of its own."""

import gc
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kmatch import console
from kmatch.data import Splits
from kmatch.errors import InputError, KmatchError
from kmatch.training.folder import RunFolder
from kmatch.training.run import train_in
from kmatch.training.settings import Settings


class PlannedRun(NamedTuple):
    """A run to train, with the defaults that its comparison began with."""

    title: str
    folder: Path
    settings: Settings
    kept_defaults: dict[str, Any]

    def train(self, data: Splits) -> None:
        train_in(
            RunFolder(self.folder, self.settings, data, self.kept_defaults), data, self.settings
        )
        gc.collect()  # A model and its graphs are held by cycles.


def side_by_side(data: Splits, runs: Sequence[PlannedRun], jobs: int) -> Iterator[None]:
    """Yields as each run has finished, in their order. The runs share the cores evenly."""
    import joblib
    from joblib.externals.loky.process_executor import BrokenProcessPool, TerminatedWorkerError

    console.note(f"Training {len(runs)} runs, {jobs} at a time.")
    threads = max(joblib.cpu_count() // jobs, 1)
    calls = (joblib.delayed(_train)(data, run, Path.cwd(), threads) for run in runs)
    try:
        for title in joblib.Parallel(jobs, return_as="generator", batch_size=1)(calls):
            console.note(f"{title} Finished.")
            yield
    except TerminatedWorkerError:
        raise KmatchError(
            "A run's process was killed, perhaps for lack of memory. Resume with fewer --jobs."
        ) from None
    except BrokenProcessPool as error:
        raise InputError(
            "Another process could not rebuild the settings. Define your own objective or encoder "
            "in a module that the script imports, or compare with jobs=1."
        ) from error


def _train(data: Splits, run: PlannedRun, place: Path, threads: int) -> str:
    os.chdir(place)  # A process may be left from an earlier call.
    for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        os.environ[variable] = str(threads)
    run.train(data)
    return run.title
