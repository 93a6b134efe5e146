"""The report of a run: what it holds, and how it is stored."""

import dataclasses
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kmatch import atomic
from kmatch.data import Pairs, Splits
from kmatch.evaluation.intervals import Bootstrap
from kmatch.evaluation.outcomes import SplitOutcomes
from kmatch.inference.gate import SECOND_STAGE
from kmatch.model.scored import Scored
from kmatch.model.tasks import Task, task_for
from kmatch.report import findings
from kmatch.report.pages import report_page
from kmatch.store import names, versions

_WORST_ERRORS = 20
_EXCERPT = 300


@dataclasses.dataclass(frozen=True)
class Taught:
    """A model's teacher: what to store `about` it, and its `logits` on each held-out split."""

    about: Mapping[str, Any]
    logits: Mapping[str, np.ndarray]


def evaluate_outcomes(pairs: Pairs, outcomes: SplitOutcomes, scored: Scored) -> dict[str, Any]:
    """One split's entry in a report: its figures, intervals, calibration and worst errors."""
    return _evaluate(pairs, outcomes, scored)[0]


def build_report(
    splits: Splits,
    *,
    labels: Sequence[str],
    positive: int | None,
    scored: Mapping[str, Scored],
    monitor: str,
    settings: Mapping[str, Any],
    training: Mapping[str, Any],
    taught: Taught | None = None,
    assist: Mapping[str, Any] | None = None,
    unassisted: Mapping[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """Measures a model and the baselines, and compares them on test data, or else on dev.

    `scored` is the model's output by split. The baselines and any teacher make their choices on
    dev, as the model does. `settings`, `training` and `assist` are stored as given.
    `unassisted` is the `scores.npz` of the model as it was before an assistant changed it.
    """
    # scikit-learn takes a second to import, which reading or printing a report does not need.
    from kmatch.data.leakage import leakage
    from kmatch.evaluation.baselines import Baseline

    task = task_for(tuple(labels), None if positive is None else labels[positive], splits.scale)
    held_out = {name: getattr(splits, name) for name in ("dev", "test") if name in scored}
    final = "test" if "test" in held_out else "dev"
    entries, samples = {}, {}
    for name, pairs in held_out.items():
        outcomes = task.outcomes(pairs, scored[name].probabilities, scored[name].predicted)
        entries[name], samples[name] = _evaluate(pairs, outcomes, scored[name])
    metric = monitor if monitor in entries[final] else task.fallback_metric

    train = splits.train.for_epoch(0, settings.get("seed") or 0)

    def measured(rival: Baseline) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its figures on each split, and the model's gain over it."""
        figures: dict[str, Any] = {}
        theirs = {}
        for name, pairs in held_out.items():
            scores = rival.probabilities[name], rival.predicted[name]
            sample = theirs[name] = Bootstrap(task.outcomes(pairs, *scores))
            intervals = sample.intervals()
            figures[name] = {key: sample.figures[key] for key in intervals}
            figures[name]["intervals"] = intervals
        return figures, samples[final].gain_over(theirs[final], metric)

    baselines, verdicts, helpers = {}, {}, {}
    for method, baseline in task.baselines(train, held_out, monitor).items():
        figures, verdicts[method] = measured(baseline)
        baselines[method] = {"settings": baseline.settings, **figures}
    if taught:
        fit = task.calibrate(taught.logits["dev"], splits.dev, monitor)
        rival = Baseline({}, {}, {})
        for name, logits in taught.logits.items():
            rival.probabilities[name], rival.predicted[name] = task.answer(logits, fit)
        figures, verdict = measured(rival)
        helpers["teacher"] = {**taught.about, **figures, "verdict": verdict}
    if assist:
        helpers["assist"] = dict(assist)
    if unassisted:
        rival = Baseline({}, {}, {})
        for name in held_out:
            rival.probabilities[name] = unassisted[f"{name}_probabilities"]
            rival.predicted[name] = unassisted[f"{name}_predicted"]
        figures, verdict = measured(rival)
        helpers["assist"]["unassisted"] = {**figures, "verdict": verdict}
    return _plain(
        {
            "format_version": versions.RUN,
            "data": {"name": splits.name, "train_rows": len(train)},
            "labels": labels,
            "positive_label": task.positive_label,
            "scale": task.scale,
            "headline": {"split": final, "metric": metric},
            "settings": settings,
            "training": training,
            **entries,
            "baselines": baselines,
            "best_baseline": findings.best_baseline(baselines, metric),
            "verdicts": verdicts,
            **helpers,
            "leakage": leakage(splits),
        }
    )


def calibrated_report(
    earlier: Mapping[str, Any],
    task: Task,
    about: Mapping[str, Any],
    held_out: Mapping[str, Pairs],
    scored: Mapping[str, Scored],
    metrics: Sequence[str],
) -> dict[str, Any]:
    """The report of a calibrated run. The `earlier` one's figures no longer hold, so none stays.

    `about` describes the calibration, and the headline is the first of `metrics` that the data has.
    """
    entries = {}
    for name, pairs in held_out.items():
        outcomes = task.outcomes(pairs, scored[name].probabilities, scored[name].predicted)
        entries[name] = evaluate_outcomes(pairs, outcomes, scored[name])
    final = "test" if "test" in entries else "dev"
    metric = next(name for name in metrics if name in entries[final])
    fitted = {name: about[name] for name in ("temperature", "threshold")}
    return _plain(
        {
            "format_version": versions.RUN,
            "data": earlier.get("data", {"name": about["from"], "train_rows": None}),
            "labels": task.labels,
            "positive_label": task.positive_label,
            "scale": task.scale,
            "headline": {"split": final, "metric": metric},
            "settings": earlier.get("settings", {}),
            "training": earlier.get("training", {}) | fitted,
            "calibrated": about,
            **entries,
            **{name: {} for name in ("baselines", "verdicts", "leakage")},
        }
    )


def write_report(report: Mapping[str, Any], folder: str | os.PathLike[str]) -> None:
    """Writes `report.json` and `report.html`, each atomically."""
    plain = _plain(report)
    atomic.write_text(Path(folder) / names.REPORT_PAGE, report_page(plain))
    # This goes last, since it marks a run as finished.
    atomic.write_text(Path(folder) / names.REPORT, json.dumps(plain, indent=2) + "\n")


def _evaluate(
    pairs: Pairs, outcomes: SplitOutcomes, scored: Scored
) -> tuple[dict[str, Any], Bootstrap]:
    sample = Bootstrap(outcomes)
    truncated = np.asarray(scored.truncated, bool)[outcomes.rows]
    stages = {}
    if scored.stages is not None:
        stages["second_stage_share"] = np.mean(scored.stages[outcomes.rows] == SECOND_STAGE)
    entry = {
        **sample.figures,
        "intervals": sample.intervals(),
        "resampled_by": sample.unit,
        "cut_rows": truncated.sum(),
        "cut_rate": truncated.mean(),
        "unknown_rate": scored.unknown_rate,
        **stages,
        **outcomes.details(),
        "worst_errors": _worst_errors(pairs, outcomes, truncated, scored.stages),
    }
    return _plain(entry), sample


def _worst_errors(
    pairs: Pairs, outcomes: SplitOutcomes, truncated: np.ndarray, stages: np.ndarray | None
) -> list[dict[str, Any]]:
    source = pairs.source or ""  # Reports get passed around, so they name the file, not its folder.
    return [
        {
            "where": pairs.where(outcomes.rows[i]).replace(source, Path(source).name, 1),
            "text1": _excerpt(pairs.texts1[outcomes.rows[i]]),
            "text2": _excerpt(pairs.texts2[outcomes.rows[i]]),
            **error,
            "truncated": truncated[i],
            **({} if stages is None else {"stage": stages[outcomes.rows[i]]}),
        }
        for i, error in outcomes.worst_errors(_WORST_ERRORS).items()
    ]


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"


def _plain(value: Any) -> Any:
    """The value in JSON's own types. JSON has no NaN or infinity: they become null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
