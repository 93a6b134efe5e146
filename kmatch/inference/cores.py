"""How many cores a process may use, which in a container is fewer than it can see."""

import contextlib
import math
import os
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
