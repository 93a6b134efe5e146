import dataclasses
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import kmatch
from kmatch import InputError, KmatchError, Settings, cli
from kmatch.data import Splits
from kmatch.training import defaults, keeper, trainer
from kmatch.training.folder import RunFolder
from kmatch.training.schedule import WarmupDecay
from tests.made_up import pairs_of
from tests.speed import eagerly

LABELS = ("no", "yes")
DATA = Splits(pairs_of(96), pairs_of(40, 1), pairs_of(40, 2), LABELS, "made up")
TINY = {"hidden": 8, "blocks": 1, "convs": 1}
# Half the graph, for tests of what does not depend on the encoder.
EXACT = {"encoder_options": {**TINY, "soft_match": False}, "vectors": None}
SETTINGS = Settings(
    encoder_options=TINY,
    objectives=[kmatch.objectives.TIM("segment", units=8), "rmib"],
    epochs=8,
    batch_size=16,
    learning_rate=0.02,
)
# Each kill costs a new process, so the default is one. KMATCH_KILLS asks for more.
KILLS = int(os.environ.get("KMATCH_KILLS", "1"))


def train_in_two_rounds_a_pass(out):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "_ROUND_PAIRS", 48)
        return kmatch.train(DATA, out, SETTINGS)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return out, train_in_two_rounds_a_pass(out)


def test_a_run_leaves_its_best_model_and_its_report(run):
    out, report = run
    names = {path.name for path in out.iterdir()} - {".lock"}
    assert names == {"model.keras", "logs", "report.json", "report.html", "run.json", "scores.npz"}
    history = report["training"]["history"]
    assert [logs["epoch"] for logs in history[:3]] == [0.5, 1, 1.5]
    assert report["dev"]["accuracy"] == max(logs["dev_accuracy"] for logs in history) > 0.8


def test_tensorboard_gets_every_term_the_settings_and_the_alignment(run):
    events = EventAccumulator(str(run[0] / "logs")).Reload()
    assert set(events.PluginTagToContent("scalars")) >= {
        *(f"train/{name}" for name in ("loss", "task", "kl", "interaction", "tim_segment1")),
        *("information/segment1", "information/segment2", "dev/accuracy", "dev/macro_f1"),
        *("run/learning_rate", "run/pairs_per_second", "weight/kl", "weight/tim_segment1"),
    }
    assert len(events.PluginTagToContent("images")) == 3
    assert b"hidden" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]


def test_a_killed_run_resumes_to_the_same_weights(run, tmp_path):
    code = (
        "import gc; gc.disable(); from tests.training.test_run import *;"
        "from tests.speed import optimise_graphs; optimise_graphs(False);"
        "train_in_two_rounds_a_pass(sys.argv[1])"
    )
    checkpoint, draw = tmp_path / "checkpoint.npz", random.Random(0)

    def stamp():
        return checkpoint.stat().st_mtime_ns if checkpoint.exists() else None

    for _ in range(KILLS):
        before = stamp()
        with subprocess.Popen([sys.executable, "-c", code, tmp_path]) as process:
            while stamp() == before and process.poll() is None:
                time.sleep(0.01)
            time.sleep(draw.uniform(0, 0.7))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    report = train_in_two_rounds_a_pass(tmp_path)
    losses = [[logs["loss"] for logs in r["training"]["history"]] for r in (report, run[1])]
    assert losses[0] == losses[1]
    resumed, unbroken = (kmatch.load(out).get_weights() for out in (tmp_path, run[0]))
    for ours, theirs in zip(resumed, unbroken, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_finished_run_is_not_trained_again(run, monkeypatch):
    monkeypatch.delattr(trainer, "run_training")
    assert kmatch.train(DATA, run[0], SETTINGS) == run[1]


def test_other_settings_or_data_are_refused(run):
    with pytest.raises(InputError, match="epochs was 8 and is now 9"):
        kmatch.train(DATA, run[0], dataclasses.replace(SETTINGS, epochs=9))
    with pytest.raises(InputError, match=r"the data differ \(dev\)"):
        kmatch.train(dataclasses.replace(DATA, dev=DATA.test), run[0], SETTINGS)


def test_a_newer_a_foreign_or_a_busy_folder_is_refused(run, tmp_path):
    shutil.copy(run[0] / "model.keras", tmp_path)
    with pytest.raises(InputError, match=r"no readable run\.json"):
        kmatch.train(DATA, tmp_path, SETTINGS)
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="has format 99"):
        kmatch.train(DATA, tmp_path, SETTINGS)
    busy = RunFolder(tmp_path, SETTINGS, DATA)
    with busy.locked(), pytest.raises(InputError, match="another process"):
        kmatch.train(DATA, tmp_path, SETTINGS)


