"""A contender's side of a benchmark: each line of input asks for one timed round."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

Texts = list[str]
Work = Callable[[], Any]


def cores() -> int:
    """How many cores this process was given."""
    return len(os.sched_getaffinity(0))


def serve(functions: dict[str, Any]) -> None:
    """Each function takes a job's texts, labels and options, and returns the work to time.

    A line holds a new job, or `null` to repeat the last one's work.
    """
    replies = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        for line in sys.stdin:
            if job := json.loads(line):
                make = functions[job["function"]]
                work = make(job["texts1"], job["texts2"], job.get("labels"), **job["options"])
                amount = len(job["texts1"])
            start, cpu_start = time.perf_counter(), time.process_time()
            result = work()
            reply = {
                "rate": amount / (time.perf_counter() - start),
                "cpu_rate": amount / (time.process_time() - cpu_start),
            }
            if job and job.get("wants_scores"):
                reply["scores"] = result.tolist()
            print(json.dumps(reply), file=replies, flush=True)
