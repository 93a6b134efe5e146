"""Fills TensorBoard's HParams view with a row for each run, without loading TensorFlow."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import summary_v2 as hparams
from tensorboard.plugins.scalar.summary_v2 import scalar_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from kmatch import atomic
from kmatch.comparison.summary import FinishedRun, Runs
from kmatch.report.comparison import differing, flat_settings

# TensorBoard reads a folder's files by name, and keeps the first session that it meets. So this
# file's session replaces the one that training logged, and a run stays one row.
_FILE = "events.out.tfevents.0.comparison"


def write_sessions(out: Path, runs: Runs) -> None:
    """Gives each run's logs its arm and final figures, and names the table's columns in `out`."""
    rows = []
    for name, seeds in runs.items():
        for seed, run in seeds.items():
            settings = {"arm": name, **flat_settings(run.report["settings"])}
            rows.append({key: v if _is_number(v) else str(v) for key, v in settings.items()})
            session = hparams.hparams_pb(rows[-1], trial_id=f"{name}/seed{seed}")
            figures = _figures(run)
            _write(run.folder / "logs", [session, *(scalar_pb(*each) for each in figures.items())])
    columns = [
        hparams.HParam(key, _domain([row[key] for row in rows if key in row]))
        for key in dict.fromkeys(["arm", "seed", *differing(rows)])
    ]
    _write(out, [hparams.hparams_config_pb(columns, list(map(hparams.Metric, figures)))])


def _figures(run: FinishedRun) -> dict[str, float]:
    # The view starts with five metrics shown, so the main one leads.
    main = run.report["headline"]["metric"]
    keys = [(split, metric) for split, metrics in run.values.items() for metric in metrics]
    keys.sort(key=lambda key: key[1] != main)
    figures = {f"final/{split}_{metric}": run.report[split][metric] for split, metric in keys}
    return {**figures, "final/seconds": run.report["training"]["seconds"]}


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _domain(values: list[Any]) -> hparams.Discrete:
    kind = float if all(map(_is_number, values)) else str
    return hparams.Discrete(set(map(kind, values)))


def _write(folder: Path, summaries: Iterable[Summary]) -> None:
    # TensorBoard's `EventFileWriter` would import TensorFlow, and choose the file's name.
    events = [Event(wall_time=time.time(), file_version="brain.Event:2")]
    events += [Event(wall_time=time.time(), summary=summary) for summary in summaries]
    with atomic.writing(folder / _FILE) as draft, draft.open("wb") as file:
        for event in events:
            RecordWriter(file).write(event.SerializeToString())
