import functools
import itertools
import os
import threading

import pytest

import kmatch_lite
from kmatch.inference import cores


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "100000 100000"}, 1),
        ({"cpu.max": "20000 100000"}, 1),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "9900000 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
    ],
)
def test_a_containers_quota_bounds_the_threads(files, expected, stored, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert kmatch_lite.load(stored)._network._threads == expected


def test_jobs_run_side_by_side_and_each_once():
    meeting, done = threading.Barrier(2, timeout=60), []

    def job(number):
        meeting.wait()
        done.append(number)

    cores.run_jobs((functools.partial(job, n) for n in range(6)), threads=2)
    assert sorted(done) == list(range(6))


def test_a_failed_job_stops_the_others_and_is_raised():
    started = itertools.count()

    def job():
        if next(started) == 3:
            raise ValueError("the fourth")

    with pytest.raises(ValueError, match="the fourth"):
        cores.run_jobs(itertools.repeat(job), threads=3)
