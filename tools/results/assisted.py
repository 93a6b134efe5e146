"""The figures of `kmatch train DATA --assist auto`, and the speed of its ONNX export."""

import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import kmatch
import kmatch_lite
from kmatch import atomic
from kmatch.data import Pairs
from kmatch.report import findings
from kmatch.report.comparison import spread
from kmatch.store import names
from tools.results import defaults

RESULTS = defaults.RESULTS.with_name("assisted")
SETS = ("sick", "wikiqa", "stsb", "rte", "abt_buy", "amazon_google")
_SEEDS = defaults.FIVE_SEEDS[:3]
_TIMED_CHARACTERS, _ROUNDS = 30_000, 3


def train(name: str, root: Path) -> None:
    """Trains the set's missing seeds, and records their figures and the first one's speed."""
    data, reports = defaults.load(name), []
    for seed in _SEEDS:
        plain, out = (root / kind / name / f"seed{seed}" for kind in ("defaults", "assisted"))
        if (plain / names.REPORT).exists() and not out.exists():
            shutil.copytree(plain, out / names.TRIALS / "plain")  # The run would repeat it.
        reports.append(dict(kmatch.train(data, out, assist="auto", seed=seed)))
    record = _figures(reports)
    record["pairs_per_second"] = _speeds(out.with_name(f"seed{_SEEDS[0]}"), data.test or data.dev)
    atomic.write_text(RESULTS / f"{name}.json", json.dumps(record, indent=1) + "\n")


def _figures(reports: list[Any]) -> dict[str, Any]:
    split, metric = reports[0]["headline"]["split"], reports[0]["headline"]["metric"]
    seeds = [
        {
            "figure": round(each[split][metric], 5),
            "unassisted": round(each["assist"].get("unassisted", each)[split][metric], 5),
            "assistant": each["assist"]["name"],
            "is_tuned": each["assist"]["is_tuned"],
            "is_teacher": each["assist"]["is_teacher"],
            "share": round(each[split].get("second_stage_share", 0), 3),
        }
        for each in reports
    ]
    return {"split": split, "metric": metric, "seeds": seeds}


def _speeds(run: Path, pairs: Pairs) -> dict[str, float]:
    """The model and any second stage alone, in turns: in bulk, in float32, on one thread."""
    model = kmatch.load(run)
    models: dict[str, Any] = {"model": model, "assistant": model.assistant}
    count = _TIMED_CHARACTERS * len(pairs) // sum(map(len, pairs.texts1 + pairs.texts2))
    sample = pairs.take(np.random.default_rng(0).permutation(len(pairs))[:count])
    rates: dict[str, list[float]] = {name: [] for name, each in models.items() if each is not None}
    with tempfile.TemporaryDirectory() as folder:
        exports = {x: kmatch.export(models[x], Path(folder, x), format="onnx") for x in rates}
        for _ in range(_ROUNDS):
            for name, export in exports.items():
                lite = kmatch_lite.load(export, threads=1)
                start = time.process_time()
                lite.answer(list(sample.texts1), list(sample.texts2))
                rates[name].append(len(sample) / (time.process_time() - start))
    return {name: round(statistics.median(each), 1) for name, each in rates.items()}


def mean(name: str, results: Path = RESULTS) -> float | None:
    """A set's assisted figure, if it has been measured."""
    if not (path := results / f"{name}.json").exists():
        return None
    return statistics.fmean(each["figure"] for each in json.loads(path.read_bytes())["seeds"])


def table() -> str:
    """A line for each set that has been run."""
    titles = "Data", "Unassisted", "Assisted", "Assistant", "Taught", "Second stage reads"
    lines = [f"| {' | '.join(titles)} | Pairs a second | Against the assistant |", "|---" * 8 + "|"]
    for name in SETS:
        if (path := RESULTS / f"{name}.json").exists():
            lines.append(f"| {' | '.join(_cells(name, json.loads(path.read_bytes())))} |")
    return "\n".join(lines)


def _cells(name: str, record: dict[str, Any]) -> list[str]:
    metric, seeds, speeds = record["metric"], record["seeds"], record["pairs_per_second"]
    before, after = ([each[key] for each in seeds] for key in ("unassisted", "figure"))
    used = {x["assistant"].rpartition("/")[2] for x in seeds if x["share"] or x["is_teacher"]}
    shares = dict.fromkeys(f"{pick(each['share'] for each in seeds):.0%}" for pick in (min, max))
    return [
        f"{name}, {record['split']} {findings.METRIC_NAMES[metric]}",
        findings.figure(statistics.fmean(before), metric),
        spread(statistics.fmean(after), statistics.stdev(after), metric),
        ", ".join(sorted(used) + ["fine-tuned"] * any(x["is_tuned"] for x in seeds))
        or "None helped",
        f"{sum(each['is_teacher'] for each in seeds)} of {len(seeds)}",
        " to ".join(shares),
        f"{float(format(speeds['model'], '.2g')):,g}",
        f"{speeds['model'] / speeds['assistant']:.1f}×" if "assistant" in speeds else "",
    ]
