"""Makes a stored run on known matches and its indexes, for a format that is not released yet.

python -m tests.stored.make_index
"""

import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import kmatch
from kmatch.api.models import open_model
from kmatch.matching import inverted_file, neighbours
from kmatch.store import names
from tests.tiny_vectors import cache_with_tiny_vectors
from tests.training.from_matches.shops import catalogues, known_matches

STORED = Path(__file__).with_name("3")
LEFT, RIGHT, _ = catalogues(40, seed=1)
QUERIES = [LEFT[0]["name"], LEFT[4]["name"], "Wasserkocher für Tee"]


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
    answers = dict(zip(QUERIES, built.search(QUERIES, top=3), strict=True))
    (STORED / "partitioned_index_answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KMATCH_CACHE"] = cache_with_tiny_vectors(Path(folder))
        store_partitioned_index(store_run(Path(folder)))
