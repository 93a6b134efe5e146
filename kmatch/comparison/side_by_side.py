"""Trains several runs at once, each in a process of its own."""

import gc
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kmatch import console
from kmatch.data import Splits
from kmatch.errors import KmatchError
from kmatch.training.folder import RunFolder
from kmatch.training.run import train_in
from kmatch.training.settings import Settings


class Task(NamedTuple):
    """A run to train, in a `version` of the run folder's format."""

    title: str
    folder: Path
    settings: Settings
    version: int


def side_by_side(data: Splits, tasks: Sequence[Task], jobs: int) -> Iterator[None]:
    """Yields as each run has finished, in their order. The runs share the cores evenly."""
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    console.note(f"Training {len(tasks)} runs, {jobs} at a time.")
    threads = max(joblib.cpu_count() // jobs, 1)
    calls = (joblib.delayed(_train)(data, task, Path.cwd(), threads) for task in tasks)
    try:
        for title in joblib.Parallel(jobs, return_as="generator", batch_size=1)(calls):
            console.note(f"{title} Finished.")
            yield
    except TerminatedWorkerError:
        raise KmatchError(
            "A run's process was killed, perhaps for lack of memory. Resume with fewer --jobs."
        ) from None


def _train(data: Splits, task: Task, place: Path, threads: int) -> str:
    os.chdir(place)  # A process may be left from an earlier call.
    for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        os.environ[variable] = str(threads)
    train_in(RunFolder(task.folder, task.settings, data, task.version), data, task.settings)
    gc.collect()
    return task.title
