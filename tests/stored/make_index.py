"""Makes a stored index and records its answers, for a format that has not been released yet.

python -m tests.stored.make_index pairs matches
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

import kmatch
from kmatch.matching import neighbours
from tests.tiny_vectors import cache_with_tiny_vectors
from tests.training.from_matches.shops import catalogues, known_matches

STORED = Path(__file__).with_name("2")
LEFT, RIGHT, _ = catalogues(40, seed=1)
QUERIES = [LEFT[0]["name"], LEFT[4]["name"], "Wasserkocher für Tee"]


def pairs(scratch):
    """A run on pairs with its untrained first stage, and vectors in faiss."""
    with mock.patch.object(neighbours, "EXACT_ROWS", 0):
        return kmatch.index(STORED / "run", RIGHT)


def matches(scratch):
    """A run on known matches with its judges, and exact vectors."""
    settings = kmatch.Settings(epochs=1, encoder_options={"hidden": 4, "blocks": 1})
    kmatch.train(known_matches(80), scratch / "run", settings)
    return kmatch.index(scratch / "run", RIGHT)


def main(names):
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["KMATCH_CACHE"] = cache_with_tiny_vectors(Path(scratch))
            built = {"pairs": pairs, "matches": matches}[name](Path(scratch))
            built.save(STORED / f"{name}.index")
        answers = dict(zip(QUERIES, built.search(QUERIES, top=3), strict=True))
        (STORED / f"{name}_index_answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(sys.argv[1:])
