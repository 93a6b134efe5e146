import pytest

import kmatch
from kmatch.data import Pairs, Splits
from kmatch.training import defaults
from tests.made_up import pairs_of
from tests.speed import eagerly


def test_one_huge_row_changes_no_default():
    def chosen(last):
        train = pairs_of(40) + Pairs([last], ["a"], ["no"])
        return defaults.for_data(kmatch.Settings(), Splits(train, train, None, ("no", "yes"), ""))

    assert chosen("word " * 100_000) == chosen("word")


@eagerly()
def test_balanced_class_weights_leave_probabilities_calibrated(tmp_path):
    parts = [pairs_of(200, seed, 0.1) for seed in range(3)]
    # Texts that say nothing of the label, so that only the share of matches can be learnt.
    parts = [each.replace(labels=(["yes"] + ["no"] * 9) * 20) for each in parts]
    settings = kmatch.Settings(
        encoder_options={"hidden": 8, "blocks": 1, "convs": 1},
        vectors=None,
        epochs=1,
        batch_size=50,
        class_weight="balanced",
    )
    report = kmatch.train(Splits(*parts, ("no", "yes"), "made up"), tmp_path, settings)
    bins = report["test"]["calibration"]["bins"]
    mean = sum(part["rows"] * part["stated"] for part in bins) / 200
    assert mean == pytest.approx(0.1, abs=0.03)
