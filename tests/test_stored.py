"""Models saved in each format so far, with the scores they gave then. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

import kmatch

MODELS = sorted(Path(__file__).with_name("stored").glob("*/*.keras"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_scores_as_it_did(path):
    recorded = json.loads(path.with_name("scores.json").read_text("utf-8"))
    model = kmatch.load(path)
    scores = model(model.feeder.from_strings(*recorded["texts"]))
    np.testing.assert_allclose(scores, recorded["scores"][path.stem], atol=1e-5)
