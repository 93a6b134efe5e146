"""Measures a saved model, alone or against an older one."""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import InputError
from kmatch.evaluation.head_to_head import head_to_head
from kmatch.evaluation.metrics import odds
from kmatch.evaluation.outcomes import SplitOutcomes
from kmatch.evaluation.ranking import grades_of
from kmatch.evaluation.score_metrics import OrderOutcomes
from kmatch.model.saved import Saved
from kmatch.report.findings import METRIC_NAMES, counted
from kmatch.report.results import Figures
from kmatch.store.names import FIRST_STAGE
from kmatch.tables.cell_values import label_key
from kmatch.tables.read_options import ColumnChoice, ReadOptions
from kmatch.training import trained_pairs
from kmatch.training.held_out import HeldOut, own_metrics, read_held_out
from kmatch.training.run_report import evaluate_outcomes
from kmatch.training.trained_pairs import SeenPairs


def evaluate(
    model: str | os.PathLike[str],
    data: Any,
    *,
    against: str | os.PathLike[str] | None = None,
    columns: ColumnChoice = None,
    skip_bad_rows: bool = False,
    negatives: str = "random",
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] | None = None,
) -> Figures:
    """Measures a saved model on labelled pairs, with 95% intervals.

    Pairs that it was trained or calibrated on are left out. The keywords from `columns` on are
    those of `kmatch.data.load`.

    Args:
        model: A run folder, a `.keras` file or an `hf://` reranker.
        data: A file, `Pairs`, a DataFrame or a list of `(text1, text2, label)`, measured whole. A
            folder, a named set or `Splits` gives its test split, or else dev.
        against: An older model to compare with, by the run's own metric. Pairs that either model
            was trained or calibrated on are then left out.

    Returns:
        The figures, as `kmatch evaluate --json` writes them. With `against`, that key holds the
        `difference`, its `interval`, and an `outcome` of `"better"`, `"worse"` or `"unclear"`.

    Example:
        >>> figures = kmatch.evaluate("runs/new", "test.csv", against="runs/old")
        >>> figures["against"]["outcome"]
        'better'
    """
    saved, old = Saved(model), None if against is None else Saved(against)
    options = ReadOptions(columns, skip_bad_rows, encoding, separator, header, keep_labels or ())
    figures = evaluate_on(saved, read_held_out(saved, data, options, negatives), old)
    if "f1" in figures:
        threshold = saved.model.calibration.threshold
        console.note(f'The threshold for "{saved.task.positive_label}" is {threshold:.1%}.')
    return cast(Figures, figures)


def evaluate_on(model: Saved, data: HeldOut, old: Saved | None = None) -> dict[str, Any]:
    """`evaluate`, once the data is read."""
    task, pairs = model.task, data.test or data.dev
    if data.splits:
        which = "the test split" if data.test else "the dev split, for want of a test split"
        console.note(f"{data.name}: evaluating on {which} ({counted(len(pairs), 'pair')}).")
    pairs, seen_rows = (pairs, {}) if old else _unseen_by(model, pairs, data)
    if is_graded := task.positive is not None and _is_graded(pairs):
        console.note("The labels are grades, so the figures are of the model's order.")
    else:
        task.targets(pairs)  # Names the line of a bad label, before the model loads.

    def outcomes(probabilities: np.ndarray, predicted: np.ndarray) -> SplitOutcomes:
        if is_graded:
            return OrderOutcomes(pairs, odds(probabilities, task.positive or 0))
        return task.outcomes(pairs, probabilities, predicted)

    if old is None:
        scored = model.score(pairs)
        ours = outcomes(scored.probabilities, scored.predicted)
        return evaluate_outcomes(pairs, ours, scored) | seen_rows

    if any(each.folder and (each.folder / FIRST_STAGE).exists() for each in (model, old)):
        console.caution(
            "This compares the rerankers alone. For search, link and dedupe, compare the figures "
            "in the runs' reports."
        )
    columns = _columns_of(old, model)
    pairs, about = _unseen(pairs, data, model, old)
    scored, earlier = model.score(pairs), old.score(pairs)
    ours = outcomes(scored.probabilities, scored.predicted)
    predicted = np.argsort(columns)[earlier.predicted] if task.labels else earlier.predicted
    theirs = outcomes(earlier.probabilities[:, columns], predicted)
    figures = evaluate_outcomes(pairs, ours, scored)
    wanted = ["ndcg", "spearman"] if is_graded else own_metrics(model, pairs)
    metric = next(name for name in wanted if name in figures["intervals"])
    if metric != wanted[0] and not is_graded:
        console.caution(
            f"These pairs give no {METRIC_NAMES[wanted[0]]}, since they have no groups to rank. "
            f"Comparing by {METRIC_NAMES[metric]}."
        )
    verdict = head_to_head(ours, theirs, metric, figures["resampled_by"] != "row")
    return figures | {"against": {"name": old.source, **verdict, **about}}


