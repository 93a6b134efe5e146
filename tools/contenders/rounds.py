"""Runs one case of the benchmark: a job on the first line of input, then a round for each line."""

import contextlib
import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

MINILM = "cross-encoder/ms-marco-MiniLM-L6-v2"
Work = Callable[[], Any]


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 2**20 if sys.platform == "darwin" else peak / 2**10


def serve(functions: dict[str, Any]) -> None:
    """Each function takes the texts, labels and options, and returns the work to time."""
    job, replies = json.loads(input()), sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        make = functions[job["function"]]
        work = make(job["texts1"], job["texts2"], job["labels"], **job["options"])
        amount = getattr(work, "amount", len(job["labels"]))
        for _ in sys.stdin:
            start = time.perf_counter()
            work()
            rate = amount / (time.perf_counter() - start)
            print(json.dumps({"rate": rate, "peak_mb": peak_megabytes()}), file=replies, flush=True)
