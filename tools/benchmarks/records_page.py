"""Puts the record of link and dedupe's benchmark into docs/speed.md."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kmatch import atomic
from tools.results.chart import ROOT

RECORD = Path(__file__).with_name("records.json")

_SLOT = re.compile(r"(<!-- Start of the tables of link.*?-->\n).*?(<!-- End of the tables)", re.S)
_COSTS = ("Time, s", "CPU time, s", "Peak memory, GB")
_LINKS = {
    "no_run": "kmatch, with no run",
    "same_run": "kmatch, with 0.2's run",
    "release": "kmatch 0.2, which needs a run",
}
_CLUSTERS = {"whole": "Two workers", "killed": "Two workers, one killed midway"}

Record = dict[str, Any]


def write(record: Record) -> str:
    """Rewrites the page, and returns the figures as it has them."""
    page, words = ROOT / "docs" / "speed.md", figures(record)
    atomic.write_text(page, _SLOT.sub(rf"\1\n{words}\n\n\2", page.read_text("utf-8")))
    return words


def figures(record: Record) -> str:
    """A table for each job that was measured."""
    small, large = record["dedupe"]
    parts = [*_dedupe(small, large), *_link(record["link"], small["rows"])]
    if record["cluster"]:
        parts += _cluster(record["cluster"], large)
    return "\n\n".join([*parts, f"Hardware: {record['machine']}."])


def _dedupe(small: Record, large: Record) -> list[str]:
    names = {"kmatch": "kmatch", "splink": f"Splink {large['splink']['version']}"}
    rows = [
        [name, f"{case['rows']:,}", *_costs(case[key]), f"{100 * case[key]['f1']:.1f}"]
        for case in (small, large)
        for key, name in names.items()
    ]
    memory = _memory_needed(small, large)
    ours = large["kmatch"]["seconds"]
    return [
        _table(["Deduplicate people", "Rows", *_COSTS, "F1"], rows),
        f"On the larger table, kmatch takes {ours / large['splink']['seconds']:.1f} times as long "
        f"as Splink. Ten times the rows take it {ours / small['kmatch']['seconds']:.1f} times as "
        f"long.\nAt that growth of memory, 100 million rows would need {memory:,.0f} GB on one "
        "machine.",
    ]


def _memory_needed(small: Record, large: Record) -> float:
    """At 100 million rows, on the line through the two peaks that were measured."""
    low, high = small["kmatch"]["peak_gb"], large["kmatch"]["peak_gb"]
    slope = (high - low) / (large["rows"] - small["rows"])
    return high + slope * (100_000_000 - large["rows"])


def _link(cases: Record, rows: int) -> list[str]:
    lines = [
        [name, *_costs(cases[key]), f"{100 * cases[key]['f1']:.2f}"]
        for key, name in _LINKS.items()
        if key in cases
    ]
    found = [_table([f"Link {rows:,} products to {rows:,}", *_COSTS, "F1"], lines)]
    if "release" in cases:
        times = cases["release"]["seconds"] / cases["no_run"]["seconds"]
        found.append(f"With no run, it is {times:.1f} times as fast as 0.2.")
    return found


def _cluster(cases: Record, alone: Record) -> list[str]:
    names = [f"Deduplicate {alone['rows']:,} people on Dask", "Time, s"]
    names += ["Calling process, GB", "Largest worker, GB", "Same file as with no cluster"]
    rows = []
    for key, name in _CLUSTERS.items():
        seconds, _, memory = _costs(case := cases[key])
        same = "Yes" if case["is_same"] else "No"
        rows.append([name, seconds, memory, f"{case['worker_peak_gb']:.2f}", same])
    share = cases["whole"]["worker_peak_gb"] / alone["kmatch"]["largest_process_gb"]
    words = f"A worker needs {share:.0%} of the memory of the main process with no cluster."
    return [_table(names, rows), words]


def _costs(case: Record) -> list[str]:
    return [f"{case['seconds']:.1f}", f"{case['cpu_seconds']:.1f}", f"{case['peak_gb']:.2f}"]


def _table(names: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [names, ["---", *["--:"] * len(names[1:])], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    print(write(json.loads(RECORD.read_bytes())))
