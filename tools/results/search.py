"""Carries out the plan in conditions.py: chooses on dev, confirms on test, and records."""

import dataclasses
import gc
from pathlib import Path
from typing import Any

import kmatch
from kmatch.comparison.rule import Rule
from kmatch.comparison.summary import FinishedRun, gain_over
from tools.results.conditions import ARMS, CONDITIONS, CONTROLS, REGULARISED, SEARCH_SEED, SETTINGS
from tools.results.data import labelled_only


def carry_out(name: str, root: Path) -> dict[str, Any]:
    """Trains what a condition still lacks, and returns its record."""
    searched = {arm: train(name, arm, SEARCH_SEED, root) for arm in candidates(name)}
    search = {arm: run.report["dev"]["accuracy"] for arm, run in searched.items()}
    rivals, rule = chosen(name, search), Rule(CONDITIONS[name].seeds)
    runs = {
        arm: {seed: train(name, arm, seed, root) for seed in range(rule.seeds)}
        for arm in dict.fromkeys(arm for each in rivals.values() for arm in each.values())
    }

    def on_test(metric: str) -> dict[str, list[float]]:
        return {arm: [run.report["test"][metric] for run in runs[arm].values()] for arm in runs}

    return {
        "search": search,
        "test": on_test("accuracy"),
        "test_macro_f1": on_test("macro_f1"),
        "methods": {
            method: {
                "arms": arms,
                "gains": {
                    role: gain_over(runs[arms["best"]], runs[arms[role]], "test", "accuracy", rule)
                    for role in ("control", "tuned")
                },
            }
            for method, arms in rivals.items()
        },
    }


def candidates(name: str) -> list[str]:
    """The arms that the search trains."""
    return [*REGULARISED, *(arm for method in CONDITIONS[name].methods for arm in SETTINGS[method])]


def chosen(name: str, search: dict[str, float]) -> dict[str, dict[str, str]]:
    """For each method its `best` arm on dev, its `control`, and the `tuned` regularised arm."""
    data = CONDITIONS[name].load()
    # With every pair labelled, these two are one arm.
    same = {"plain": "usual"} if len(labelled_only(data).train) == len(data.train) else {}
    return {
        method: {
            "best": max(SETTINGS[method], key=search.__getitem__),
            "control": same.get(CONTROLS[method], CONTROLS[method]),
            "tuned": max(REGULARISED, key=search.__getitem__),
        }
        for method in CONDITIONS[name].methods
    }


def train(name: str, arm: str, seed: int, root: Path) -> FinishedRun:
    """One run, unless it is finished already."""
    condition, folder = CONDITIONS[name], root / name / arm / f"seed{seed}"
    data = labelled_only(condition.load()) if arm in REGULARISED else condition.load()
    if seed == SEARCH_SEED:
        data = dataclasses.replace(data, test=None)
    kmatch.train(data, folder, dataclasses.replace(ARMS[arm].made(condition.shared), seed=seed))
    gc.collect()  # A model and its graphs are held by cycles.
    return FinishedRun.read(folder, data)
