"""The one training function behind the recipes and the command line."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from kmatch import atomic, console, runtime
from kmatch.data import Splits
from kmatch.data.known_matches import KnownMatches
from kmatch.errors import InputError, KmatchError
from kmatch.model.saved import Saved
from kmatch.report.pages import report_page
from kmatch.store import names
from kmatch.store.runs import damaged_record, read_if_whole, read_report
from kmatch.text.vectors import check_source
from kmatch.training import cluster, defaults
from kmatch.training.distillation.transfer import with_transfer
from kmatch.training.distillation.unseen import unseen_by_teachers
from kmatch.training.folder import RunFolder
from kmatch.training.positive_label import label_of_alike_pairs
from kmatch.training.settings import Settings
from kmatch.training.starting_model import StartingModel
from kmatch.training.stored_split import with_stored_split


def train_on(data: Splits | KnownMatches, out: Path, settings: Settings) -> dict[str, Any]:
    """`kmatch.train`, once the data is read."""
    if isinstance(data, KnownMatches):
        if settings.assist is not None:
            raise InputError("--assist is for labelled pairs, and does not go with known matches.")
        from kmatch.training.from_matches.run import train_on_matches  # SciPy is slow to import.

        return train_on_matches(data, out, settings, train_in)
    if settings.init is not None:
        start = StartingModel(settings.init)
        start.warn_of_first_stage()
        fitted = start.fit_settings(settings)
        data = unseen_by_teachers(data, settings.helpers, [out])
        data, seen = start.fit_data(data, fitted, out)
        return train_in(RunFolder(out, settings, data, inherited=seen), data, fitted)
    data = with_stored_split(data, [out])
    data = unseen_by_teachers(data, settings.helpers, [out])
    check_source(settings.vectors)
    return train_in(RunFolder(out, settings, data), data, settings)


def train_in(folder: RunFolder, data: Splits, settings: Settings) -> dict[str, Any]:
    """Trains in a folder, unless it holds the run already."""
    if settings.assist is not None:
        return _train_assisted(folder, data, settings)
    inferred = _inferred_positive_label(folder, data, settings)
    settings = dataclasses.replace(settings, **inferred)
    pairs = own = defaults.training_pairs(data, settings)
    if settings.teacher is not None and (folder.checkpoint.exists() or not folder.report.exists()):
        pairs = with_transfer(own, data, settings)
    with folder.locked() if cluster.is_chief() else contextlib.nullcontext():
        chosen = folder.earlier_choices()
        is_finished = folder.is_finished()
        fresh_choices = defaults.for_data(settings, data, own, pairs, folder.kept_defaults)
        # Resuming without one of the run's defaults would fail, or train another way in silence.
        if chosen is not None and not is_finished and (lacking := fresh_choices.keys() - chosen):
            raise damaged_record(folder.path, min(lacking))
        if is_finished:
            _note_finished(folder)
        else:
            # Every complaint so far came without the wait for TensorFlow.
            runtime.import_tensorflow_quietly()
            from kmatch.training.trainer import run_training

            run_training(data, pairs, settings, chosen or fresh_choices | inferred, folder)
        folder.remove_trials()
    return read_report(folder.path)


def _train_assisted(folder: RunFolder, data: Splits, settings: Settings) -> dict[str, Any]:
    if cluster.worker_count() > 1:
        raise InputError("--assist runs on one machine: unset TF_CONFIG.")
    if settings.assist in settings.helpers and Saved(settings.assist).is_assisted:
        raise InputError(f"{settings.assist} has an assistant itself. Give --assist that one.")
    defaults.task_of(data, settings)
    with folder.locked():
        folder.earlier_choices()
        if folder.is_finished():
            _note_finished(folder)
        else:
            runtime.import_tensorflow_quietly()
            from kmatch.training.assist.run import AssistedRun

            AssistedRun(folder, data, settings, train_in).carry_out()
        folder.remove_trials()
    return read_report(folder.path)


def _note_finished(folder: RunFolder) -> None:
    console.note(f"{folder.path} holds this run already, finished.")
    if cluster.is_chief() and not folder.page.exists():
        with contextlib.suppress(KmatchError):  # The folder may be read-only by now.
            atomic.write_text(folder.page, report_page(read_report(folder.path)))


def _inferred_positive_label(folder: RunFolder, data: Splits, settings: Settings) -> dict[str, Any]:
    """A change to the settings, if there is one. A run that has begun keeps its own choice."""
    if settings.positive_label is not None:
        return {}
    if folder.model.exists():
        chosen = read_if_whole(folder.path / names.RECORD).get("chosen")
        label = chosen.get("positive_label") if isinstance(chosen, dict) else None
    elif label := label_of_alike_pairs(data):
        console.caution(
            f'Taking "{label}" to mean a match, since its pairs share more words; '
            "--positive-label sets it."
        )
    return {"positive_label": label} if label else {}
