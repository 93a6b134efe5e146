"""Makes a stored run with fitted weights and labels, for a format that is not released yet.

python -m tests.stored.make_records_run
"""

import os
import shutil
import tempfile
from pathlib import Path

import kmatch
from kmatch.store import names
from tests.tiny_vectors import cache_with_tiny_vectors

RUN = Path(__file__).with_name("3") / "records_run"
INPUTS = Path(__file__).parents[1] / "inputs/matching"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["KMATCH_CACHE"] = cache_with_tiny_vectors(Path(folder))
        labels, table = INPUTS / "people-labels.csv", INPUTS / "people.csv"
        settings = kmatch.Settings(epochs=1, encoder_options={"hidden": 4, "blocks": 1})
        kmatch.train(kmatch.data.read_known_matches(labels, left=table), f"{folder}/run", settings)
        RUN.mkdir(exist_ok=True)
        for name in (names.RECORD, names.MODEL, *names.MATCHES_FILES):
            shutil.copyfile(Path(folder, "run", name), RUN / name)
