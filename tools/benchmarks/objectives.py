"""Measures how much each objective adds to a training step of the default model.

Each case runs in a process of its own, on real text, tokenising included. After a warm-up the cases
of a data set take turns, round after round, so that a busy spell touches them all alike.
"""

import statistics
from contextlib import ExitStack
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer

import kmatch
from kmatch import console
from tools.benchmarks.worker import Worker


class Case(NamedTuple):
    """The objectives to time on some rows of a set's split."""

    name: str
    split: str
    rows: int
    objectives: tuple[str, ...]


CASES = [
    Case("docstrings", "dev", 640, ("tim-segment",)),
    Case("news", "train", 256, ("tim-segment",)),
    Case("sick", "train", 2048, ("rmib", "tim-word")),
]


def main(rounds: Annotated[int, typer.Option(min=1)] = 5) -> None:
    """Prints each objective's time against none: the median of the rounds, and their range."""
    with console.command_line():
        for case in CASES:
            rates = _rates(case, rounds)
            for objective in case.objectives:
                times = [each["none"] / each[objective] for each in rates]
                print(
                    f"{objective}, on {case.name}: {statistics.median(times):.2f} "
                    f"({min(times):.2f} to {max(times):.2f})"
                )


def _rates(case: Case, rounds: int) -> list[dict[str, float]]:
    """For each round, the pairs a second with each objective and with none."""
    with ExitStack() as stack:
        workers = {}
        for objective in ("none", *case.objectives):
            workers[objective] = stack.enter_context(Worker("training"))
            workers[objective].ask(_job(case, objective))
        return [{name: each.ask()["rate"] for name, each in workers.items()} for _ in range(rounds)]


def _job(case: Case, objective: str) -> dict[str, Any]:
    """Rows drawn at random, as a shuffled epoch has them."""
    data = kmatch.data.load(case.name)
    pairs = getattr(data, case.split)
    pairs = pairs.take(np.random.default_rng(0).permutation(len(pairs))[: case.rows])
    return {
        "function": "train_default",
        "texts1": pairs.texts1,
        "texts2": pairs.texts2,
        "labels": pairs.label_ids(data.labels).tolist(),
        "options": {"trained_on": case.name, "objective": objective},
    }


if __name__ == "__main__":
    typer.run(main)
