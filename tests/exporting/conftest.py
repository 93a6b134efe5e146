import numpy as np
import pytest

import kmatch
from kmatch.exporting.export import write_next_version
from tests.exporting.tiny import TEXTS, served, tiny_re2


@pytest.fixture(scope="session")
def calibrated():
    """A model with a critic, a temperature, a threshold away from a half, and a 40-token limit."""
    model = tiny_re2(objectives=[kmatch.objectives.TIM("word")], max_length=40)
    model.temperature.assign(2.5)
    model.head.output_layer.bias.assign([0.0, 1.0])  # A threshold of a half would accept all.
    middle = np.sort(model.predict(TEXTS, verbose=0)[:, 1])[-2:]
    model.threshold.assign(middle.mean())
    return model


@pytest.fixture(scope="session")
def version(calibrated, tmp_path_factory):
    """Its export, moved from where it was written."""
    base = tmp_path_factory.mktemp("written") / "my modèle"
    written = write_next_version(calibrated, base, check=False)
    return written.rename(tmp_path_factory.mktemp("moved") / "1")


@pytest.fixture(scope="session")
def ask(version):
    with served(version) as ask:
        yield ask
