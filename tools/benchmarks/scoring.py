"""Measures the default model's speed beside two rerankers in int8 ONNX Runtime. Needs Linux.

Each contender has a process of its own, pinned to the same cores. They take turns, round after
round, so that a busy spell touches them all alike.
"""

import json
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from huggingface_hub import hf_hub_download

import kmatch
from kmatch import atomic, console
from kmatch.data import Pairs
from kmatch.evaluation.ranking import rank_groups
from tools.benchmarks import page
from tools.benchmarks.peers import write_int8
from tools.benchmarks.worker import Worker


class Peer(NamedTuple):
    """A model of the hub, and the size of batch at which it is fastest, of 128 to 4,096 tokens."""

    name: str
    batch_tokens: int


PEERS = {
    "tinybert": Peer("cross-encoder/ms-marco-TinyBERT-L2-v2", 512),
    "minilm": Peer("cross-encoder/ms-marco-MiniLM-L6-v2", 256),
}
SCRIPTS = {"lite": "lite", "saved_model": "served", "tinybert": "int8", "minilm": "int8"}
# The most test pairs in a round, which keeps each within about a second.
ROWS = {
    ("sick", "predict"): {"minilm": 300},
    ("sick", "one_by_one"): {"lite": 2000, "saved_model": 600, "tinybert": 2000, "minilm": 150},
    ("wikiqa", "predict"): {"tinybert": 3000, "minilm": 150},
    ("wikiqa", "one_by_one"): {"lite": 2000, "saved_model": 400, "tinybert": 2000, "minilm": 100},
    ("news", "predict"): {"lite": 400, "saved_model": 200, "tinybert": 150, "minilm": 12},
}
SETS = ("sick", "wikiqa", "news")
_WARM_UP_ROWS = 500
_FIRST_ANSWER = "import kmatch_lite; kmatch_lite.load({!r}).predict(['A dog runs.'], ['It moves.'])"

Options = dict[str, dict[str, dict[str, Any]]]
"""By set and contender."""


def main(
    runs: Annotated[Path, typer.Argument(help="Holds a default run of sick, wikiqa and news.")],
    rounds: Annotated[int, typer.Option(min=0, help="With 0, it only fills --keep.")] = 3,
    keep: Annotated[
        Path | None, typer.Option(help="Keeps the exports here, and reuses those that it finds.")
    ] = None,
    earlier: Annotated[
        tuple[Path, Path] | None,
        typer.Option(
            metavar="CHECKOUT EXPORTS",
            help="Also times kmatch-lite 0.2, on its own ONNX exports, named after their sets.",
        ),
    ] = None,
) -> None:
    """Rewrites the figures in docs/speed.md, their plot and record, and the README's headline."""
    with console.command_line(), tempfile.TemporaryDirectory() as folder:
        if earlier and not (earlier[0] / "lite" / "kmatch_lite").is_dir():
            raise kmatch.InputError(f"{earlier[0]} is not a checkout of kmatch 0.2.")
        data = {name: kmatch.data.load(name) for name in SETS}
        options = _prepare(runs, keep or Path(folder), data, earlier[1] if earlier else None)
        if not rounds:
            return
        tests = {name: each.test for name, each in data.items() if each.test}
        record: dict[str, Any] = {"machine": _machine(), "rates": []}
        for cores in (1, 2):
            with _pinned(cores), ExitStack() as stack:
                workers = {name: stack.enter_context(Worker(x)) for name, x in SCRIPTS.items()}
                if earlier:
                    workers["earlier"] = stack.enter_context(Worker("lite", earlier[0] / "lite"))
                record["rates"] += _rates(workers, tests, options, cores, rounds)
                if cores == 2:
                    record["wikiqa_map"] = _accuracy(workers, tests["wikiqa"], options["wikiqa"])
                    record["start_seconds"] = _starts(options["sick"]["lite"]["export"], rounds)
    atomic.write_text(page.RECORD, json.dumps(record) + "\n")
    print(page.write(record))


