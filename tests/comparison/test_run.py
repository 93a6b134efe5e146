import dataclasses
import json
import os
import pickle
import statistics
import subprocess
import sys
from pathlib import Path
from unittest import mock

import joblib
import pytest
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import hparams_plugin
from werkzeug.test import Client

import kmatch
from kmatch import InputError, Settings
from kmatch.store.runs import read_report
from tests.comparison.made_up import DATA, stand_in
from tests.report.markup import HOSTILE, SHOWN, inert_text
from tests.speed import eagerly


@pytest.fixture
def trainer(monkeypatch):
    return stand_in(monkeypatch)


def hparams_view(logdir):
    """The columns and rows that TensorBoard would serve."""
    events = plugin_event_multiplexer.EventMultiplexer()
    events.AddRunsFromDirectory(str(logdir)).Reload()
    provider = data_provider.MultiplexerDataProvider(events, str(logdir))
    plugin = hparams_plugin.HParamsPlugin(base_plugin.TBContext(data_provider=provider))

    def ask(route, **request):
        return Client(plugin.get_plugin_apps()[route]).post(data=json.dumps(request)).json

    rows = ask("/session_groups", allowedStatuses=["STATUS_UNKNOWN"], sliceSize=99)
    return [info["name"] for info in ask("/experiment")["hparamInfos"]], rows["sessionGroups"]


def test_a_planted_gain_is_found_and_equal_arms_are_not_told_apart(trainer, tmp_path):
    trainer.skill = {("rmib", "test"): 0.95, ("ib", "dev"): 0.95}
    found = kmatch.compare(DATA, tmp_path, ["rmib", "ib"])
    assert found == json.loads((tmp_path / "comparison.json").read_text())
    assert found["best_on_dev"] == "ib"
    rmib, ib, control = (found["arms"][a]["test"]["accuracy"] for a in ("rmib", "ib", "control"))
    runs = [read_report(tmp_path / f"rmib/seed{seed}")["test"]["accuracy"] for seed in range(3)]
    assert rmib["runs"] == runs and rmib["sd"] == pytest.approx(statistics.stdev(runs))
    assert rmib["gain"]["difference"] == pytest.approx(statistics.mean(runs) - control["mean"])
    assert (rmib["gain"]["outcome"], ib["gain"]["outcome"]) == ("better", "unclear")
    page = inert_text((tmp_path / "comparison.html").read_text())
    assert "rmib is better than control" in page and "ib against control is undecided" in page
    assert found["cautions"] == []


def test_a_stopped_comparison_is_balanced_and_resumes_and_grows(trainer, tmp_path):
    trainer.stop_after = 3
    with pytest.raises(KeyboardInterrupt):
        kmatch.compare(DATA, tmp_path, ["ib"], seeds=2)
    assert trainer.calls == [("control", 0), ("ib", 0), ("control", 1)]
    so_far = json.loads((tmp_path / "comparison.json").read_text())
    assert [arm["seeds"] for arm in so_far["arms"].values()] == [[0], [0]]
    assert "One seed" in so_far["cautions"][0]
    trainer.stop_after = None
    kmatch.compare(DATA, tmp_path, ["ib", "rmib"], seeds=2)
    assert trainer.calls[3:] == [("rmib", 0), ("ib", 1), ("rmib", 1)]


def test_a_margin_gives_equivalence_and_added_seeds_need_a_wider_interval(trainer, tmp_path):
    first = kmatch.compare(DATA, tmp_path, ["ib"], seeds=3, margin=0.2)
    assert first["arms"]["ib"]["test"]["accuracy"]["gain"]["verdict"] == "equivalent"
    page = inert_text((tmp_path / "comparison.html").read_text())
    assert "ib is equivalent to control, within 20 points" in page
    assert kmatch.compare(DATA, tmp_path, ["ib"], seeds=3)["confidence"] == 0.95
    second = kmatch.compare(DATA, tmp_path, ["ib"], seeds=4)
    assert (second["looks"], second["confidence"]) == ([3, 4], 1 - 0.05 / 4)
    assert "98.8% intervals" in second["cautions"][0]


def test_finished_seeds_that_are_left_out_are_mentioned(trainer, tmp_path, capsys):
    kmatch.compare(DATA, tmp_path, ["ib"], seeds=3)
    assert "left out" not in capsys.readouterr().err
    found = kmatch.compare(DATA, tmp_path, ["ib"], seeds=1)
    assert "more seeds than 1" in " ".join(capsys.readouterr().err.split())
    assert not any("98.8%" in caution for caution in found["cautions"])