def test_the_kept_model_is_the_best_epochs_even_after_ctrl_c_and_nan(tmp_path, monkeypatch, capsys):
    # 3% of the pairs match. After the first epoch the weights are spoiled, in two ways.
    data = Splits(pairs_of(600, 0, 0.03), pairs_of(200, 1, 0.03), None, LABELS, "rare")
    settings = Settings(
        **EXACT, epochs=4, batch_size=32, learning_rate=0.03, class_weight="balanced"
    )
    settings = dataclasses.replace(settings, weight_averaging=0.0)

    evaluate = keeper.Keeper.on_epoch_end

    def spoil(self, epoch, logs):
        output = self.model.head.output_layer
        if epoch == 2 and not resumed:
            raise KeyboardInterrupt
        if epoch:
            output.scale.assign(np.zeros(output.scale.shape))  # Every pair gets the same score.
        evaluate(self, epoch, logs)
        if epoch == 2:
            output.bias.assign([np.nan, 0.0])

    monkeypatch.setattr(keeper.Keeper, "on_epoch_end", spoil)
    resumed = False
    with pytest.raises(KeyboardInterrupt):
        kmatch.train(data, tmp_path, settings)
    assert "The same command resumes" in capsys.readouterr().err
    resumed = True
    with pytest.raises(KmatchError, match='the term "task" is not finite'):
        kmatch.train(data, tmp_path, settings)
    first, *later = RunFolder(tmp_path, settings, data).restore([]).history
    assert len(later) == 2
    assert all(logs["dev_macro_f1"] < first["dev_macro_f1"] for logs in later)

    rows = zip(data.dev.texts1, data.dev.texts2, data.dev.labels, strict=True)
    (tmp_path / "dev.csv").write_text("text1,text2,label\n" + "\n".join(map(",".join, rows)))
    with pytest.raises(SystemExit) as stop:
        cli.main(["evaluate", str(tmp_path), str(tmp_path / "dev.csv"), "--json"])
    assert not stop.value.code
    figures = json.loads(capsys.readouterr().out)
    for name in ("accuracy", "macro_f1", "log_loss"):
        assert figures[name] == first[f"dev_{name}"]
    assert set(figures["per_class"]) == {"no", "yes"}


def test_balanced_weights_make_a_rare_class_count_as_much_as_the_other(run):
    train = pairs_of(300, 0, 0.03)
    settings = Settings(batch_size=300, class_weight="balanced")
    ((_, labels, weights),) = trainer._training_feed(kmatch.load(run[0]), train, settings).by_length
    assert np.bincount(labels, weights) == pytest.approx([150, 150], 1e-5)


def test_the_rate_climbs_then_falls():
    linear, stepped = WarmupDecay(0.1, 2, 6, None), WarmupDecay(0.1, 0, 6, (0.5, 2))
    assert [float(linear(n)) for n in range(7)] == pytest.approx(
        [0.05, 0.1, 0.1, 0.075, 0.05, 0.025, 0]
    )
    assert [float(stepped(n)) for n in (0, 1, 2, 4, 99)] == pytest.approx(
        [0.1, 0.1, 0.05, 0.025, 6e-5]
    )


def test_ranking_learns_from_the_groups_that_have_an_answer(inputs):
    pairs = kmatch.data.read(inputs / "ranking.tsv")
    data = Splits(pairs, pairs, None, ("0", "1"), "ranking")
    assert defaults.for_data(Settings(), data)["monitor"] == "map"
    assert set(defaults.training_pairs(data, Settings()).groups) == {"q1", "q2"}
    assert defaults.training_pairs(data, Settings(monitor="accuracy")) == pairs


@eagerly()
def test_the_kept_model_is_the_moving_average_of_the_steps(tmp_path, monkeypatch):
    steps = []

    def record(self, batch, logs):
        steps.append(self.model.head.output_layer.direction.numpy())

    monkeypatch.setattr(keeper.StopOnNaN, "on_train_batch_end", record)
    data = Splits(pairs_of(40), pairs_of(8, 1), None, LABELS, "few")
    settings = Settings(**EXACT, epochs=1, batch_size=4, weight_averaging=0.5)
    kmatch.train(data, tmp_path, settings)
    assert len(steps) == 10
    average = steps[0]
    for weights in steps[1:]:
        average = 0.8 * average + 0.2 * weights
    assert np.abs(average - steps[-1]).max() > 1e-4
    np.testing.assert_allclose(
        kmatch.load(tmp_path).head.output_layer.direction, average, atol=1e-6
    )
