"""Times `dedupe` beside Splink and on a Dask cluster, and `link` beside kmatch 0.2.

    python -m tools.benchmarks.records SPLINK_PYTHON [--rows N] [--release CHECKOUT RUN]

SPLINK_PYTHON is a Python that has splink and pandas. CHECKOUT holds kmatch 0.2, which needs
faiss-cpu installed, and RUN is what that trained on the catalogues. Each command has every core,
one after another. The figures go to records.json and docs/speed.md. It needs Linux.
"""

import argparse
import contextlib
import csv
import filecmp
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import pandas
import psutil

from kmatch import atomic
from tools.benchmarks import records_page
from tools.benchmarks.collection_scale import products
from tools.benchmarks.people import COLUMNS, population

Figures = dict[str, Any]

_PEER = str(Path(__file__).with_name("splink_peer.py"))
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")
_KILLED_AFTER = 0.4


def splink(python: str, name: str) -> dict[str, float]:
    """Splink's `f1` and `wider_f1` on a public set of people."""
    return json.loads(subprocess.check_output([python, _PEER, os.environ["KMATCH_DATA"], name]))


def people_files(folder: Path, rows: int) -> tuple[Path, Path]:
    """A table of generated people, and its truth. They are made once."""
    table, truth = folder / f"people-{rows}.csv", folder / f"truth-{rows}.csv"
    if not truth.exists():
        made = list(population(rows))
        random.Random(0).shuffle(made)
        _write(table, COLUMNS, (cells for cells, _ in made))
        _write(truth, ("id", "entity"), ((cells[0], person) for cells, person in made))
    return table, truth


def product_files(folder: Path, rows: int) -> list[Path]:
    """Two shops' lists, in which a product has the same id."""
    files = [folder / f"products-{rows}-{side}.csv" for side in ("left", "right")]
    if not files[-1].exists():
        for file, titles in zip(files, products(rows), strict=True):
            _write(file, ("id", "title"), enumerate(titles, 1))
    return files


def measured(
    arguments: Sequence[object], out: Path, code: Path, meanwhile: Callable[[], None] | None = None
) -> Figures:
    """Runs the `kmatch` of the checkout `code`. The memory is the sum of its processes' peaks."""
    out.unlink(missing_ok=True)
    command = [sys.executable, "-m", "kmatch", *map(str, arguments), "--out", str(out)]
    started = time.perf_counter()
    peaks: dict[int, float] = {}
    env = os.environ | {"PYTHONPATH": str(code)}
    child = psutil.Popen(command, cwd=code, env=env, stdout=subprocess.DEVNULL)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        for process in (child, *child.children(recursive=True)):
            peaks[process.pid] = _peak_gb(process.pid) or peaks.get(process.pid, 0)
        if meanwhile:
            meanwhile()
        time.sleep(0.1)
    _, status, used = ended
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "peak_gb": sum(peaks.values()),
        "largest_process_gb": max(peaks.values()),
    }


def dedupe(folder: Path, rows: int, splink_python: str) -> Figures:
    """kmatch's figures and Splink's, each from a CSV file to a CSV file."""
    table, truth = people_files(folder, rows)
    out = folder / f"clusters-{rows}.csv"
    ours = measured(["dedupe", table], out, records_page.ROOT)
    found = pandas.read_csv(out, usecols=["id", "cluster"]).merge(pandas.read_csv(truth), on="id")
    right, given, due = (
        ((sizes := found.groupby(keys).size()) * (sizes - 1)).sum()
        for keys in (["cluster", "entity"], ["cluster"], ["entity"])
    )
    theirs = subprocess.check_output([splink_python, _PEER, table, truth, folder / "splink.csv"])
    ours["f1"] = 2 * right / (given + due)
    return {"rows": rows, "kmatch": ours, "splink": json.loads(theirs)}


def link(folder: Path, rows: int, code: Path, *run: Path) -> Figures:
    """Links the products one to one."""
    out = folder / "links.csv"
    options = "--one-to-one", "--columns", "title"
    figures = measured(["link", *run, *product_files(folder, rows), *options], out, code)
    links = pandas.read_csv(out)
    return figures | {"f1": 2 * (links.left_id == links.right_id).sum() / (len(links) + rows)}


def on_cluster(folder: Path, rows: int, kill_after: float | None = None) -> Figures:
    """`dedupe` on two worker processes. After some seconds, one is killed while it works."""
    from distributed import Client, LocalCluster

    local: dict[str, Any] = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with mock.patch.dict(os.environ):  # Dask sets its workers' variables in this process too.
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, **local)
    with cluster, Client(cluster) as client:
        workers = {at: psutil.Process(pid) for at, pid in client.run(os.getpid).items()}
        started = time.perf_counter()
        killed: list[str] = []

        def kill() -> None:
            if kill_after and not killed and time.perf_counter() - started > kill_after:
                killed.extend(address for address, parts in client.processing().items() if parts)
                for address in killed[:1]:
                    workers[address].kill()

        out, table = folder / "on-cluster.csv", people_files(folder, rows)[0]
        arguments = ["dedupe", table, "--scheduler", cluster.scheduler_address]
        figures = measured(arguments, out, records_page.ROOT, kill)
        if kill_after and not killed:
            raise SystemExit("The workers were done before one could be killed. Use more rows.")
        return figures | {
            "worker_peak_gb": max(map(_peak_gb, client.run(os.getpid).values())),
            "is_same": filecmp.cmp(out, folder / f"clusters-{rows}.csv", shallow=False),
        }


def _write(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic.writing(path) as draft, draft.open("w", newline="") as file:
        csv.writer(file).writerows([names, *rows])


def _peak_gb(process: int) -> float:
    """0 if the process has ended. `ru_maxrss` would count its parent's memory too."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            return int(found[1]) * 1024 / 1e9
    return 0.0


def _machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else 'an unnamed CPU'}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("splink_python")
    parser.add_argument("--rows", type=int, default=1_000_000, help="A tenth as many are linked.")
    parser.add_argument("--release", type=Path, nargs=2, metavar=("CHECKOUT", "RUN"))
    parser.add_argument("--folder", type=Path, help="Keeps the generated tables for another time.")
    given = parser.parse_args()
    for name in _THREADS:
        os.environ[name] = str(len(os.sched_getaffinity(0)))
    record: Figures = {"machine": _machine(), "dedupe": [], "link": {}, "cluster": {}}

    def save() -> None:
        rounded = json.loads(json.dumps(record), parse_float=lambda text: round(float(text), 4))
        atomic.write_text(records_page.RECORD, json.dumps(rounded, indent=1) + "\n")
        print(records_page.write(rounded), end="\n\n", flush=True)

    with tempfile.TemporaryDirectory() as temporary:
        folder, rows = (given.folder or Path(temporary)).absolute(), given.rows
        record["dedupe"] = [dedupe(folder, x, given.splink_python) for x in (rows // 10, rows)]
        record["link"]["no_run"] = link(folder, rows // 10, records_page.ROOT)
        if given.release:
            checkout, run = (path.absolute() for path in given.release)
            record["link"]["release"] = link(folder, rows // 10, checkout, run)
            record["link"]["same_run"] = link(folder, rows // 10, records_page.ROOT, run)
        save()
        record["cluster"]["whole"] = whole = on_cluster(folder, rows)
        record["cluster"]["killed"] = on_cluster(folder, rows, _KILLED_AFTER * whole["seconds"])
        save()


if __name__ == "__main__":
    main()