def test_an_arm_that_gives_one_label_to_all_is_named(trainer, tmp_path):
    # Right on each match and wrong on each other pair: it always says yes.
    trainer.skill = {("ib", "dev"): DATA.dev.label_ids(DATA.labels)}
    (caution,) = kmatch.compare(DATA, tmp_path, ["ib"], seeds=2)["cautions"]
    assert caution.startswith("Runs of ib give every dev pair the same label")


def test_a_stopped_comparison_gives_no_verdict_and_uses_up_no_look(trainer, tmp_path):
    trainer.skill, trainer.stop_after = {("rmib", "test"): 0.95}, 6
    with pytest.raises(KeyboardInterrupt):
        kmatch.compare(DATA, tmp_path, ["rmib"], seeds=5)
    so_far = json.loads((tmp_path / "comparison.json").read_text())
    gain = so_far["arms"]["rmib"]["test"]["accuracy"]["gain"]
    assert (gain["outcome"], gain["verdict"], so_far["looks"]) == ("better", "undecided", [])
    page = inert_text((tmp_path / "comparison.html").read_text())
    assert "wait for all 5 seeds, and this is after 3" in page
    assert kmatch.compare(DATA, tmp_path, ["rmib"], seeds=3)["confidence"] == 0.95
    assert kmatch.compare(DATA, tmp_path, ["rmib"], seeds=2)["confidence"] == 1 - 0.05 / 4


def test_settings_that_another_process_cannot_rebuild_are_explained(trainer, tmp_path):
    class Homebound(int):
        def __reduce__(self):
            return int, ("no number",)

    arms = {f"h{n}": Settings(encoder_options={"hidden": Homebound(n)}) for n in (4, 8)}
    with pytest.raises(InputError, match="module that the script imports"):
        kmatch.compare(DATA, tmp_path, arms, seeds=1, jobs=2)


def test_runs_side_by_side_are_those_made_in_turn(trainer, tmp_path, monkeypatch):
    def train(folder, *given):
        data, settings = pickle.loads(pickle.dumps(given))  # As they reach another process.
        trainer(data, folder.path, settings)

    monkeypatch.setattr("kmatch.comparison.side_by_side.train_in", train)
    arms = {"ib": Settings(objectives=[kmatch.objectives.Compression(0.5)])}
    with mock.patch.dict(os.environ), joblib.parallel_config("threading"):
        together = kmatch.compare(DATA, tmp_path / "together", arms, seeds=2, jobs=2)
    assert together == kmatch.compare(DATA, tmp_path / "in_turn", arms, seeds=2)