def _is_graded(pairs: Pairs) -> bool:
    """Whether the labels are grades or scores, and not two classes and a slip."""
    counts = pairs.label_counts()
    commonest_two = sum(sorted(counts.values())[-2:])
    return grades_of(list(counts)) is not None and commonest_two < 0.99 * sum(counts.values())


def _columns_of(old: Saved, new: Saved) -> list[int]:
    """The old model's column for each of the new one's."""
    theirs, ours = ([label_key(name) for name in each.task.labels] for each in (old, new))
    are_alike = sorted(theirs) == sorted(ours)
    # A reranker's "1" means a match, whatever "1" means in the data.
    goes_by_name = are_alike and old.file and new.file
    if old.task.positive is not None and new.task.positive is not None and not goes_by_name:
        meanings = old.task.positive_label, new.task.positive_label
        console.note('Taking "{}" of the old model to mean "{}".'.format(*meanings))
        return [0, 1] if old.task.positive == new.task.positive else [1, 0]
    if not are_alike:
        gives = [", ".join(each.task.labels) or "scores" for each in (new, old)]
        raise InputError(
            f"{new.source} gives {gives[0]}, and {old.source} gives {gives[1]}, so they cannot be "
            "compared."
        )
    return [theirs.index(key) for key in ours] or [0, 1]


def _unseen(pairs: Pairs, data: HeldOut, *models: Saved) -> tuple[Pairs, dict[str, Any]]:
    """The pairs that no model has seen, and what a script should know of the others."""
    kept, unrecorded = pairs, []
    for model in models:
        seen = SeenPairs.of(model, data.splits or data.dev)
        kept = trained_pairs.without(kept, seen.trained, f"{model.source} was trained on")
        kept = trained_pairs.without(kept, seen.calibrated, f"{model.source} was calibrated on")
        if not seen.is_complete:
            trained_pairs.caution_of_no_record(model.source)
            unrecorded.append(model.source)
    if not kept:
        raise InputError(
            f"{data.name}: every pair is one that a model was trained or calibrated on. "
            "Compare them on other pairs."
        )
    return kept, {"left_out_rows": len(pairs) - len(kept), "no_record": unrecorded}


def _unseen_by(model: Saved, pairs: Pairs, data: HeldOut) -> tuple[Pairs, dict[str, int]]:
    """The pairs that the model was neither trained nor calibrated on, and how many it was."""
    seen = SeenPairs.of(model, data.splits or data.dev)
    counts = {
        "trained_rows": int(trained_pairs.are_among(pairs, seen.trained).sum()),
        "calibrated_rows": int(trained_pairs.are_among(pairs, seen.calibrated).sum()),
    }
    # The run's own held-out split stays whole, as in its report, which counts the repeats.
    own_splits = [model.record.get("data", {}).get(name) for name in ("dev", "test")]
    as_split = (data.splits.test or data.splits.dev) if data.splits else pairs
    if as_split.fingerprint() not in own_splits:
        pairs = trained_pairs.without(pairs, seen.trained, f"{model.source} was trained on")
    pairs = trained_pairs.without(pairs, seen.calibrated, f"{model.source} was calibrated on")
    if not pairs:
        raise InputError(
            f"{data.name}: every pair is one that {model.source} was trained or calibrated on. "
            "Measure it on other pairs, or read its report."
        )
    is_namesake = model.report.get("data", {}).get("name") == data.name
    if is_namesake and not (seen.is_complete or data.splits):
        console.warn(
            f"{model.source} was trained on a file named {data.name}, and has no record of its "
            "pairs. If this is that file, the figures flatter the model."
        )
    return pairs, {name: count for name, count in counts.items() if count}
