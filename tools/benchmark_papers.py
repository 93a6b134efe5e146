"""Measures what objectives cost, and the published RE2 and BERT beside what one would use instead.

Each case runs in a process of its own, on real text, tokenising included. After a warm-up the cases
of a group take turns, round after round, so that a busy spell touches them all alike.
"""

import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from benchmark_worker import Worker
from rich import box
from rich.console import Console
from rich.table import Table

import kmatch
from kmatch import console

Round = dict[str, dict[str, float]]


class Case(NamedTuple):
    """A function of a script in contenders/, with its options, on some rows of a set's split."""

    script: str
    function: str
    pairs: str
    options: Mapping[str, Any] = {}


_SICK, _NEWS, _FEW = "sick:train:1024", "news:train:32", "sick:train:192"
_LIMIT = "matrix products"
# A word's, in the two blocks of RE2 at its published size: the weights of their kernels.
_MULTIPLY_ADDS = 1_120_000 + 1_520_000


def _default_steps(pairs: str, *objectives: str) -> dict[str, Case]:
    """The default model's training on a set: alone, and with each objective."""
    name = pairs.split(":")[0]
    return {
        f"{name} train, default" + f" + {each}" * (each != "none"): Case(
            "ours", "train_default", pairs, {"trained_on": name, "objective": each}
        )
        for each in ("none", *objectives)
    }


_STEPS = [
    _default_steps("docstrings:dev:640", "tim-segment"),
    _default_steps("news:train:256", "tim-segment"),
    _default_steps("sick:train:2048", "rmib", "tim-word"),
]
GROUPS = [
    *_STEPS,
    {
        "sick train, RE2": Case("ours", "train_re2", _SICK),
        "sick train, RE2 padded": Case("ours", "train_re2", _SICK, {"padded": True}),
        "sick train, RE2 + RMIB": Case("ours", "train_re2", _SICK, {"objective": "rmib"}),
        "sick train, RE2 + TIM word": Case("ours", "train_re2", _SICK, {"objective": "word"}),
    },
    {
        "news train, RE2": Case("ours", "train_re2", _NEWS),
        "news train, RE2 + TIM segment": Case("ours", "train_re2", _NEWS, {"objective": "segment"}),
    },
    {
        "sick predict, RE2 export": Case("served", "predict", "sick:test:2048"),
        "sick predict, RE2 padded": Case("ours", "predict_padded", "sick:test:2048"),
        "sick predict, CrossEncoder": Case("peer", "predict", "sick:test:2048"),
        "sick predict, BERT": Case("ours", "predict_bert", "sick:test:2048"),
        "sick one pair, RE2 export": Case("served", "one_by_one", "sick:test:200"),
        "sick one pair, CrossEncoder": Case("peer", "one_by_one", "sick:test:200"),
    },
    {
        "wikiqa predict, RE2 export": Case("served", "predict", "wikiqa:test:512"),
        "wikiqa predict, RE2 padded": Case("ours", "predict_padded", "wikiqa:test:512"),
    },
    {
        "sick train, CrossEncoder": Case("peer", "train", _FEW),
        "sick train, BERT": Case("ours", "train_bert", _FEW),
        _LIMIT: Case("ours", "multiply", _FEW),
    },
]
# How many times as fast the first is as the second.
RATIOS = [
    *((alone, name) for alone, *others in _STEPS for name in others),
    ("sick train, RE2", "sick train, RE2 padded"),
    ("sick predict, RE2 export", "sick predict, RE2 padded"),
    ("wikiqa predict, RE2 export", "wikiqa predict, RE2 padded"),
    ("sick predict, RE2 export", "sick predict, CrossEncoder"),
    ("sick one pair, RE2 export", "sick one pair, CrossEncoder"),
    ("sick train, BERT", "sick train, CrossEncoder"),
    ("sick predict, BERT", "sick predict, CrossEncoder"),
    ("news train, RE2", "news train, RE2 + TIM segment"),
    ("sick train, RE2", "sick train, RE2 + RMIB"),
    ("sick train, RE2", "sick train, RE2 + TIM word"),
]