def test_finished_runs_are_compared_without_tensorflow(trainer, tmp_path):
    found = kmatch.compare(DATA, tmp_path, ["ib"], seeds=1)
    (tmp_path / "comparison.json").unlink()
    script = (
        "import sys, kmatch; from tests.comparison.made_up import DATA;"
        "kmatch.compare(DATA, sys.argv[1], ['ib'], seeds=1);"
        "assert not {'keras', 'tensorflow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert json.loads((tmp_path / "comparison.json").read_text()) == found


def test_faults_are_named_before_anything_is_trained(trainer, tmp_path):
    kmatch.compare(DATA, tmp_path, {"old": Settings(), "other": Settings(epochs=1)}, seeds=1)
    (tmp_path / "file").touch()
    for arms, says in (
        ({"old": Settings(epochs=2)}, "holds another run: epochs"),
        ({"late": Settings(vectors="missing.txt")}, "missing.txt"),
        ({"late": Settings(positive_label="no")}, "different labels"),
        ({"file": Settings()}, "is a file"),
    ):
        with pytest.raises(InputError, match=says):
            kmatch.compare(DATA, tmp_path, {"new": Settings(), **arms})
    (tmp_path / "old/seed0/scores.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match=r"scores\.npz is missing or damaged"):
        kmatch.compare(DATA, tmp_path, {"new": Settings(), "old": Settings()})
    assert trainer.calls == [("old", 0), ("other", 0)]


def test_what_weakens_a_comparison_is_said(trainer, tmp_path):
    data = dataclasses.replace(DATA, test=None, name=HOSTILE)
    arms = {
        "a": Settings(epochs=2),
        "b": Settings(epochs=3),
        "c": Settings(epochs=2, monitor="macro_f1"),
        "d": Settings(epochs=2, encoder_options={HOSTILE: HOSTILE}),
    }
    found = kmatch.compare(data, tmp_path, arms, seeds=1)
    page = inert_text((tmp_path / "comparison.html").read_text())
    assert found["headline"] == {"split": "dev", "metric": "accuracy"} and page.count(SHOWN) == 4
    for words in ("flatters", "One seed", "epochs 3 and 2", "macro_f1 and accuracy", "up to 14%"):
        assert words in page


def test_an_older_run_differs_only_where_it_does_and_a_teachers_leak_is_said(trainer, tmp_path):
    kmatch.compare(DATA, tmp_path, ["ib"], seeds=1)
    report = read_report(tmp_path / "ib/seed0")
    del report["settings"]["mine"]
    report["teacher"] = {"name": "big", "leak": "It has seen dev."}
    (tmp_path / "ib/seed0/report.json").write_text(json.dumps(report))
    assert "It has seen dev." in kmatch.compare(DATA, tmp_path, ["ib"], seeds=1)["cautions"]
    assert sorted(hparams_view(tmp_path)[0]) == ["arm", "objectives", "seed"]


def test_new_seeds_of_an_older_comparison_keep_each_arms_weights(trainer, tmp_path, monkeypatch):
    kmatch.compare(DATA, tmp_path, ["ib", "rmib"], seeds=1)
    for path in tmp_path.glob("*/seed0/run.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 2}))
    kept = {}

    def train(folder, data, settings):
        kept.update(folder.kept_defaults["objective_options"])
        trainer(data, folder.path, settings)

    monkeypatch.setattr("kmatch.comparison.side_by_side.train_in", train)
    kmatch.compare(DATA, tmp_path, ["ib", "rmib"], seeds=2)
    assert kept == {"ib": {"weight": 0.02}, "rmib": {"a1": 0.02, "a2": 0.02, "a3": 0.02}}


def test_runs_that_missed_the_default_vectors_are_not_compared(trainer, tmp_path):
    kmatch.compare(DATA, tmp_path, ["ib"], seeds=1)
    report = read_report(tmp_path / "ib/seed0")
    report["settings"]["vectors"] = None
    (tmp_path / "ib/seed0/report.json").write_text(json.dumps(report))
    with pytest.raises(InputError, match=r"vectors differ.* none in .*ib.seed0"):
        kmatch.compare(DATA, tmp_path, ["ib"], seeds=1)


def test_ranking_is_compared_over_groups(trainer, tmp_path):
    grouped = {
        name: pairs.replace(groups=[f"{name}{row // 4}" for row in range(len(pairs))])
        for name, pairs in (("dev", DATA.dev), ("test", DATA.test))
    }
    found = kmatch.compare(dataclasses.replace(DATA, **grouped), tmp_path, ["ib"], seeds=2)
    ib, control = found["arms"]["ib"]["test"], found["arms"]["control"]["test"]
    assert found["headline"]["metric"] == "map"
    for metric in ("map", "mrr", "accuracy", "macro_f1"):
        gain = ib[metric]["gain"]
        assert gain["units"] == 50
        assert gain["difference"] == pytest.approx(ib[metric]["mean"] - control[metric]["mean"])


@eagerly()
def test_real_runs_are_compared_and_each_is_one_row_in_tensorboard(tmp_path):
    tiny = {"hidden": 4, "blocks": 1, "convs": 1}
    ib = Settings(
        objectives=[kmatch.objectives.Compression(0.5)],
        encoder_options=tiny,
        epochs=1,
        batch_size=64,
    )
    found = kmatch.compare(DATA, tmp_path, {"ib": ib}, seeds=1)
    assert found["arms"]["ib"]["test"]["accuracy"]["gain"]["units"] == 200
    reports = [read_report(tmp_path / arm / "seed0") for arm in ("control", "ib")]
    assert reports[0]["training"]["weights"] == reports[1]["training"]["weights"]

    columns, rows = hparams_view(tmp_path)
    assert sorted(columns) == ["arm", "objectives", "seed"]
    assert [row["name"] for row in rows] == ["control/seed0", "ib/seed0"]
    for row, arm, report in zip(rows, found["arms"], reports, strict=True):
        assert (row["hparams"]["arm"], row["hparams"]["seed"]) == (arm, 0)
        figures = {each["name"]["tag"]: each["value"] for each in row["metricValues"]}
        assert figures["final/test_accuracy"] == pytest.approx(report["test"]["accuracy"])


def test_the_manuals_example_runs(trainer, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs/comparing.md").read_text("utf-8")
    rows = map(",".join, zip(DATA.test.texts1, DATA.test.texts2, DATA.test.labels, strict=True))
    (tmp_path / "samples").mkdir()
    (tmp_path / "samples/pairs.csv").write_text("text1,text2,label\n" + "\n".join(rows))
    monkeypatch.chdir(tmp_path)
    exec(manual.split("```python\n")[1].split("```")[0], {})
    assert "'verdict': 'undecided'" in capsys.readouterr().out
