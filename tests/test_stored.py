"""Models and runs of each format so far, with the scores they gave then. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kmatch
from kmatch.comparison.run import finished_run

MODELS = sorted(Path(__file__).with_name("stored").glob("*/*.keras"))
RUNS = sorted(Path(__file__).with_name("stored").glob("*/run"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_scores_as_it_did(path):
    recorded = json.loads(path.with_name("scores.json").read_text("utf-8"))
    model = kmatch.load(path)
    scores = model(model.feeder.from_strings(*recorded["texts"]))
    np.testing.assert_allclose(scores, recorded["scores"][path.stem], atol=1e-5)


@pytest.mark.parametrize("stored", RUNS, ids=lambda path: path.parent.name)
def test_a_stored_run_is_known_as_finished_and_scores_as_it_did(stored, tmp_path):
    run, data = shutil.copytree(stored, tmp_path / "run"), kmatch.data.load(stored / "../pairs.csv")
    options = {"hidden": 4, "blocks": 1, "vector_width": 2}
    settings = kmatch.Settings(epochs=2, encoder_options=options)
    assert finished_run(data, run, settings)
    assert kmatch.train(data, run, settings) == json.loads((stored / "report.json").read_bytes())
    with np.load(stored / "scores.npz") as scores:
        expected = scores["dev_probabilities"]
    np.testing.assert_allclose(kmatch.load(run).predict(data.dev), expected, atol=1e-5)
