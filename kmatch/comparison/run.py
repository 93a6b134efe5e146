"""The function behind `kmatch compare`."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Generator, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kmatch import atomic, console
from kmatch.comparison import board
from kmatch.comparison.arms import Arm, plan
from kmatch.comparison.rule import Rule
from kmatch.comparison.side_by_side import PlannedRun, side_by_side
from kmatch.comparison.summary import FinishedRun, Runs, summarise
from kmatch.data import Splits
from kmatch.data.labels import checked_positive_label
from kmatch.errors import InputError, positive
from kmatch.report.comparison import cautions, comparison_page
from kmatch.store import names
from kmatch.store.runs import read_record
from kmatch.text.vectors import AUTO, check_source
from kmatch.training import cluster, defaults, own_files
from kmatch.training.distillation.unseen import unseen_by_teachers
from kmatch.training.folder import RunFolder
from kmatch.training.settings import Settings
from kmatch.training.stored_split import with_stored_split


def compare_on(
    data: Splits,
    out: Path,
    arms: Mapping[str, Settings],
    seeds: int,
    reference: str | None,
    margin: float,
    jobs: int,
) -> dict[str, Any]:
    """`kmatch.compare`, once the data is read and each arm has its settings."""
    planned = plan(arms, reference)
    reference = reference or next(iter(arms))
    if not 0 < margin < 1:
        raise InputError(f"--margin is between 0 and 1, as 0.01 is for one point, not {margin}.")
    positive("jobs", jobs)
    runs_due = [
        (name, dataclasses.replace(arm.settings, seed=seed), out / name / f"seed{seed}")
        for seed in range(positive("seeds", seeds))
        for name, arm in planned.items()
    ]
    data = with_stored_split(data, out.glob("*/seed*"))
    helpers = (each for arm in planned.values() for each in arm.settings.helpers)
    data = unseen_by_teachers(data, helpers, out.glob("*/seed*"))
    _check(data, out, planned)
    # Whatever is wrong with the last folder is said before hours go into the first.
    finished = {folder: finished_run(data, folder, given) for _, given, folder in runs_due}
    _announce(planned, len(runs_due), sum(map(bool, finished.values())))
    if any((out / name / f"seed{seeds}" / names.REPORT).exists() for name in planned):
        console.caution(
            f"{out} has runs with more seeds than {seeds}. They are kept, but are left out of "
            "this comparison."
        )

    # New seeds and arms get the defaults of those that they are compared with.
    kept = _kept_defaults(finished)
    missing = [
        PlannedRun(
            f"Run {number} of {len(runs_due)}: {name}, seed {given.seed}.", folder, given, kept
        )
        for number, (name, given, folder) in enumerate(runs_due, start=1)
        if not finished[folder]
    ]
    rule = Rule.of_folder(out, seeds, margin)
    runs: dict[str, dict[int, FinishedRun]] = {name: {} for name in planned}
    write = functools.partial(_write, out, planned, runs, reference, rule)
    with contextlib.closing(_trained(data, missing, jobs)) as trained:
        for number, (name, given, folder) in enumerate(runs_due, start=1):
            if not finished[folder]:
                next(trained)
            runs[name][given.seed] = finished[folder] or FinishedRun.read(folder, data)
            if not finished[folder] and number % len(planned) == 0 and number < len(runs_due):
                write()
    return write()


def _kept_defaults(folders: Iterable[Path]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for folder in folders:
        found = read_record(folder).get("kept_defaults", {})
        # Each arm knows only the options of its own objectives.
        options = kept.get("objective_options", {}) | found.get("objective_options", {})
        kept |= found | ({"objective_options": options} if options else {})
    return kept


def _trained(data: Splits, runs: Sequence[PlannedRun], jobs: int) -> Generator[None, None, None]:
    """Yields as each run has finished, in their order."""
    if min(jobs, len(runs)) > 1:
        yield from side_by_side(data, runs, min(jobs, len(runs)))
        return
    for run in runs:
        console.note(run.title)
        run.train(data)
        yield


def finished_run(data: Splits, folder: Path, settings: Settings) -> FinishedRun | None:
    """This run, if `folder` holds it finished. Refuses a folder that holds another run."""
    run = RunFolder(folder, settings, data)
    is_finished = run.earlier_choices() is not None and run.is_finished(needs_model=False)
    return FinishedRun.read(folder, data) if is_finished else None


def _check(data: Splits, out: Path, arms: Mapping[str, Arm]) -> None:
    if cluster.worker_count() > 1:
        raise InputError("compare runs on one machine. Unset TF_CONFIG.")
    for folder in (out, *(out / name for name in arms)):
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and the comparison needs a folder there.")
    own_files.refuse_foreign(out, names.COMPARISON_FILES)
    for settings in (arm.settings for arm in arms.values()):
        if settings.init is not None:
            raise InputError("compare trains each arm from the start: leave out `init`.")
        defaults.for_data(settings, data)
        check_source(settings.vectors)
    positives = {arm.settings.positive_label for arm in arms.values()}
    if len({checked_positive_label(data.labels, name) for name in positives}) > 1:
        raise InputError("Arms that rank by different labels cannot be compared: give them one.")


def _announce(arms: Mapping[str, Arm], total: int, finished: int) -> None:
    for name in (name for name, arm in arms.items() if arm.added):
        served = ", ".join(key for key, arm in arms.items() if arm.compared_with == name)
        console.note(f"Adding the arm {name}, to compare with {served}.")
    if any(arm.settings.seed for arm in arms.values()):
        console.note("The seed in the settings is not used: runs take seeds 0, 1 and so on.")
    if finished:
        console.note(f"{finished} of {total} runs are finished already.")


def _untrained(runs: Runs) -> list[str]:
    """A caution, if any: arms that learned nothing would pass as equivalent."""
    constant = [name for name, arm in runs.items() if any(run.is_constant for run in arm.values())]
    if not constant:
        return []
    return [
        f"Runs of {', '.join(constant)} give every dev pair the same label, so the gains say "
        "little. Train for more epochs, or on more pairs."
    ]


def _check_same_vectors(arms: Mapping[str, Arm], runs: Runs) -> None:
    """A run that cannot reach the hub goes on with other vectors, which would pass for a gain."""
    folders: dict[str, list[str]] = {}
    for name, arm in arms.items():
        if arm.settings.matches_softly and arm.settings.vectors == AUTO:
            for run in runs[name].values():
                vectors = run.report["settings"]["vectors"] or "none"
                folders.setdefault(vectors, []).append(str(run.folder))
    if len(folders) > 1:
        found = "; ".join(f"{vectors} in {', '.join(each)}" for vectors, each in folders.items())
        raise InputError(
            f"The hub could not be reached for some runs, so their vectors differ: {found}. "
            "Delete the runs that lack the right ones, and compare again."
        )


def _write(
    out: Path,
    arms: Mapping[str, Arm],
    runs: Runs,
    reference: str,
    rule: Rule,
) -> dict[str, Any]:
    _check_same_vectors(arms, runs)
    comparison = summarise(arms, runs, reference, rule)
    comparison["cautions"] = cautions(comparison) + _untrained(runs)
    board.write_sessions(out, runs)
    atomic.write_text(out / names.COMPARISON_PAGE, comparison_page(comparison))
    atomic.write_text(out / names.COMPARISON, json.dumps(comparison, indent=2) + "\n")
    return comparison
