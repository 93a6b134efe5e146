"""The figures of `kmatch train DATA --out RUN`, with no flags, beside the best cheap baseline."""

import json
import os
import statistics
from pathlib import Path
from typing import Any

import kmatch
from kmatch import atomic
from kmatch.report import findings
from kmatch.report.comparison import spread
from tools.results.studies import RECORDS

RESULTS = RECORDS / "defaults"
_MAIN_SETS = ("sick", "wikiqa", "news", "abt_buy", "amazon_google", "stsb", "stsb_de")
# Each row's folder in `$KMATCH_DATA`, its flags and its number of seeds.
ROWS: dict[str, tuple[str, dict[str, Any], int]] = {
    **{name: (name, {}, 3) for name in _MAIN_SETS},
    **{name: (name, {}, 1) for name in ("mrpc", "rte")},
    **{f"{name}-no-vectors": (name, {"vectors": "none"}, 1) for name in ("sick", "abt_buy")},
    "stsb-bert": ("stsb", {"encoder": "bert"}, 1),
}
_BASELINES = {"tfidf": "words", "char_ngrams": "characters"}


def train(row: str, root: Path) -> None:
    """Trains the row's missing seeds, and records their figures."""
    name, flags, seeds = ROWS[row]
    data = kmatch.data.load(Path(os.environ.get("KMATCH_DATA", "."), name))
    reports: list[Any] = [
        kmatch.train(data, root / row / f"seed{seed}", kmatch.Settings(**flags, seed=seed))
        for seed in range(seeds)
    ]
    split, metric = reports[0]["headline"]["split"], reports[0]["headline"]["metric"]
    record = {
        "split": split,
        "metric": metric,
        "vectors": reports[0]["settings"]["vectors"],
        "figures": [round(report[split][metric], 5) for report in reports],
        "baselines": {
            method: round(reports[0]["baselines"][method][split][metric], 5)
            for method in _BASELINES
        },
    }
    atomic.write_text(RESULTS / f"{row}.json", json.dumps(record, indent=1) + "\n")


def table() -> str:
    """A line for each row that has been run."""
    kinds = " | ".join(f"TF-IDF of {kind}" for kind in _BASELINES.values())
    lines = [f"| Data | Figure | kmatch | {kinds} |", "|---" * (3 + len(_BASELINES)) + "|"]
    for row, (name, flags, _) in ROWS.items():
        if (path := RESULTS / f"{row}.json").exists():
            title = name + "".join(f", `--{flag} {value}`" for flag, value in flags.items())
            lines.append(f"| {title} | {' | '.join(_cells(json.loads(path.read_bytes())))} |")
    return "\n".join(lines)


def _cells(record: dict[str, Any]) -> list[str]:
    metric, figures = record["metric"], record["figures"]
    return [
        f"{record['split']} {findings.METRIC_NAMES[metric]}",
        spread(statistics.fmean(figures), statistics.stdev(figures), metric)
        if len(figures) > 1
        else f"{findings.figure(figures[0], metric)} (one seed)",
        *(findings.figure(record["baselines"][method], metric) for method in _BASELINES),
    ]
