"""An assisted run: the small model, then its assistant as a teacher and as a second stage."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import console
from kmatch.data import Pairs, Splits
from kmatch.model import loading
from kmatch.model.assisted import AssistedMatcher
from kmatch.model.feed import PairBatches
from kmatch.model.matcher import SCORE_BATCH, Matcher
from kmatch.model.saved import Saved
from kmatch.model.scoring import score
from kmatch.report import findings
from kmatch.store import names
from kmatch.store.archives import read_npz
from kmatch.training import graph_memory
from kmatch.training.assist import speeds, teaching
from kmatch.training.assist.candidates import assistant_logits, candidates_for, try_out
from kmatch.training.assist.joining import DevSet, JoinedFit, own_logits
from kmatch.training.defaults import is_for_ranking
from kmatch.training.distillation.teacher_model import Teacher
from kmatch.training.folder import RunFolder, write_scores
from kmatch.training.run_report import build_report, write_report
from kmatch.training.settings import AUTO_ASSIST, Settings
from kmatch.training.trained_pairs import SeenPairs

TrainIn = Callable[[RunFolder, Splits, Settings], dict[str, Any]]


@dataclasses.dataclass(frozen=True)
class _Trial:
    """An ordinary run inside the assisted one."""

    path: Path
    report: dict[str, Any]
    model: Matcher
    dev: DevSet

    @property
    def figure(self) -> float:
        return float(self.report["dev"][self.dev.monitor])


class AssistedRun:
    """Fills `folder`. Its trials resume as any run does, and the assistant's scores are cached.

    Args:
        train_in: Trains a run that has no assistant.
    """

    def __init__(
        self, folder: RunFolder, data: Splits, settings: Settings, train_in: TrainIn
    ) -> None:
        self._folder, self._data, self._settings, self._train_in = folder, data, settings, train_in
        self._unassisted = dataclasses.replace(settings, **_without_assistant(settings))
        self._about: dict[str, Any] = {"name": None, "share": 0.0}
        self._about |= {"is_tuned": False, "is_teacher": False}
        self._tuned_on: Pairs | None = None
        self._seconds = 0.0

    @graph_memory.released_afterwards()
    def carry_out(self) -> None:
        source = self._settings.assist
        assert source is not None
        assistant = None if source == AUTO_ASSIST else Teacher(source)  # A wrong name fails now.
        self._folder.begin({})
        plain = small = self._trial("plain", self._unassisted)
        self._about |= {"metric": plain.dev.monitor, "plain": plain.figure}
        model, assistant = plain.model, assistant or self._chosen(plain.dev)
        if assistant:
            self._about["name"] = assistant.public_name
            assistant = self._better_tuned(assistant, plain.dev)
            self._about["alone"] = _figure_alone(assistant, plain.dev)
            small = self._better_taught(plain, assistant)
            model = self._with_second_stage(small, assistant)
        self._finish(model, small, plain)

    def _train(self, name: str, data: Splits, settings: Settings) -> tuple[Path, dict[str, Any]]:
        outer = self._folder
        folder = RunFolder(
            outer.trials / name, settings, data, outer.kept_defaults, outer.inherited
        )
        folder.logs = outer.logs / name.partition("-")[0]
        report = self._train_in(folder, data, settings)
        self._seconds += report["training"]["seconds"]
        return folder.path, report

    def _trial(self, name: str, settings: Settings) -> _Trial:
        path, report = self._train(name, self._data, settings)
        model, dev = loading.load(path, compile=False), self._data.dev
        dev = dev.take(model.task.targets(dev) >= 0)
        logits = model.read(PairBatches(model.feeder, dev, SCORE_BATCH)).values
        temperature, monitor = model.calibration.temperature, report["settings"]["monitor"]
        own = own_logits(logits, temperature)
        dev_set = DevSet(dev, model.task, own, temperature, monitor, model.symmetric)
        return _Trial(path, report, model, dev_set)

    def _chosen(self, dev: DevSet) -> Teacher | None:
        best, self._about["tried"] = try_out(candidates_for(self._data), dev)
        if best:
            console.note(f"Taking {best.name} as the assistant.")
        return best

    def _better_tuned(self, assistant: Teacher, dev: DevSet) -> Teacher:
        """For ranking, a pretrained reranker after an epoch on the data, if that does better."""
        if not (is_for_ranking(self._data) and teaching.can_be_tuned(assistant, dev.task)):
            return assistant
        untuned = _figure_alone(assistant, dev)
        console.note("Fine-tuning it for one epoch.")
        given = dataclasses.replace(self._unassisted, positive_label=dev.task.positive_label)
        data, settings = teaching.tuning(
            assistant.name, assistant.model(), self._data, dev.task, given
        )
        assistant.free()
        tuned = Teacher(self._train(f"tuned-{assistant.identity[:8]}", data, settings)[0])
        self._tuned_on = data.train
        self._about["is_tuned"] = _figure_alone(tuned, dev) > untuned
        return tuned if self._about["is_tuned"] else assistant

    def _better_taught(self, plain: _Trial, assistant: Teacher) -> _Trial:
        """A student of the assistant, if that does better on dev."""
        given = self._settings
        is_asked_for = given.mine or given.transfer is not None
        if given.teacher is not None or not (is_asked_for or self._about["alone"] > plain.figure):
            return plain
        ours, theirs = (
            findings.figure(each, plain.dev.monitor)
            for each in (plain.figure, self._about["alone"])
        )
        console.note(f"Trying it as a teacher: on dev it has {theirs}, and the small model {ours}.")
        settings = teaching.student(
            assistant.name, assistant.model(), self._data, given, self._tuned_on
        )
        assistant.free()
        student = self._trial(f"taught-{assistant.identity[:8]}", settings)
        self._about |= {"taught": student.figure, "is_teacher": student.figure > plain.figure}
        return student if self._about["is_teacher"] else plain

    def _with_second_stage(self, small: _Trial, assistant: Teacher) -> Matcher:
        """The small model, with a second stage if that helps on dev."""
        theirs = assistant_logits(assistant, small.dev.pairs, small.dev.symmetric)
        fit, share = JoinedFit(small.dev, theirs), self._settings.assist_share
        share = fit.smallest_share() if share is None else share
        share = share if fit.helps(share) else 0.0
        seconds = speeds.seconds_per_pair(small.model, assistant.model(), small.dev.pairs)
        self._about |= {"share": share, "curve": speeds.curve(fit, share, seconds)}
        self._about["alone_pairs_per_second"] = 1 / seconds[1]
        if not share:
            return small.model
        name, gate, dev = self._about["name"], fit.gate(share), small.dev
        name += ", fine-tuned" * self._about["is_tuned"]
        model = AssistedMatcher.from_stages(small.model, assistant.model(), name, gate)
        fitted = dev.task.calibrate(fit.logits(share) * dev.temperature, dev.pairs, dev.monitor)
        model.temperature, model.threshold = fitted.temperature, fitted.threshold
        return model

    def _finish(self, model: Matcher, small: _Trial, plain: _Trial) -> None:
        folder, data, given, name = self._folder, self._data, self._settings, self._about["name"]
        settings = small.report["settings"] | {"assist_share": given.assist_share}
        settings["assist"] = AUTO_ASSIST if given.assist == AUTO_ASSIST else name
        if self._about["is_teacher"]:
            settings["teacher"] = name
        held_out = {"dev": data.dev, "test": data.test}
        console.note("Measuring the final model.")
        with console.progress("Scoring"):
            scored = {name: score(model, pairs) for name, pairs in held_out.items() if pairs}
        fitted = {
            "seconds": round(self._seconds, 1),
            "temperature": model.calibration.temperature,
            "threshold": None if model.positive is None else model.calibration.threshold,
        }
        report = build_report(
            data,
            labels=model.labels,
            positive=model.positive,
            scored=scored,
            monitor=small.dev.monitor,
            settings=settings,
            training=small.report["training"] | fitted,
            assist=self._about,
            unassisted=None if model is plain.model else read_npz(plain.path / names.SCORES),
        )
        model.save(folder.model)
        folder.checkpoint.touch()  # Without it, scores and no report would pass for a damaged run.
        write_scores(folder.scores, scored, self._seen(small))
        write_report(report, folder.path)
        folder.checkpoint.unlink()

    def _seen(self, small: _Trial) -> SeenPairs:
        """What either stage was trained on, as far as there is a record."""
        seen, source = SeenPairs.read(small.path), self._settings.assist
        if self._about["share"] and source != AUTO_ASSIST and (saved := Saved(source or "")).file:
            theirs = SeenPairs.read(saved.folder)
            keys = np.union1d(seen.trained, theirs.trained)
            return SeenPairs(keys, is_complete=seen.is_complete and theirs.is_complete)
        return seen


def _figure_alone(assistant: Teacher, dev: DevSet) -> float:
    return dev.figure_alone(assistant_logits(assistant, dev.pairs, dev.symmetric))


def _without_assistant(settings: Settings) -> dict[str, Any]:
    changes: dict[str, Any] = {"assist": None, "assist_share": None}
    return changes if settings.teacher is not None else changes | {"transfer": None, "mine": 0.0}
