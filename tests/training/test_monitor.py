import dataclasses
import json

import pytest

import kmatch
from kmatch import InputError, Settings
from kmatch.data import Pairs, Splits
from kmatch.training import defaults
from kmatch.training.folder import Progress
from kmatch.training.keeper import Keeper
from tests.evaluation.made_up import overlapping
from tests.speed import eagerly

LABELS = ("no", "yes")


def with_labels(labels, names=LABELS):
    pairs = Pairs(["a"] * len(labels), ["b"] * len(labels), labels)
    return Splits(pairs, pairs, None, names, "made up")


def monitor(data, **settings):
    given = Settings(**settings)
    return dataclasses.replace(given, **defaults.for_data(given, data)).monitor


def test_f1_is_the_monitor_when_under_a_quarter_of_the_labelled_pairs_match():
    assert monitor(with_labels(["yes"] * 24 + ["no"] * 76)) == "f1"
    assert monitor(with_labels(["yes"] * 25 + ["no"] * 75 + [None] * 50)) == "accuracy"
    assert monitor(with_labels(["yes"] * 90 + ["no"] * 10)) == "accuracy"
    assert monitor(with_labels(["yes"] * 90 + ["no"] * 10), positive_label="no") == "f1"


def test_rare_matches_give_way_to_groups_drawn_negatives_and_explicit_settings():
    rare = with_labels(["yes"] + ["no"] * 9)
    assert monitor(rare, monitor="accuracy") == "accuracy"
    assert monitor(rare, class_weight="balanced") == "macro_f1"
    assert monitor(dataclasses.replace(rare, dev=rare.dev.replace(groups=["q"] * 10))) == "map"
    matches = rare.train.replace(labels=None, negatives="random")
    drawn = dataclasses.replace(rare, train=matches, labels=("no_match", "match"))
    assert monitor(drawn, positive_label="no_match") == "accuracy"


def test_f1_needs_two_classes():
    three = with_labels(["a"] * 9 + ["b", "c"], ("a", "b", "c"))
    assert monitor(three) == "accuracy"
    with pytest.raises(InputError, match="f1 needs two classes"):
        monitor(three, monitor="f1")


@eagerly()
def test_a_run_on_rare_matches_is_chosen_and_reported_by_f1_and_says_so(tmp_path, capsys):
    rows = [row for row in range(100) if row % 2 == 0 or row % 10 == 1]
    data = Splits(*(overlapping(100, seed).take(rows) for seed in range(3)), LABELS, "made up")
    settings = Settings(epochs=2, batch_size=30, encoder_options={"hidden": 4, "blocks": 1})
    report = kmatch.train(data, tmp_path, settings)
    assert 'Matches are rare (16.7% of the training pairs are "yes")' in capsys.readouterr().err
    assert report["headline"] == {"split": "test", "metric": "f1"}
    assert report["dev"]["f1"] == max(row["dev_f1"] for row in report["training"]["history"])
    assert json.loads((tmp_path / "run.json").read_bytes())["chosen"]["monitor"] == "f1"


@pytest.mark.parametrize(("is_averaged", "kept"), [(False, 1), (True, 2)])
def test_averaged_checkpoints_that_tie_within_noise_go_by_log_loss(is_averaged, kept):
    keeper = Keeper.__new__(Keeper)
    keeper.monitor, keeper.dev, keeper.progress = "accuracy", range(400), Progress()
    for accuracy, loss in ((0.80, 0.5), (0.866, 0.36), (0.86, 0.33), (0.85, 0.30)):
        keeper.progress.history.append({"dev_accuracy": accuracy, "dev_log_loss": loss})
        if keeper._is_better(keeper.progress.history[-1], is_averaged):
            keeper.progress.best = len(keeper.progress.history) - 1
    assert keeper.progress.best == kept
