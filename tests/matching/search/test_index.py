"""An index at its real sizes, under limits, and from someone else."""

import dataclasses
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

import kmatch
from kmatch.api.models import open_model
from kmatch.matching import neighbours
from kmatch.matching.trained_model import TrainedModel
from kmatch.store import index as index_file
from kmatch.store import names, reranker
from tests.matching import word_model
from tests.matching.capped import needs_posix, run_capped

STORED = Path(__file__).parents[2] / "stored"
RUN, INDEX = STORED / "3/matches_run", STORED / "3/partitioned.index"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Too large for exact search. Its first row has no word."""
    texts = ["???", *(f"part {number}" for number in range(neighbours.EXACT_ROWS))]
    path = tmp_path_factory.mktemp("large") / "parts.index"
    with pytest.MonkeyPatch.context() as patch:
        word_model.install(patch.setattr)
        kmatch.index("words", texts, path)
    return path


@pytest.mark.slow
def test_a_large_index_loads_with_a_row_of_no_word_and_such_a_query_gets_no_rows(
    large, monkeypatch
):
    word_model.install(monkeypatch.setattr)
    results = kmatch.search(large, queries=["???", "part 1234", "!"], top=1)
    assert [[row["text"] for row in rows] for rows in results] == [[], ["part 1234"], []]
    assert kmatch.search(large, "???") == []


_FORKS = """
from tests.matching import word_model
from tests.matching.capped import needs_posix, run_capped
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
@pytest.mark.slow
def test_a_large_index_is_searched_after_a_fork_and_brings_no_openmp_of_its_own(large):
    status, openmp_runtimes = run_capped(_FORKS, large).split()
    assert (status, openmp_runtimes) == ("0", "1")  # The one is scikit-learn's.


_NO_WRITING = """
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
from kmatch.cli import main
main(["search", sys.argv[1], "Acme toaster Z-2033", "--json"])
"""


@needs_posix
def test_search_works_where_no_file_can_be_written():
    assert json.loads(run_capped(_NO_WRITING, INDEX))["matches"][0]["id"] == "b1"


@needs_posix
def test_an_earlier_index_that_cannot_be_unpacked_is_not_called_damaged():
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(kmatch.KmatchError, match=r"cannot be unpacked in .*: File too large"):
            kmatch.load_index(STORED / "2/pairs.index")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


_LONG_ROWS = """
import random
from kmatch.api.models import open_model
draw = random.Random(0)
text = " ".join(f"w{draw.randrange(9999)}" for _ in range(26_000))
rows = [f"{text} {end}" for end in ("new", "used", "boxed")]
print(len(text), len(kmatch.dedupe(sys.argv[1], rows)), len(kmatch.link(sys.argv[1], rows, rows)))
print(len(kmatch.index(sys.argv[1], rows).search(text)))
print(open_model(sys.argv[1]).score_pairs(rows * 3, sorted(rows * 3)).min())
"""


@needs_posix
@pytest.mark.slow
def test_rows_of_150_kb_are_reranked_in_seconds():
    size, clustered, _, found, lowest = map(float, run_capped(_LONG_ROWS, RUN).split())
    assert size > 150_000 and clustered == found == 3
    assert lowest > 0


def test_a_stored_runs_onnx_form_gives_the_scores_that_keras_gave():
    recorded = json.loads((STORED / "3/matches_run_answers.json").read_bytes())
    found = open_model(RUN).score_pairs(*recorded["texts"])
    np.testing.assert_allclose(found, recorded["scores"], atol=1e-5)


def test_a_graph_in_an_index_cannot_take_its_weights_from_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = index_file.read(INDEX)
    form = reranker.from_bytes(stored.model_files[names.RERANKER], INDEX)
    graph = onnx.load_from_string(form.files["short.onnx"])
    onnx.save(
        graph, "graph.onnx", save_as_external_data=True, location="mine.bin", size_threshold=64
    )
    assert Path("mine.bin").stat().st_size
    form.files["short.onnx"] = Path("graph.onnx").read_bytes()
    changed = dataclasses.replace(stored, model_files={names.RERANKER: reranker.to_bytes(form)})
    index_file.write(Path("other.index"), changed)
    with pytest.raises(kmatch.InputError, match="its reranker is damaged"):
        kmatch.load_index("other.index")


def test_an_array_that_is_a_pickle_is_refused(tmp_path):
    path = shutil.copyfile(STORED / "2/matches.index", tmp_path / "other.index")
    with (
        pytest.warns(UserWarning, match="Duplicate name"),
        zipfile.ZipFile(path, "a") as archive,
        archive.open("vectors", "w") as member,
    ):
        np.save(member, np.array([print], object))
    with pytest.raises(kmatch.InputError, match=r"is damaged \(Object arrays"):
        kmatch.load_index(path)


@pytest.mark.parametrize("name", ["pairs", "partitioned"])
def test_the_vectors_in_an_earlier_index_are_read_without_faiss(name):
    stored = index_file.read(STORED / f"2/{name}.index")
    texts = [json.loads(line)[1] for line in stored.lines.splitlines()]
    expected = TrainedModel.from_stored(stored.first_stage, pytest.fail).encode(texts)
    np.testing.assert_allclose(stored.vectors["vectors"], expected, atol=1e-3)
