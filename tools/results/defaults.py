"""The figures of `kmatch train DATA --out RUN`, with no flags, beside the best cheap baseline."""

import json
import os
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import kmatch
from kmatch import atomic
from kmatch.report import findings
from kmatch.report.comparison import spread
from tools.results.studies import RECORDS

RESULTS = RECORDS / "defaults"
# The defaults were chosen with seeds 0 to 2.
FIVE_SEEDS = range(3, 8)
_MAIN_SETS = ("sick", "wikiqa", "news", "abt_buy", "amazon_google")
# Each row's folder in `$KMATCH_DATA`, its flags and its seeds.
ROWS: dict[str, tuple[str, dict[str, Any], Sequence[int]]] = {
    **{name: (name, {}, FIVE_SEEDS) for name in _MAIN_SETS},
    **{name: (name, {}, FIVE_SEEDS[:3]) for name in ("stsb", "rte")},
    "stsb_de": ("stsb_de", {}, range(3)),
    "mrpc": ("mrpc", {}, [0]),
    **{f"{name}-no-vectors": (name, {"vectors": "none"}, [0]) for name in ("sick", "abt_buy")},
    "stsb-bert": ("stsb", {"encoder": "bert"}, [0]),
}
_BASELINES = {"tfidf": "words", "char_ngrams": "characters"}


def load(name: str) -> kmatch.data.Splits:
    return kmatch.data.load(Path(os.environ.get("KMATCH_DATA", "."), name))


def train(row: str, root: Path) -> None:
    """Trains the row's missing seeds, and records their figures."""
    name, flags, seeds = ROWS[row]
    data = load(name)
    reports: list[Any] = [
        kmatch.train(data, root / row / f"seed{seed}", kmatch.Settings(**flags, seed=seed))
        for seed in seeds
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
    lines = [f"| Data | Figure | Seeds | kmatch | {kinds} |", "|---" * (4 + len(_BASELINES)) + "|"]
    for row, (name, flags, _) in ROWS.items():
        if (path := RESULTS / f"{row}.json").exists():
            title = name + "".join(f", `--{flag} {value}`" for flag, value in flags.items())
            lines.append(f"| {title} | {' | '.join(_cells(json.loads(path.read_bytes())))} |")
    return "\n".join(lines)


def _cells(record: dict[str, Any]) -> list[str]:
    metric, figures = record["metric"], record["figures"]
    return [
        f"{record['split']} {findings.METRIC_NAMES[metric]}",
        str(len(figures)),
        spread(statistics.fmean(figures), statistics.stdev(figures), metric)
        if len(figures) > 1
        else findings.figure(figures[0], metric),
        *(findings.figure(record["baselines"][method], metric) for method in _BASELINES),
    ]
