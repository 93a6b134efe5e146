"""Times `kmatch dedupe` beside Splink, and on ever more made-up people.

    python -m tools.benchmarks.records SPLINK_PYTHON [ROWS ...]

SPLINK_PYTHON is a Python that has splink and pandas. KMATCH_DATA must hold dedupe/historical_50k.
Times are the CPU seconds of the whole command, on one thread.
"""

import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas

from tools.benchmarks.people import COLUMNS, people

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def splink(python: str, name: str) -> dict[str, float]:
    """Splink's `f1`, `wider_f1` and `seconds` on a set of people."""
    peer = str(Path(__file__).with_name("splink_peer.py"))
    command = [python, peer, os.environ["KMATCH_DATA"], name]
    return json.loads(subprocess.check_output(command, env=os.environ | _ONE_THREAD))


def dedupe(table: Path, entities: pandas.Series, folder: Path) -> str:
    """Runs the command, and describes its cost and its result. `entities` is indexed by id."""
    out = folder / "clusters.csv"
    command = [sys.executable, "-m", "kmatch", "dedupe", str(table), "--out", str(out)]
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(command, env=os.environ | _ONE_THREAD, stdout=quiet, stderr=quiet)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    found = pandas.read_csv(out, dtype=str)
    found["entity"] = found.id.map(entities)
    right, given, due = (
        ((sizes := found.groupby(keys).size()) * (sizes - 1)).sum()
        for keys in (["cluster", "entity"], ["cluster"], ["entity"])
    )
    seconds, gigabytes = used.ru_utime + used.ru_stime, used.ru_maxrss / 1e6
    return f"{seconds:.1f} s, {gigabytes:.2f} GB, F1 {200 * right / (given + due):.1f}"


def main(splink_python: str, *sizes: str) -> None:
    """Prints a line for each measurement."""
    data = Path(os.environ["KMATCH_DATA"], "dedupe/historical_50k")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = pandas.read_csv(data / "truth.csv.gz", dtype=str, index_col="id").entity
        print("historical_50k, kmatch:", dedupe(data / "table.csv.gz", truth, folder), flush=True)
        peer = splink(splink_python, data.name)
        print(f"historical_50k, Splink: {peer['seconds']:.1f} s, F1 {100 * peer['f1']:.1f}")
        for size in map(int, sizes or ("20000", "200000")):
            rows = list(people(size))
            random.Random(0).shuffle(rows)
            with (folder / "people.csv").open("w", newline="") as file:
                csv.writer(file).writerows([COLUMNS, *(cells for cells, _ in rows)])
            truth = pandas.Series({cells[0]: person for cells, person in rows})
            print(f"{size:,} people:", dedupe(folder / "people.csv", truth, folder), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
