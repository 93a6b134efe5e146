"""How many cores a process may use, and how one call's work is spread over them."""

import contextlib
import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# The files that hold a quota of CPU time and its period, in cgroup v2 and in v1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def cores() -> int:
    """The cores that this process may run on, or its container's quota if that is less."""
    has_affinity = hasattr(os, "sched_getaffinity")
    visible = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # With no quota, v2 says "max" and v1 -1.
            numbers = " ".join((_CGROUP / name).read_text() for name in names)
            quota, period = map(int, numbers.split())
            if quota > 0:
                return min(visible, math.ceil(quota / period))
    return visible


def run_jobs(jobs: Iterator[Callable[[], None]], threads: int) -> None:
    """Runs jobs side by side. The threads take turns at making them, which needs Python's lock."""
    turn, stopped = threading.Lock(), threading.Event()

    def work() -> None:
        try:
            while not stopped.is_set():
                with turn:
                    job = next(jobs, None)
                if job is None:
                    break
                job()
        finally:
            stopped.set()  # After an error or Ctrl-C, the other threads take no more.

    if threads <= 1:
        return work()
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()
    for other in others:
        other.result()
