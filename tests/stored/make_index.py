"""Makes a stored run on known matches and each kind of index, for a format that is not released.

python -m tests.stored.make_index
"""

import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import pandas

import kmatch
from kmatch.api.models import open_model
from kmatch.data import read_known_matches
from kmatch.matching import inverted_file, neighbours
from kmatch.store import names
from tests.tiny_vectors import cache_with_tiny_vectors
from tests.training.from_matches.shops import catalogues, known_matches

STORED = Path(__file__).with_name("3")
LEFT, RIGHT, _ = catalogues(40, seed=1)
QUERIES = [LEFT[0]["name"], LEFT[4]["name"], "Wasserkocher für Tee"]
DOCUMENT = "The committee talked for a long while. " * 40 + "Volcanic ash grounded all flights."
FAQ = pandas.read_csv("samples/faq.csv")[["question", "intent"]][:20].to_dict("records")


def store_run(scratch):
    settings = kmatch.Settings(epochs=2, encoder_options={"hidden": 4, "blocks": 1})
    kmatch.train(known_matches(80), scratch / "run", settings)
    run = STORED / "matches_run"
    run.mkdir(parents=True, exist_ok=True)
    for name in (names.RECORD, names.MODEL, names.FIRST_STAGE, names.RERANKER):
        shutil.copyfile(scratch / "run" / name, run / name)
    assert open_model(run).needs_reranker()
    texts = [row["name"] for row in LEFT], [row["title"] for row in RIGHT]
    recorded = {"texts": texts, "scores": kmatch.load(run).predict(texts)[:, 1].tolist()}
    (STORED / "matches_run_answers.json").write_text(json.dumps(recorded))
    return run


def store_partitioned_index(run):
    with (
        mock.patch.object(neighbours, "EXACT_ROWS", 0),
        mock.patch.object(inverted_file, "_ROWS_PER_PARTITION", 10),
    ):
        built = kmatch.index(run, RIGHT, STORED / "partitioned.index")
    store_answers("partitioned", built, QUERIES)


def store_untrained_index():
    """It has a document of several passages, and has been changed."""
    path = STORED / "untrained.index"
    kmatch.index([*RIGHT[:8], {"id": "long", "title": DOCUMENT}], out=path)
    kmatch.add(path, RIGHT[8:10])
    kmatch.remove(path, RIGHT[2]["id"])
    store_answers("untrained", kmatch.load_index(path), [*QUERIES, "volcanic ash"])


def store_index_of_intents(scratch):
    rows = [*FAQ, {"question": "Who won the football?", "intent": "none"}]
    settings = kmatch.Settings(epochs=1, encoder_options={"hidden": 4, "blocks": 1})
    kmatch.train(read_known_matches(rows, clusters=True), scratch / "faq", settings)
    built = kmatch.index(scratch / "faq", rows, STORED / "intents.index")
    store_answers("intents", built, ["my card is lost", "a new PIN", "who won the chess"])


def store_answers(name, index, queries):
    answers = dict(zip(queries, index.search(queries, top=3), strict=True))
    (STORED / f"{name}_index_answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KMATCH_CACHE"] = cache_with_tiny_vectors(Path(folder))
        store_partitioned_index(store_run(Path(folder)))
        store_untrained_index()
        store_index_of_intents(Path(folder))
    for lock in STORED.glob(".*-lock"):
        lock.unlink()
