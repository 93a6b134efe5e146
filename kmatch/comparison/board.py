"""Fills TensorBoard's HParams view with a row for each run, without loading TensorFlow."""

import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2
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
            rows.append({"arm": name, **flat_settings(run.report["settings"])})
            start = plugin_data_pb2.SessionStartInfo(group_name=f"{name}/seed{seed}")
            for key, value in rows[-1].items():
                if _is_number(value):
                    start.hparams[key].number_value = value
                else:
                    start.hparams[key].string_value = str(value)
            figures = _figures(run)
            scalars = [summary_pb2.Summary.Value(tag=k, simple_value=v) for k, v in figures.items()]
            session = _value(metadata.SESSION_START_INFO_TAG, session_start_info=start)
            _write(run.folder / "logs", [session, *scalars])
    experiment = api_pb2.Experiment()
    for key in dict.fromkeys(["arm", "seed", *differing(rows)]):
        values = [row[key] for row in rows if key in row]
        column = experiment.hparam_infos.add(name=key, differs=True)
        if all(map(_is_number, values)):
            column.type = api_pb2.DATA_TYPE_FLOAT64
        else:
            column.type = api_pb2.DATA_TYPE_STRING
    for tag in figures:
        experiment.metric_infos.add(name=api_pb2.MetricName(tag=tag))
    _write(out, [_value(metadata.EXPERIMENT_TAG, experiment=experiment)])


def _figures(run: FinishedRun) -> dict[str, float]:
    # The view starts with five metrics shown, so the main one leads.
    main = run.report["headline"]["metric"]
    keys = [(split, metric) for split, metrics in run.values.items() for metric in metrics]
    keys.sort(key=lambda key: key[1] != main)
    figures = {f"final/{split}_{metric}": run.report[split][metric] for split, metric in keys}
    return {**figures, "final/seconds": run.report["training"]["seconds"]}


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _value(tag: str, **content: object) -> summary_pb2.Summary.Value:
    about = metadata.create_summary_metadata(plugin_data_pb2.HParamsPluginData(**content))
    return summary_pb2.Summary.Value(tag=tag, metadata=about, tensor=metadata.NULL_TENSOR)


def _write(folder: Path, values: Iterable[summary_pb2.Summary.Value]) -> None:
    with atomic.writing(folder / _FILE) as draft, draft.open("wb") as file:
        for content in ({"file_version": "brain.Event:2"}, {"summary": {"value": list(values)}}):
            event = event_pb2.Event(wall_time=time.time(), **content)
            RecordWriter(file).write(event.SerializeToString())
