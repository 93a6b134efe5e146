"""`kmatch evaluate`."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kmatch
from kmatch import console
from kmatch.cli import options, output
from kmatch.errors import InputError

if TYPE_CHECKING:
    from kmatch.cli.stored_model import StoredModel
    from kmatch.data import Pairs


def evaluate(
    run: options.Run,
    data: options.Data,
    columns: options.Columns = None,
    skip_bad_rows: options.SkipBadRows = False,
    negatives: options.Negatives = "random",
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    keep_labels: options.KeepLabels = None,
    as_json: options.Json = False,
) -> None:
    """Measure a model on labelled pairs, with 95% intervals.

    A folder or named set gives its test split. A file of matches only gets negatives. A model
    with two classes is measured on graded pairs by how it orders them.
    """
    from kmatch.cli.stored_model import StoredModel

    stored = StoredModel(run)
    task, folder = stored.task, Path(run).expanduser()
    folder = folder.parent if folder.name == "model.keras" else folder
    how: dict[str, Any] = {"columns": columns, "skip_bad_rows": skip_bad_rows}
    how |= {"encoding": encoding, "separator": separator, "header": header}
    # A class that the model knows is never taken for a missing label.
    how["keep_labels"] = [*task.labels, *(keep_labels.split(",") if keep_labels else ())]
    if (path := options.one_file(data)) is None:
        from kmatch.training.stored_split import with_stored_split

        wanted = task.name if task.positive is None else None
        splits = kmatch.data.load(data, negatives=negatives, seed=stored.seed, task=wanted, **how)
        splits, reading = with_stored_split(splits, [folder]), splits.reading
        pairs = splits.test or splits.dev
        which = "the test split" if splits.test else "the dev split, for want of a test split"
        console.note(f"{data}: evaluating on {which} ({output.counted(len(pairs), 'pair')}).")
    else:
        from kmatch.data.reading import read_with_details

        pairs, reading = read_with_details(path, **how)
        if pairs.negatives:
            pairs = _with_negatives(pairs.replace(negatives=negatives), stored)
    if not columns:
        stored.warn_of_new_fields(reading)
    report = _report_of(folder)
    trained_on = _count_trained_on(pairs, path, folder, report)
    if is_graded := task.positive is not None and _is_graded(pairs):
        console.note(f"{data}: the labels are grades, so the figures are of the model's order.")
    else:
        task.targets(pairs)  # Names the line of a bad label, before the model loads.

    from kmatch.evaluation.metrics import odds
    from kmatch.evaluation.score_metrics import OrderOutcomes
    from kmatch.report.run_report import evaluate_outcomes, print_figures

    scored = stored.score(pairs)
    outcomes = (
        OrderOutcomes(pairs, odds(scored.probabilities, task.positive or 0))
        if is_graded
        else task.outcomes(pairs, scored.probabilities, scored.predicted)
    )
    figures = evaluate_outcomes(pairs, outcomes, scored)
    if as_json:
        output.print_json(figures | ({"trained_rows": trained_on} if trained_on else {}))
    else:
        if task.positive is not None and not is_graded:
            threshold = stored.model.calibration.threshold
            console.note(f'The threshold for "{task.positive_label}" is {threshold:.1%}.')
        print_figures(figures, report.get("settings"))


def _is_graded(pairs: "Pairs") -> bool:
    """Whether the labels are grades or scores, and not two classes and a slip."""
    from kmatch.evaluation.ranking import grades_of

    counts = pairs.label_counts()
    commonest_two = sum(sorted(counts.values())[-2:])
    return grades_of(list(counts)) is not None and commonest_two < 0.99 * sum(counts.values())


def _with_negatives(matches: "Pairs", stored: "StoredModel") -> "Pairs":
    """Each match and one negative, under the model's names for them."""
    from kmatch.data.labels import MATCH

    labels, positive = stored.task.labels, stored.task.positive
    if positive is None:
        does = f"tells {', '.join(labels)} apart" if labels else "predicts scores"
        raise InputError(
            f"{matches.source}: has no labels, and the model {does}. "
            "Name the label column with --columns TEXT1,TEXT2,LABEL, or use kmatch predict."
        )
    pairs = matches.for_epoch(0, stored.seed)
    console.note(
        f"Added {output.counted(len(matches), f'{matches.negatives} negative')}, the same each "
        "time: each text1 with another row's text2."
    )
    names = labels[1 - positive], labels[positive]
    return pairs.replace(labels=[names[label == MATCH] for label in pairs.labels or ()])


def _report_of(run: Path) -> dict[str, Any]:
    from kmatch.report.run_report import read_report

    with contextlib.suppress(InputError, OSError):
        return read_report(run)
    return {}


def _count_trained_on(
    pairs: "Pairs", path: Path | None, run: Path, report: dict[str, Any]
) -> int | None:
    """Warns if the model learned from these pairs. An older run knows only the file's name."""
    import numpy as np

    from kmatch.training.trained_pairs import SeenPairs, keys_of

    seen = SeenPairs.read(run)
    count = int(np.isin(keys_of(pairs), seen.trained).sum())
    flattery = "the figures flatter the model: its report has those of the held-out rows."
    if count and path:
        console.warn(f"{run} was trained on {count:,} of these {len(pairs):,} pairs, so {flattery}")
    elif count:
        console.note(f"{run} was trained on {count:,} of these {len(pairs):,} pairs.")
    elif not seen.is_complete and path and report.get("data", {}).get("name") == path.name:
        console.warn(
            f"{run} was trained on a file named {path.name}. If this is that file, {flattery}"
        )
    return count
