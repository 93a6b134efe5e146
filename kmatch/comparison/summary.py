"""From finished runs to what `comparison.json` holds."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kmatch.comparison.arms import Arm
from kmatch.comparison.rule import Rule
from kmatch.data import Splits
from kmatch.errors import InputError
from kmatch.evaluation.differences import contributions, paired_difference
from kmatch.evaluation.intervals import largest_gain
from kmatch.evaluation.verdicts import confidence
from kmatch.model.tasks import task_for
from kmatch.report.comparison import differing
from kmatch.store import names, versions
from kmatch.store.archives import read_npz
from kmatch.store.runs import read_report
from kmatch.training.folder import as_json
from kmatch.training.settings import Settings


@dataclasses.dataclass(frozen=True)
class FinishedRun:
    """A run's folder, its report, and its `contributions` by split and metric."""

    folder: Path
    report: dict[str, Any]
    values: dict[str, dict[str, np.ndarray]]

    @classmethod
    def read(cls, folder: Path, data: Splits) -> "FinishedRun":
        """Reads a run that was trained on `data`. Writes nothing."""
        report, values = read_report(folder), {}
        # A setting that is newer than the run was, in effect, at its default.
        report["settings"] = as_json(Settings()) | report["settings"]
        task = task_for(report["labels"], report["positive_label"], report.get("scale"))
        for split in ("dev", "test"):
            if pairs := getattr(data, split):
                outcomes = task.outcomes(pairs, *_read_scores(folder, split))
                # Likewise a figure that is newer than the run follows from its scores.
                report[split] = outcomes.figures() | report[split]
                values[split] = contributions(outcomes, report[split]["resampled_by"] != "row")
                if not outcomes.ranking_means_something:
                    for metric in outcomes.by_group.keys() - {report["headline"]["metric"]}:
                        values[split].pop(metric, None)
        return cls(folder, report, values)

    @property
    def is_constant(self) -> bool:
        """Whether it is judged by its labels, and gives every dev pair the same one."""
        if self.report["headline"]["metric"] not in ("accuracy", "f1", "macro_f1"):
            return False
        return np.count_nonzero(np.sum(self.report["dev"]["confusion"], axis=0)) == 1


Runs = Mapping[str, Mapping[int, FinishedRun]]


def summarise(arms: Mapping[str, Arm], runs: Runs, reference: str, rule: Rule) -> dict[str, Any]:
    """Each arm's figures, and its differences over the seeds that it shares with its control.

    The first run of the `reference` arm gives the main metric and the baselines.
    """
    lead = next(iter(runs[reference].values()))
    entries = {
        name: _entry(arm, runs[name], runs.get(arm.compared_with or "", {}), rule)
        for name, arm in arms.items()
        if runs.get(name)
    }
    metric = lead.report["headline"]["metric"]
    return {
        "format_version": versions.COMPARISON,
        "data": lead.report["data"],
        "headline": lead.report["headline"],
        "best_on_dev": max(entries, key=lambda name: entries[name]["dev"][metric]["mean"]),
        "margin": rule.margin,
        "seeds": rule.seeds,
        "looks": rule.looks(len(runs[reference])),
        "confidence": confidence(rule.look),
        "arms": entries,
        "baselines": {
            method: {
                split: {key: baseline[split][key] for key in metrics if key in baseline[split]}
                for split, metrics in lead.values.items()
            }
            for method, baseline in lead.report["baselines"].items()
        },
        "leakage": lead.report["leakage"],
    }


def gain_over(
    ours: Mapping[int, FinishedRun],
    theirs: Mapping[int, FinishedRun],
    split: str,
    metric: str,
    rule: Rule,
) -> dict[str, Any] | None:
    """One arm's gain over another, with its interval and verdict. None if they share no seed."""
    if not (shared := [seed for seed in ours if seed in theirs]):
        return None
    own, other = (
        np.array([side[seed].values[split][metric] for seed in shared]) for side in (ours, theirs)
    )
    reach = largest_gain(metric)
    verdict = rule.verdict(own - other, reach)
    return {"metric": metric, **paired_difference(own, other, reach), **verdict}


def _entry(
    arm: Arm,
    ours: Mapping[int, FinishedRun],
    theirs: Mapping[int, FinishedRun],
    rule: Rule,
) -> dict[str, Any]:
    def figures(split: str, metric: str) -> dict[str, Any]:
        each = [run.report[split][metric] for run in ours.values()]
        return {
            "mean": float(np.mean(each)),
            "sd": float(np.std(each, ddof=1)) if len(each) > 1 else None,
            "runs": each,
            "gain": gain_over(ours, theirs, split, metric, rule),
        }

    first = next(iter(ours.values()))
    # Seeds that were added after an upgrade have the newer defaults.
    unequal = differing([run.report["settings"] for run in ours.values()])
    return {
        "compared_with": arm.compared_with,
        "added": arm.added,
        "seeds": list(ours),
        "seconds": [run.report["training"]["seconds"] for run in ours.values()],
        "settings": {key: v for key, v in first.report["settings"].items() if key != "seed"},
        "mixed_settings": [key for key in unequal if key != "seed"],
        "teacher": {k: v for k, v in first.report.get("teacher", {}).items() if k != "verdict"}
        or None,
        **{
            split: {metric: figures(split, metric) for metric in metrics}
            for split, metrics in first.values.items()
        },
    }


def _read_scores(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    path = folder / names.SCORES
    if f"{split}_predicted" not in (arrays := read_npz(path)):
        raise InputError(f"{path} is missing or damaged. Delete {folder} to train that run again.")
    return arrays[f"{split}_probabilities"], arrays[f"{split}_predicted"]
