import json

import pytest

import kmatch
from tests.comparison.made_up import stand_in


def test_flags_reach_every_run_and_the_result_is_shown(cli, splits, tmp_path, monkeypatch):
    trainer = stand_in(monkeypatch)
    flags = "--objective none --objective RMIB+tim-word --seeds 2 --epochs 3 --max-length 9"
    command = ["compare", splits, "--out", tmp_path, *flags.split()]
    result = cli(*command, "--json")
    assert result.record() == json.loads((tmp_path / "comparison.json").read_text())
    assert "Adding the arm control, to compare with rmib+tim-word." in result.err
    assert trainer.settings == kmatch.Settings(
        objectives=("rmib", "tim-word"), epochs=3, encoder_options={"max_length": 9}, seed=1
    )
    again = cli(*command)
    assert len(trainer.calls) == 6 and "6 of 6 runs are finished" in again.err
    assert "rmib+tim-word against control is undecided" in again.out


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("", "--objective"),
        ("--objective rmb", "'rmib'"),
        ("--objective ib --objective IB", "repeats"),
        ("--objective ib --seeds 0", "--seeds"),
        ("--objective ib --margin 1", "--margin is between 0 and 1"),
        ("--objective ib --vectors missing.txt", "missing.txt"),
        ("--objective ib --positive-label maybe", "different, same"),
    ],
)
def test_a_bad_flag_is_explained_and_nothing_is_written(cli, splits, tmp_path, flags, says):
    assert says in cli("compare", splits, "--out", tmp_path / "out", *flags.split()).error()
    assert not (tmp_path / "out").exists()
