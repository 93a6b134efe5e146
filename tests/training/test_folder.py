import shutil

import numpy as np
import pytest

from kmatch import InputError, Settings
from kmatch.data import load
from kmatch.training.folder import RunFolder


def test_a_run_that_lost_its_model_and_report_knows_its_own_scores(inputs, tmp_path):
    stored = inputs.parent / "stored/1"
    folder = RunFolder(
        shutil.copytree(stored / "run", tmp_path / "run"), Settings(), load(stored / "pairs.csv")
    )
    folder.model.unlink()
    folder.report.unlink()
    folder.earlier_choices()
    with pytest.raises(InputError, match=r"report.json is missing.*model.keras is missing"):
        folder.is_finished()
    np.savez(folder.scores, mine=np.zeros(2))
    with pytest.raises(InputError, match="was not written by kmatch"):
        folder.earlier_choices()
