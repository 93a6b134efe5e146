"""Measures kmatch's speed on this CPU beside what one would use instead.

Each case runs in a process of its own, on real text, tokenising included. After a warm-up the cases
take turns, round after round, so that a busy spell touches them all alike.
"""

import json
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich import box
from rich.console import Console
from rich.table import Table

import kmatch
from kmatch import console

# Each case: its script in contenders/, the function there, the pairs and the function's options.
CASES: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "sick train, RE2": ("ours", "train_re2", "sick:768", {}),
    "sick train, RE2 padded": ("ours", "train_re2", "sick:768", {"padded": True}),
    "sick train, RE2 + RMIB": ("ours", "train_re2", "sick:768", {"objective": "rmib"}),
    "sick train, RE2 + TIM word": ("ours", "train_re2", "sick:768", {"objective": "word"}),
    "news train, RE2": ("ours", "train_re2", "news:24", {}),
    "news train, RE2 + TIM segment": ("ours", "train_re2", "news:24", {"objective": "segment"}),
    "sick predict, RE2 export": ("served", "predict", "sick:1536", {}),
    "sick predict, RE2 padded": ("ours", "predict_padded", "sick:1536", {}),
    "wikiqa predict, RE2 export": ("served", "predict", "wikiqa:512", {}),
    "wikiqa predict, RE2 padded": ("ours", "predict_padded", "wikiqa:512", {}),
    "sick one pair, RE2 export": ("served", "one_by_one", "sick:80", {}),
    "sick one pair, CrossEncoder": ("peer", "one_by_one", "sick:80", {}),
    "sick predict, CrossEncoder": ("peer", "predict", "sick:512", {}),
    "sick predict, BERT": ("ours", "predict_bert", "sick:512", {}),
    "sick train, CrossEncoder": ("peer", "train", "sick:160", {}),
    "sick train, BERT": ("ours", "train_bert", "sick:160", {}),
    "matrix products": ("ours", "multiply", "sick:1", {}),
}
# How many times as fast the first is as the second.
RATIOS = [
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
    cases = {name: case for name, case in CASES.items() if re.search(only, name)}
    probe = "import importlib.util as u; exit(not u.find_spec('sentence_transformers'))"
    if subprocess.run([peer_python, "-c", probe]).returncode:
        console.note("Leaving out CrossEncoder: it needs the `benchmark` extra.")
        cases = {name: case for name, case in cases.items() if case[0] != "peer"}
    with console.plain_errors(), tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        names = {case[2].split(":")[0] for case in cases.values()}
        data = {name: kmatch.data.load(name).train for name in sorted(names)}
        workers = {}
        for name, (script, function, pairs, options) in cases.items():
            console.note(f"Warming up: {name}")
            job = {"function": function, "options": options, **_sample(data, pairs)}
            if script == "served":
                job["options"] = {"export": str(Path(folder, pairs.replace(":", "-")))}
                with _start(sys.executable, "ours", {**job, "function": "export"}):
                    pass
            python = peer_python if script == "peer" else sys.executable
            workers[name] = stack.enter_context(_start(python, script, job))
            _ask(workers[name])
        results = [{name: _ask(each) for name, each in workers.items()} for _ in range(rounds)]
    _print(results)


def _sample(data: dict[str, kmatch.data.Pairs], pairs: str) -> dict[str, Any]:
    """Rows drawn at random, in no order, as a shuffled epoch or a stream of requests has them."""
    name, rows = pairs.split(":")
    chosen = data[name].take(np.random.default_rng(0).permutation(len(data[name]))[: int(rows)])
    labels = chosen.label_ids(list(data[name].label_counts())).tolist()
    return {"texts1": chosen.texts1, "texts2": chosen.texts2, "labels": labels}


def _start(python: str, script: str, job: dict[str, Any]) -> subprocess.Popen[str]:
    path = Path(__file__).with_name("contenders") / f"{script}.py"
    worker = subprocess.Popen(
        [python, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    print(json.dumps(job), file=worker.stdin, flush=True)
    return worker


def _ask(worker: subprocess.Popen[str]) -> dict[str, float]:
    assert worker.stdout
    print(file=worker.stdin, flush=True)
    if not (reply := worker.stdout.readline()):
        raise kmatch.KmatchError("A case failed; its error is above.")
    return json.loads(reply)


def _print(results: list[dict[str, dict[str, float]]]) -> None:
    def spread(values: list[float], digits: int) -> list[str]:
        median, low, high = (
            f"{value:,.{digits}f}"
            for value in (statistics.median(values), min(values), max(values))
        )
        return [median, f"{low} to {high}"]

    speeds = Table("case", "pairs a second", "range", "peak MB", box=box.MARKDOWN)
    for name, last in results[-1].items():
        figures = spread([each[name]["rate"] for each in results], 1)
        label = name + (" (billion multiply-adds a second)" if name == "matrix products" else "")
        speeds.add_row(label, *figures, f"{last['peak_mb']:,.0f}")
    ratios = Table("case", "against", "times as fast", "range", box=box.MARKDOWN)
    for first, second in RATIOS:
        if {first, second} <= set(results[0]):
            values = [each[first]["rate"] / each[second]["rate"] for each in results]
            ratios.add_row(first, second, *spread(values, 2))
    print(f"Medians of {len(results)} rounds on {platform.machine()}.")
    Console(width=120).print(speeds, ratios)


if __name__ == "__main__":
    typer.run(main)