def main(
    rounds: Annotated[int, typer.Option(min=1)] = 5,
    only: Annotated[str, typer.Option(help="A pattern that a case's name must hold.")] = "",
    peer_python: Annotated[str, typer.Option(help="Has sentence-transformers.")] = sys.executable,
) -> None:
    """Prints each case's speed and peak memory, and the ratios between them."""
    probe = "import importlib.util as u; exit(not u.find_spec('sentence_transformers'))"
    if not (has_peer := not subprocess.run([peer_python, "-c", probe]).returncode):
        console.note("Leaving out CrossEncoder: --peer-python has no sentence-transformers.")
    results: list[Round] = [{} for _ in range(rounds)]
    with console.command_line(), tempfile.TemporaryDirectory() as folder:
        for group in GROUPS:
            with ExitStack() as stack:
                workers = {}
                for name, case in group.items():
                    if re.search(only, name) and (has_peer or case.script != "peer"):
                        console.note(f"Warming up: {name}")
                        python = peer_python if case.script == "peer" else sys.executable
                        job = _job(case, Path(folder))
                        workers[name] = stack.enter_context(Worker(case.script, python))
                        workers[name].ask(job)
                for result in results:
                    result |= {name: each.ask() for name, each in workers.items()}
    _print(results)


def _job(case: Case, folder: Path) -> dict[str, Any]:
    """Rows drawn at random, in no order, as a shuffled epoch or a stream of requests has them."""
    name, split, rows = case.pairs.split(":")
    data = kmatch.data.load(name)
    pairs = getattr(data, split)
    pairs = pairs.take(np.random.default_rng(0).permutation(len(pairs))[: int(rows)])
    labels = pairs.label_ids(data.labels).tolist()
    job = {"texts1": pairs.texts1, "texts2": pairs.texts2, "labels": labels}
    options = dict(case.options)
    if case.script == "served":
        options["export"] = str(folder / name)
        if not (folder / name).exists():
            task = {**job, "function": "export", "options": {**options, "trained_on": name}}
            with Worker("ours") as exporter:
                exporter.ask(task)
    return {**job, "function": case.function, "options": options}


def _print(results: list[Round]) -> None:
    def spread(values: list[float], digits: int) -> list[str]:
        median, low, high = (
            f"{value:,.{digits}f}"
            for value in (statistics.median(values), min(values), max(values))
        )
        return [median, f"{low} to {high}"]

    speeds = Table("case", "pairs a second", "range", "peak MB", box=box.MARKDOWN)
    for name, last in results[-1].items():
        figures = spread([each[name]["rate"] for each in results], 1)
        label = name + (" (billion multiply-adds a second)" if name == _LIMIT else "")
        speeds.add_row(label, *figures, f"{last['peak_mb']:,.0f}")
    ratios = Table("case", "against", "times as fast", "range", box=box.MARKDOWN)
    for first, second in RATIOS:
        if {first, second} <= set(results[0]):
            values = [each[first]["rate"] / each[second]["rate"] for each in results]
            ratios.add_row(first, second, *spread(values, 2))
    if _LIMIT in results[0]:
        limit = statistics.median(each[_LIMIT]["rate"] for each in results) * 1e9
        pairs = kmatch.data.load("sick").train
        words = sum(len(text.split()) for text in pairs.texts1 + pairs.texts2) / len(pairs)
        most = limit / (words * _MULTIPLY_ADDS)
        speeds.add_row("the limit on sick: plain RE2's products on real words", f"{most:,.1f}")
        speeds.add_row("the same for training, at three times the products", f"{most / 3:,.1f}")
    print(f"Medians of {len(results)} rounds on {platform.machine()}.")
    Console(width=120).print(speeds, ratios)


if __name__ == "__main__":
    typer.run(main)