def _prepare(runs: Path, folder: Path, data: dict[str, Any], earlier: Path | None) -> Options:
    folder.mkdir(parents=True, exist_ok=True)
    peers = {}
    for name, peer in PEERS.items():
        if not (graph := folder / f"{name}.onnx").exists():
            logging.disable(logging.WARNING)  # The quantiser advises fusing, which is done.
            write_int8(peer.name, graph)
            logging.disable(logging.NOTSET)
        tokenizer = hf_hub_download(peer.name, "tokenizer.json")
        peers[name] = {"graph": str(graph), "tokenizer": tokenizer, "batch": peer.batch_tokens}
    options: Options = {}
    for name in SETS:
        exports = {}
        for contender, format in (("lite", "onnx"), ("saved_model", "tf_saved_model")):
            if not (path := folder / f"{name}-{contender}").exists():
                console.note(f"Exporting {runs / name} as {format}")
                kmatch.load(runs / name, compile=False).export(path, format, check=False)
            exports[contender] = {"export": str(path)}
        if earlier and (earlier / name).exists():
            # It comes just before kmatch-lite, so that the two meet the same machine.
            exports = {"earlier": {"export": str(earlier / name)}} | exports
        dev = _sample(data[name].dev, _WARM_UP_ROWS)
        warm_up = {"warm_up": (dev.texts1, dev.texts2)}
        options[name] = {key: each | warm_up for key, each in (exports | peers).items()}
    return options


def _rates(
    workers: dict[str, Worker], tests: dict[str, Pairs], options: Options, cores: int, rounds: int
) -> Iterator[dict[str, Any]]:
    busy_shares = []
    for (name, function), rows in ROWS.items():
        console.note(f"{name}, {function}, on {cores} of the cores")
        rates = defaultdict(list)
        for _ in range(rounds):
            for contender, own in options[name].items():
                most = rows.get("lite" if contender == "earlier" else contender, len(tests[name]))
                reply = workers[contender].ask(_job(function, _sample(tests[name], most), own))
                # On one core, CPU time is the time that the work takes when nothing else runs.
                rates[contender].append(round(reply["cpu_rate" if cores == 1 else "rate"], 1))
                busy_shares.append(1 - reply["rate"] / reply["cpu_rate"])
        yield {"set": name, "function": function, "cores": cores, "rounds": rates}
    if cores == 1 and (share := statistics.median(busy_shares)) > 0.05:
        console.warn(f"Other programs took {share:.0%} of the core. Two cores will look slow.")


def _accuracy(workers: dict[str, Worker], test: Pairs, options: dict[str, Any]) -> dict[str, float]:
    """The MAP of the files that were timed, on the questions that have an answer."""
    groups, is_answer = np.asarray(test.groups), np.asarray(test.label_ids(["0", "1"])) == 1
    rows = np.flatnonzero(np.isin(groups, groups[is_answer]))
    numbers, found = np.unique(groups[rows], return_inverse=True)[1], {}
    for name in ("lite", *PEERS):
        job = _job("predict", test.take(rows), options[name]) | {"wants_scores": True}
        scores = np.reshape(workers[name].ask(job)["scores"], (len(rows), -1))[:, -1]
        found[name] = float(rank_groups(numbers, scores, is_answer[rows])["map"].mean())
    return found


def _starts(export: str, rounds: int) -> dict[str, list[float]]:
    """How long a new process takes, until it has run each program."""
    programs = {"lite": _FIRST_ANSWER.format(export), "tensorflow": "import tensorflow"}
    seconds = defaultdict(list)
    for _ in range(rounds):
        for name, program in programs.items():
            start = time.perf_counter()
            # Leaving at once keeps the time of shutting down out of it.
            command = [sys.executable, "-c", f"{program}; import os; os._exit(0)"]
            subprocess.run(command, check=True, capture_output=True)
            seconds[name].append(round(time.perf_counter() - start, 3))
    return seconds


def _job(function: str, pairs: Pairs, options: dict[str, Any]) -> dict[str, Any]:
    texts = {"texts1": pairs.texts1, "texts2": pairs.texts2}
    return {"function": function, **texts, "options": options}


def _sample(pairs: Pairs, rows: int) -> Pairs:
    """Pairs spread evenly from the shortest to the longest, in random order."""
    lengths = [len(a) + len(b) for a, b in zip(pairs.texts1, pairs.texts2, strict=True)]
    rows = min(rows, len(pairs))
    places = (2 * np.arange(rows) + 1) * len(pairs) // (2 * rows)
    chosen = np.argsort(lengths, kind="stable")[places]
    return pairs.take(np.random.default_rng(0).permutation(chosen))


@contextmanager
def _pinned(cores: int) -> Iterator[None]:
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < cores:
        raise kmatch.KmatchError(f"The benchmark needs {cores} cores.")
    os.sched_setaffinity(0, allowed[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _machine() -> str:
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    features = " with AVX-512 VNNI" * ("avx512_vnni" in about)
    runtimes = f"ONNX Runtime {version('onnxruntime')}, TensorFlow {version('tensorflow')}"
    return f"{name[1] if name else os.uname().machine}{features}; {runtimes}"


if __name__ == "__main__":
    typer.run(main)
