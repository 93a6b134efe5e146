"""Makes a copy of a run with a new threshold or temperature."""

import dataclasses
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from scipy import special

from kmatch import atomic, console
from kmatch.data import Pairs
from kmatch.errors import InputError
from kmatch.evaluation import calibration
from kmatch.evaluation.calibration import Calibration
from kmatch.evaluation.thresholds import CONFIDENCE, Requirement, threshold_for
from kmatch.model.saved import Saved
from kmatch.model.scored import Scored
from kmatch.report.results import Report
from kmatch.store import names, versions
from kmatch.tables.read_options import ColumnChoice, ReadOptions
from kmatch.training import run_report, trained_pairs
from kmatch.training.folder import write_scores
from kmatch.training.held_out import HeldOut, own_metrics, read_held_out
from kmatch.training.trained_pairs import SeenPairs

_FEWEST_PAIRS = 20


def calibrate(
    model: str | os.PathLike[str],
    data: Any,
    out: str | os.PathLike[str],
    *,
    min_precision: float | None = None,
    min_recall: float | None = None,
    unseen: bool = False,
    columns: ColumnChoice = None,
    skip_bad_rows: bool = False,
    negatives: str = "random",
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    keep_labels: str | Sequence[str] | None = None,
) -> Report:
    """Copies a run, with the threshold that gives a required precision or recall.

    The requirement must hold with 90% confidence. If the data cannot show that, this raises
    `InputError` and writes nothing. With no requirement, the temperature and any threshold are
    fitted as in training. Pairs that the model was trained on are left out. The keywords from
    `columns` on are those of `kmatch.data.load`.

    Args:
        model: A run folder, a `.keras` file or an `hf://` reranker. It is not changed.
        data: A file, `Pairs`, a DataFrame or a list of `(text1, text2, label)`, used whole. A
            folder, a named set or `Splits` gives its dev split, and its test split is measured.
        out: A new folder for the calibrated run.
        min_precision: The least share of accepted pairs that must be matches, such as `0.95`.
        min_recall: Or the least share of matches that must be accepted.
        unseen: Your word that the model was trained on none of these pairs. A requirement needs
            it if the model has no record of its own, as a `.keras` file outside its run has not.

    Returns:
        The new run's report, as in `report.json`.

    Example:
        >>> report = kmatch.calibrate("runs/mine", "dev.csv", "runs/strict", min_precision=0.95)
        >>> report["calibrated"]["threshold"], report["dev"]["recall"]
    """
    saved = Saved(model)
    requirement = _checked_request(saved, Path(out), min_precision, min_recall)
    atomic.check_folder(Path(out))
    options = ReadOptions(columns, skip_bad_rows, encoding, separator, header, keep_labels or ())
    held_out = read_held_out(saved, data, options, negatives)
    return cast(Report, _calibrate_on(saved, held_out, Path(out), requirement, unseen))


def _checked_request(
    model: Saved, out: Path, min_precision: float | None, min_recall: float | None
) -> Requirement | None:
    """The requirement, if any. Refuses what can be refused without the data."""
    requirement = None
    if min_precision is not None and min_recall is not None:
        raise InputError("One threshold meets one requirement: --min-precision or --min-recall.")
    if min_precision is not None:
        requirement = Requirement("precision", min_precision)
    elif min_recall is not None:
        requirement = Requirement("recall", min_recall)
    if model.record and model.folder:
        if (model.folder / names.CHECKPOINT).exists() and not model.report:
            raise InputError(f"{model.folder} is not finished. Run its training command again.")
        if out.resolve().is_relative_to(model.folder.resolve()):
            raise InputError(f"{model.folder} stays as it is. Give --out a new folder outside it.")
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise InputError(f"{out} exists already. Give --out a new folder, or delete this one.")
    if requirement and model.task.positive is None:
        does = f"has {len(model.task.labels)} classes" if model.task.labels else "predicts scores"
        raise InputError(
            f"A threshold needs two classes, and {model.source} {does}. Leave out "
            f"--min-{requirement.metric} to fit its temperature alone."
        )
    return requirement


