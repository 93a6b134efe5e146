"""`kmatch inspect`."""

import dataclasses
from typing import Any

import kmatch
from kmatch.cli import options, output
from kmatch.errors import InputError


def inspect(
    data: options.Data,
    dev: options.Dev = None,
    test: options.Test = None,
    columns: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    task: options.Task = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    keep_labels: options.KeepLabels = None,
    as_json: options.Json = False,
) -> None:
    """Show how data is read: columns, labels, lengths, splits, leakage.

    Given a run, a .keras file or an export, show its labels, threshold, figures and fingerprint.
    """
    from kmatch.cli import data_summary, model_summary
    from kmatch.data.label_kinds import checked_classes, choose_task
    from kmatch.data.reading import read_with_details

    if model := model_summary.of_path(data):
        (output.print_json if as_json else model_summary.print_summary)(model)
        return
    how: dict[str, Any] = {"columns": columns, "skip_bad_rows": skip_bad_rows}
    how |= {
        "encoding": encoding,
        "separator": separator,
        "header": header,
        "keep_labels": keep_labels,
    }
    if (path := options.one_file(data)) is None:
        splits = kmatch.data.load(data, dev=dev, test=test, task=task, **how)
        parts = [part for part in (splits.train, splits.dev, splits.test) if part]
        summary = data_summary.of_pairs(parts, splits.task) | data_summary.of_splits(splits)
        if splits.reading:
            summary["reading"] = dataclasses.asdict(splits.reading)
    else:
        pairs, reading = read_with_details(path, **how)
        is_task_given = task is not None
        task = task or choose_task(pairs, reading.columns.get("label", ""))
        summary = data_summary.of_pairs([pairs], task) | {"reading": dataclasses.asdict(reading)}
        given = {"dev": dev, "test": test}
        held_out = {name: kmatch.data.read(file, **how) for name, file in given.items() if file}
        try:
            if task == "classes" and len(pairs.label_counts()) > 1:
                checked_classes(pairs, is_task_given)  # Below, a guess would count as asked for.
            splits = kmatch.data.load(
                pairs, dev=held_out.get("dev"), test=held_out.get("test"), task=task
            )
            summary |= data_summary.of_splits(splits)
        except InputError as error:
            # A file that cannot be trained on may be fine to evaluate on.
            summary["cannot_train"] = str(error)
    (output.print_json if as_json else data_summary.print_summary)(summary)
