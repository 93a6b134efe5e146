"""Turns a teacher's logits into calibrated ones for the student's classes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from kmatch import console
from kmatch.data import Pairs, Splits
from kmatch.data.labels import MATCH, NO_MATCH, checked_positive_label, label_key
from kmatch.errors import InputError
from kmatch.evaluation.calibration import calibrate
from kmatch.report.run_report import Taught
from kmatch.training import cluster
from kmatch.training.distillation.teacher_model import Teacher
from kmatch.training.folder import RunFolder
from kmatch.training.settings import Settings


def teach(
    train: Pairs, data: Splits, settings: Settings, folder: RunFolder
) -> tuple[Pairs, Taught]:
    """`train` with its `teacher_logits`, and what the report says of the teacher."""
    assert settings.teacher is not None
    teacher = Teacher(settings.teacher)
    positive = checked_positive_label(data.labels, settings.positive_label)
    columns = _columns(teacher, data.labels, positive)
    if leak := teacher.leak(data):
        console.warn(leak)
    parts = {"train": train, "dev": data.dev} | ({"test": data.test} if data.test else {})
    every = sum((Pairs(each.texts1, each.texts2) for each in parts.values()), Pairs([], []))
    key = teacher.identity + every.fingerprint()
    if (logits := folder.teacher_logits(key)) is None:
        logits = teacher.logits(every)
        if cluster.is_chief():
            folder.save_teacher_logits(key, logits)
    teacher.free()

    logits, label_ids = logits[:, columns].astype(np.float64), train.label_ids(data.labels)
    fit = _calibration(teacher, logits[: len(train)], label_ids)
    ends = np.cumsum([len(each) for each in parts.values()])[:-1]
    by_split = dict(zip(parts, np.split(fit.apply(logits), ends), strict=True))
    about: dict[str, Any] = {
        # Reports get passed around, so they name the teacher, not its folder.
        "name": teacher.name if teacher.name.startswith("hf://") else Path(teacher.name).name,
        **dataclasses.asdict(fit),
        "transfer_rows": int(np.sum(label_ids < 0)),
        "leak": leak,
    }
    return train.replace(teacher_logits=by_split.pop("train")), Taught(about, by_split)


@dataclasses.dataclass(frozen=True)
class _Fit:
    """Multiplies the logits by `scale`, and adds `bias` to the last class's."""

    scale: float
    bias: float = 0.0

    def apply(self, logits: np.ndarray) -> np.ndarray:
        return logits * self.scale + self.bias * np.eye(logits.shape[1])[-1]


def _columns(teacher: Teacher, labels: Sequence[str], positive: str | None) -> list[int]:
    """The teacher's column for each of the student's classes."""
    theirs, ours = ([label_key(name) for name in names] for names in (teacher.labels, labels))
    # A reranker's "1" means a match, whatever "1" means in the data.
    is_unnamed = teacher.is_preset and theirs == [NO_MATCH, MATCH]
    if sorted(theirs) == sorted(ours) and not is_unnamed:
        return [theirs.index(key) for key in ours]
    if positive is None or teacher.positive_label is None:
        raise InputError(
            f"The teacher's classes are {', '.join(teacher.labels)}, and the data's are "
            f"{', '.join(labels)}. They need the same names, unless both have just two. Rename the "
            "labels, or train the teacher on this data."
        )
    console.note(f'Taking the teacher\'s "{teacher.positive_label}" to mean "{positive}".')
    column = teacher.labels.index(teacher.positive_label)
    return [column if label == positive else 1 - column for label in labels]


def _calibration(teacher: Teacher, logits: np.ndarray, label_ids: np.ndarray) -> _Fit:
    if not teacher.is_preset:
        console.note(f"The teacher keeps its own temperature, {teacher.temperature:.3g}.")
        return _Fit(1 / teacher.temperature)
    logits, label_ids = logits[label_ids >= 0], label_ids[label_ids >= 0]
    if not len(logits):
        console.note("With no labelled training pairs, the teacher's scores are used as they are.")
        return _Fit(1.0)
    if logits.shape[1] == 2:
        fit = _Fit(*platt(logits[:, 1] - logits[:, 0], label_ids == 1))
    else:
        fit = _Fit(1 / calibrate(logits, label_ids, None).temperature)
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
    """The scale and bias that fit `log_odds` to booleans best: Platt 1999."""
    yes, no = truth.sum(), (~truth).sum()
    # Short of 0 and 1, so that a teacher that makes no mistake gets a finite scale.
    targets = np.where(truth, (yes + 1) / (yes + 2), 1 / (no + 2))
    centre, spread = log_odds.mean(), log_odds.std() or 1.0
    fitted = LogisticRegression(C=np.inf, tol=1e-8).fit(
        np.tile((log_odds - centre) / spread, 2)[:, None],
        np.repeat([1, 0], len(truth)),
        np.concatenate([targets, 1 - targets]),
    )
    scale = float(fitted.coef_[0, 0] / spread)
    return scale, float(fitted.intercept_[0] - scale * centre)
