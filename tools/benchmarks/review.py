"""Measures `kmatch review` on a table whose truth is known.

    python -m tools.benchmarks.review TABLE TRUTH   # TRUTH has the columns `id` and `entity`

It starts `dedupe` and `review` in turns, and then answers the page's questions from the truth. An
answer is timed by the clock, from when it is sent until the next pair has arrived.
"""

import contextlib
import json
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from tools.benchmarks.server import Server, request

ROUNDS, ANSWERS, SECONDS_TO_JUDGE = 3, 100, 0.5
KMATCH = (sys.executable, "-m", "kmatch")


class Page:
    """Makes the requests that the page's script makes."""

    def __init__(self, server: Server) -> None:
        self.server = server
        found = re.search(rb'data-tables="(\w+)"', server.call(request("/"))[1])
        assert found
        self._tables = found[1].decode()
        self.pair = self.post("pair")

    def post(self, action: str, **body: Any) -> dict[str, Any]:
        status, answer = self.server.call(request(f"/{action}", body | {"tables": self._tables}))
        assert status == 200, answer
        return json.loads(answer)

    def answer(self, is_same: bool) -> None:
        self.post(
            "answer", changes=[[*self.pair["rows"], "same" if is_same else "different", None]]
        )
        self.pair = self.post("pair")


@contextlib.contextmanager
def reviewing(table: str, labels: Path) -> Iterator[Page]:
    """The page, once it has its first pair."""
    command = [*KMATCH, "review", table, "--labels", str(labels)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            found = re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())
            yield Page(Server(process.pid, int(found[1]) if found else sys.exit(1)))
        finally:
            process.kill()


def dedupe_seconds(table: str, out: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([*KMATCH, "dedupe", table, "--out", str(out)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def time_answers(page: Page, entities: list[str]) -> None:
    times, while_learning = [], 0
    for _ in range(ANSWERS):
        time.sleep(SECONDS_TO_JUDGE)
        row, other = page.pair["rows"]
        start = time.perf_counter()
        page.answer(entities[row] == entities[other])
        times.append(1000 * (time.perf_counter() - start))
        while_learning += page.pair["status"]["is_learning"]
    print(
        "From an answer to the next pair: p50 {:.0f} ms, p99 {:.0f} ms, at most {:.0f} ms.".format(
            *np.percentile(times, [50, 99, 100])
        )
    )
    print(f"{while_learning} of {ANSWERS} pairs came while the model was learning.")
    print(f"It learned {page.pair['status']['round']} times, in {page.server.megabytes()} MB.")
    for name, query in (("clusters", ""), ("first search", "john"), ("second search", "mary")):
        start = time.perf_counter()
        page.post("groups", query=query)
        print(f"The {name}: {1000 * (time.perf_counter() - start):.0f} ms.")


def main(table: str, truth: str) -> None:
    known = pandas.read_csv(truth, dtype=str, index_col="id")["entity"]
    entities = known[pandas.read_csv(table, dtype=str)["id"]].tolist()
    ratios = []
    for turn in range(1, ROUNDS + 1):
        with tempfile.TemporaryDirectory() as folder:
            dedupe = dedupe_seconds(table, Path(folder, "clusters.csv"))
            with reviewing(table, Path(folder, "labels.csv")) as page:
                ready = sum(page.server.process.cpu_times()[:4])
                print(f"CPU seconds: dedupe {dedupe:.1f}, first pair {ready:.1f}.", flush=True)
                ratios.append(ready / dedupe)
                if turn == ROUNDS:
                    print(f"First pair / dedupe: {statistics.median(ratios):.2f}")
                    time_answers(page, entities)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
