"""Turns a teacher's logits into calibrated ones for the student's task."""

import dataclasses
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from kmatch import console
from kmatch.data import Pairs, Splits
from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.errors import InputError
from kmatch.model.tasks import Task
from kmatch.store.archives import read_npz, write_npz
from kmatch.tables.cell_values import label_key
from kmatch.training import cluster, defaults
from kmatch.training.distillation.regression import Regression, regress, wanted_shares
from kmatch.training.distillation.teacher_model import Teacher
from kmatch.training.folder import RunFolder
from kmatch.training.run_report import Taught
from kmatch.training.settings import Settings


def teach(
    train: Pairs, data: Splits, settings: Settings, folder: RunFolder
) -> tuple[Pairs, Taught]:
    """`train` with its `teacher_logits`, and what the report says of the teacher."""
    assert settings.teacher is not None
    teacher = Teacher(settings.teacher)
    task = defaults.task_of(data, settings)
    columns = _columns(teacher, task)
    if columns is None and not np.any(task.targets(train) >= 0):
        named = [", ".join(each.labels) or "none, but scores" for each in (teacher.task, task)]
        raise InputError(
            f"The teacher's classes are {named[0]}, and the data's are {named[1]}. Label some "
            "training pairs, so that kmatch can learn how they relate."
        )
    parts = {"train": train, "dev": data.dev} | ({"test": data.test} if data.test else {})
    every = sum((Pairs(each.texts1, each.texts2) for each in parts.values()), Pairs([], []))
    key = teacher.identity + every.fingerprint()
    # The run keeps a copy, so that it can resume where the shared cache is not.
    if (stored := read_npz(folder.teacher)).get("key") == key:
        logits = stored["logits"]
    else:
        logits = teacher.logits(every)
        if cluster.is_chief():
            write_npz(folder.teacher, key=key, logits=logits)
    teacher.free()

    logits, targets = logits[:, columns or slice(None)].astype(np.float64), task.targets(train)
    fit: _Fit | Regression
    # A preset's classes may mean something else than the data's, even under the same names.
    if columns is None or (teacher.is_preset and task.width > 2 and np.any(targets >= 0)):
        labelled = np.flatnonzero(targets >= 0)
        fit = regress(logits[labelled], wanted_shares(task, targets[labelled]))
        console.note(f"Fitted the teacher's classes to {len(labelled):,} labelled training pairs.")
    else:
        fit = _calibration(teacher, task, logits[: len(train)], targets)
    ends = np.cumsum([len(each) for each in parts.values()])[:-1]
    by_split = dict(zip(parts, np.split(fit.apply(logits), ends), strict=True))
    about: dict[str, Any] = {
        "name": teacher.public_name,
        **(dataclasses.asdict(fit) if isinstance(fit, _Fit) else {}),
        "transfer_rows": int(np.sum(targets < 0)),
    }
    return train.replace(teacher_logits=by_split.pop("train")), Taught(about, by_split)


@dataclasses.dataclass(frozen=True)
class _Fit:
    """Multiplies the logits by `scale`, and adds `bias` to the last class's."""

    scale: float
    bias: float = 0.0

    def apply(self, logits: np.ndarray) -> np.ndarray:
        return logits * self.scale + self.bias * np.eye(logits.shape[1])[-1]


def _columns(teacher: Teacher, task: Task) -> list[int] | None:
    """The teacher's column for each of the student's, if they correspond."""
    theirs, ours = ([label_key(name) for name in each.labels] for each in (teacher.task, task))
    # A reranker's "1" means a match, whatever "1" means in the data.
    is_unnamed = teacher.is_preset and theirs == [NO_MATCH, MATCH]
    if ours and sorted(theirs) == sorted(ours) and not is_unnamed:
        return [theirs.index(key) for key in ours]
    column, own_column = teacher.task.rising_column, task.rising_column
    if column is None or own_column is None:
        return None
    if (theirs or ours) and teacher.task.positive_label != task.positive_label:
        meanings = (
            f'"{each.positive_label}"' if each.labels else "highest score"
            for each in (teacher.task, task)
        )
        console.caution("Taking the teacher's {} to mean {}.".format(*meanings))
    return [column if place == own_column else 1 - column for place in range(2)]


def _calibration(teacher: Teacher, task: Task, logits: np.ndarray, targets: np.ndarray) -> _Fit:
    if not teacher.is_preset and teacher.task.scale == task.scale:
        console.note(f"The teacher keeps its own temperature, {teacher.temperature:.3g}.")
        return _Fit(1 / teacher.temperature)
    logits, targets = logits[targets >= 0], targets[targets >= 0]
    if not len(logits):
        console.note("With no labelled training pairs, the teacher's scores are used as they are.")
        return _Fit(1.0)
    fit = _Fit(*platt(logits[:, 1] - logits[:, 0], targets))
    console.note(
        f"Fitted the teacher's scores to {len(logits):,} labelled training pairs: "
        f"scale {fit.scale:.3g}, bias {fit.bias:+.3g}."
    )
    if fit.scale < 0:
        console.warn(
            "The teacher's scores run against the labels, so they are reversed. Check "
            "--positive-label, and that the teacher suits the task."
        )
    return fit


def platt(log_odds: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The scale and bias that best fit `log_odds` to booleans or shares: Platt 1999."""
    truth = truth.astype(np.float64)
    yes, no = truth.sum(), (1 - truth).sum()
    # Short of 0 and 1, so that a teacher that makes no mistake gets a finite scale.
    targets = truth * (yes + 1) / (yes + 2) + (1 - truth) / (no + 2)
    centre, spread = log_odds.mean(), log_odds.std() or 1.0
    fitted = LogisticRegression(C=np.inf, tol=1e-8).fit(
        np.tile((log_odds - centre) / spread, 2)[:, None],
        np.repeat([1, 0], len(truth)),
        np.concatenate([targets, 1 - targets]),
    )
    scale = float(fitted.coef_[0, 0] / spread)
    return scale, float(fitted.intercept_[0] - scale * centre)
