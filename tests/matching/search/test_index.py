"""An index at its real sizes, under limits, and from someone else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import kmatch
from kmatch.matching import neighbours
from kmatch.matching.search.index import Index
from kmatch.tables.records import read_records
from tests.matching import word_model

ROOT = Path(__file__).parents[3]
needs_posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and resource limits")

_CAPPED = """
import os, resource, signal, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
sys.modules["tensorflow"] = sys.modules["keras"] = None
import kmatch
"""


def run_capped(program, *arguments):
    """The output of a process with 1.5 GB, 30 CPU seconds, two threads and no TensorFlow."""
    threads = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run(
        [sys.executable, "-c", _CAPPED + program, *map(str, arguments)],
        env=os.environ | threads | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Too large for exact search. Its first row has no word."""
    texts = ["???", *(f"part {number}" for number in range(neighbours.EXACT_ROWS))]
    path = tmp_path_factory.mktemp("large") / "parts.index"
    Index.build(word_model.word_model(), read_records(texts)).save(path)
    return path


def test_a_large_index_loads_with_a_row_of_no_word_and_such_a_query_gets_no_rows(
    large, monkeypatch
):
    word_model.install(monkeypatch.setattr)
    results = kmatch.search(large, ["???", "part 1234", "!"], top=1)
    assert [[row["text"] for row in rows] for rows in results] == [[], ["part 1234"], []]
    assert kmatch.search(large, "???") == []


_FORKS = """
from tests.matching import word_model
word_model.install(setattr)
index = kmatch.load_index(sys.argv[1])
queries = [f"part {number}" for number in range(50)]
before = index.search(queries)
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(index.search(queries) != before)
print(os.waitpid(child, 0)[1])

import sklearn.cluster, threadpoolctl
print(sum(each["user_api"] == "openmp" for each in threadpoolctl.threadpool_info()))
"""


@needs_posix
def test_a_large_index_is_searched_after_a_fork_and_brings_no_openmp_of_its_own(large):
    status, openmp_runtimes = run_capped(_FORKS, large)
    assert (status, openmp_runtimes) == ("0", "1")  # The one is scikit-learn's.
