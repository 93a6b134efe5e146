import dataclasses
import json

import numpy as np
import pytest

import kmatch
from kmatch.report.comparison import print_comparison
from tests.comparison.made_up import DATA, stand_in

RARE = dataclasses.replace(DATA, train=DATA.train.take([*range(0, 40, 2), 1, 3, 5]))


@pytest.fixture
def trainer(monkeypatch):
    return stand_in(monkeypatch)


def test_arms_are_compared_by_f1(trainer, tmp_path, capsys):
    trainer.skill = {("tim-word", "test"): 0.95}
    found = kmatch.compare(RARE, tmp_path, ["tim-word"], seeds=3)
    ours, theirs = (found["arms"][name]["test"]["f1"] for name in ("tim-word", "plain"))
    assert ours["gain"]["difference"] == pytest.approx(np.mean(ours["runs"]) - theirs["mean"])
    print_comparison(found)
    assert "On test F1, tim-word is better than plain." in capsys.readouterr().out
    assert not any("different defaults" in caution for caution in found["cautions"])


def test_seeds_that_were_chosen_by_another_monitor_are_pointed_out(trainer, tmp_path):
    kmatch.compare(RARE, tmp_path, ["tim-word"], seeds=2)
    path = tmp_path / "plain" / "seed0" / "report.json"
    report = json.loads(path.read_bytes())
    report["settings"]["monitor"], f1 = "accuracy", report["test"].pop("f1")
    path.write_text(json.dumps(report))
    found = kmatch.compare(RARE, tmp_path, ["tim-word"], seeds=2)
    assert found["arms"]["plain"]["test"]["f1"]["runs"][0] == f1
    assert "The runs of plain began under different defaults (monitor)." in str(found["cautions"])
