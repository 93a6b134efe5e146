"""Reads `TF_CONFIG`, which describes a cluster of workers."""

import json
import os

from kmatch.errors import InputError


def worker_count() -> int:
    """How many processes train together."""
    return _read()[0]


def is_chief() -> bool:
    """Whether this process evaluates and writes: it trains alone, or is the first of a cluster."""
    return _read()[1]


def _read() -> tuple[int, bool]:
    if not os.environ.get("TF_CONFIG", "").strip("{} "):
        return 1, True
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        jobs, task = config["cluster"], config["task"]
        if set(jobs) <= {"chief", "worker"} and jobs[task["type"]][task["index"]]:
            first = "chief" if "chief" in jobs else "worker"
            return sum(map(len, jobs.values())), (task["type"], task["index"]) == (first, 0)
    except (ValueError, LookupError, TypeError):
        pass
    raise InputError(
        'TF_CONFIG must name the workers and this one, as in {"cluster": {"worker": '
        '["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}.'
    )