def _calibrate_on(
    model: Saved, data: HeldOut, out: Path, requirement: Requirement | None, unseen: bool
) -> dict[str, Any]:
    """`calibrate`, once the request is checked and the data is read."""
    if model.fields and model.fields.are_missed_by(data.dev.fields):
        # Read from other columns, even the training pairs would pass for new ones.
        raise InputError(f"{data.name}: the model reads {model.fields}. Calibrate on those fields.")
    seen = SeenPairs.of(model, data.splits or data.dev)
    held_out = _untrained(model, data, seen)
    dev = held_out["dev"]
    if requirement and model.file and not unseen:
        _check_can_tell_training_pairs(model, data, seen, is_any_known=len(dev) < len(data.dev))
    elif not (seen.is_complete or unseen):
        trained_pairs.caution_of_no_record(model.source)
    _check_data(model, data, dev, requirement)
    scored, logits = model.score_with_logits(dev)
    monitors = own_metrics(model, dev)
    # This also refuses a model whose scores are not numbers.
    model.task.outcomes(dev, scored.probabilities, scored.predicted)
    fitted = _fit(model, dev, logits, requirement, monitors[0])
    answers = {"dev": _answered(model, scored, logits, fitted)}
    if "test" in held_out:
        answers["test"] = _answered(model, *model.score_with_logits(held_out["test"]), fitted)
    about = {
        "from": Path(model.folder or model.source).absolute().name,
        "data": data.name,
        "rows": len(dev),
        "left_out_rows": len(data.dev) - len(dev),
        "requirement": requirement and dataclasses.asdict(requirement) | {"confidence": CONFIDENCE},
        "temperature": fitted.temperature,
        "threshold": None if model.task.positive is None else fitted.threshold,
    }
    report = run_report.calibrated_report(
        model.report, model.task, about, held_out, answers, monitors
    )
    keys = np.union1d(seen.calibrated, trained_pairs.keys_of(dev))
    record = model.record | {"format_version": versions.RUN, "calibrated": about}
    with atomic.writing(out) as draft:
        draft.mkdir()
        _copy_other_files(model, draft)
        model.save_with(fitted, draft / names.MODEL)
        write_scores(draft / names.SCORES, answers, dataclasses.replace(seen, calibrated=keys))
        atomic.write_text(draft / names.RECORD, json.dumps(record, indent=2) + "\n")
        run_report.write_report(report, draft)
    return report


def _untrained(model: Saved, data: HeldOut, seen: SeenPairs) -> Mapping[str, Pairs]:
    reason = f"{model.source} was trained on"
    if data.splits:
        console.note(f"{data.name}: calibrating on the dev split.")
    dev = trained_pairs.without(data.dev, seen.trained, reason)
    if not dev:
        raise InputError(f"{data.name}: every pair is one that {reason}. Calibrate on others.")
    test = data.test and trained_pairs.without(data.test, seen.trained, reason, "test pairs")
    return {"dev": dev, "test": test} if test else {"dev": dev}


def _check_can_tell_training_pairs(
    model: Saved, data: HeldOut, seen: SeenPairs, is_any_known: bool
) -> None:
    """A precision that is measured on training pairs does not hold on new ones."""
    vouch = "If it was trained on none of these pairs, say so with --unseen."
    if not seen.is_complete:
        raise InputError(
            f"{model.source} has no full record of the pairs that it was trained on, so they "
            f"cannot be left out. {vouch}"
        )
    read = data.dev.fields
    has_choice = read and (read.is_record or read.unused)
    is_own_split = data.dev.fingerprint() == model.record.get("data", {}).get("dev")
    if model.fields is None and has_choice and not (is_any_known or is_own_split):
        raise InputError(
            f"{model.source} has no record of the columns that it was trained on, and knows none "
            f"of the pairs in {read}. Name its columns with --columns. {vouch}"
        )


def _check_data(model: Saved, data: HeldOut, dev: Pairs, requirement: Requirement | None) -> None:
    targets = model.task.targets(dev)
    labelled = targets[targets >= 0]
    if requirement and requirement.metric == "precision" and data.has_drawn_negatives:
        raise InputError(
            f"{data.name}: holds only matches, and precision depends on the non-matches that the "
            "model will meet. Label a sample of such pairs, matches and non-matches alike."
        )
    if requirement:
        requirement.check_evidence(labelled == model.task.positive)
    elif len(labelled) < _FEWEST_PAIRS or not np.ptp(labelled):
        raise InputError(
            f"{data.name}: calibrating takes at least {_FEWEST_PAIRS} labelled pairs, with two "
            f"different labels. It has {len(labelled):,}, with {len(np.unique(labelled))}."
        )


def _fit(
    model: Saved, dev: Pairs, logits: np.ndarray, requirement: Requirement | None, monitor: str
) -> Calibration:
    task = model.task
    temperature, targets = model.model.calibration.temperature, task.targets(dev)
    if requirement is None:
        fitted = task.calibrate(logits, dev, monitor)
        if not (model.folder and (model.folder / names.FIRST_STAGE).exists()):
            return fitted
        # Search, link and dedupe weigh these probabilities, so only the threshold may move.
        log_odds = special.logit(fitted.threshold) * fitted.temperature
        return Calibration(temperature, float(special.expit(log_odds / temperature)))
    chances = calibration.probabilities(logits, temperature)[targets >= 0, task.positive]
    threshold = threshold_for(requirement, chances, targets[targets >= 0] == task.positive)
    if threshold <= chances.min():
        console.warn(f"Only a threshold that accepts every pair reaches {requirement}.")
    return Calibration(temperature, threshold)


def _answered(model: Saved, scored: Scored, logits: np.ndarray, fitted: Calibration) -> Scored:
    probabilities, predicted = model.task.answer(logits, fitted)
    return dataclasses.replace(scored, probabilities=probabilities, predicted=predicted)


def _copy_other_files(model: Saved, draft: Path) -> None:
    """Without their permissions, so that a read-only run gives an ordinary one."""
    if not (model.folder and model.record):
        return
    for path in model.folder.rglob("*"):
        inner = path.relative_to(model.folder)
        is_own = str(inner) in {*names.RUN_FILES, ".lock"} - set(names.MATCHES_FILES)
        if path.is_file() and not is_own and not str(inner).startswith(atomic.DRAFT_PREFIX):
            (draft / inner).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, draft / inner)
