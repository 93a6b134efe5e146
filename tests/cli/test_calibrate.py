import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest

import kmatch
from kmatch.exporting import metadata
from kmatch.model.saved import Saved
from kmatch.model.scoring import score
from tests.made_up import pairs_of


@pytest.fixture(scope="module")
def checked(model, splits, tmp_path_factory):
    """Three trained pairs, then 200 that match if the model puts them in its top 60 but for two."""
    pairs = pairs_of(200)
    places = np.argsort(np.argsort(-score(model, pairs).probabilities[:, model.positive]))
    labels = np.where((places < 60) & (places != 55) & (places != 56), "same", "different")
    frame = pandas.DataFrame({"text1": pairs.texts1, "text2": pairs.texts2, "label": labels})
    path = tmp_path_factory.mktemp("checked") / "checked.csv"
    pandas.concat([pandas.read_csv(splits / "train.csv")[:3], frame]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def strict(cli, run, checked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    source = shutil.copytree(run, folder / "run")
    (source / "extra").mkdir()
    (source / "extra" / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in source.rglob("*") if path.is_file()}
    result = cli("calibrate", source, checked, "--out", folder / "out", "--min-precision", 0.95)
    assert result.code == 0, result.err
    assert before == {path: path.read_bytes() for path in source.rglob("*") if path.is_file()}
    return folder / "out", result


def test_the_new_run_is_whole_and_tells_the_truth(cli, strict, model, checked):
    out, result = strict
    assert "Leaving out 3 of 203 pairs" in result.err
    assert "100.0 (" in result.out and "94.8 (" in result.out and "at least 95%" in result.out
    assert (out / "extra" / "notes.txt").read_text() == "mine"
    report = json.loads((out / "report.json").read_bytes())
    assert report["calibrated"]["requirement"]["minimum"] == 0.95
    assert "test" not in report and "at least 95%" in (out / "report.html").read_text("utf-8")
    rows = cli("predict", out, checked, "--json").records()[3:]
    assert sum(row["label"] == "same" for row in rows) == 55 == report["dev"]["confusion"][1][1]
    described = metadata.describe(kmatch.load(out, compile=False), out)
    assert described["threshold"] == report["training"]["threshold"]
    assert described["temperature"] == model.calibration.temperature
    assert described["figures"]["recall"] == 55 / 58


def test_the_new_run_remembers_its_pairs(cli, strict, run, checked, splits, write):
    more = write("a.csv", checked.read_text() + "new,words,same\n")
    found = cli("evaluate", strict[0], more, "--json").record()
    assert (found["trained_rows"], found["calibrated_rows"], found["rows"]) == (3, 200, 1)
    assert (
        "trained or calibrated on" in cli("evaluate", run, checked, "--against", strict[0]).error()
    )
    assert "holds a calibrated run" in cli("train", splits, "--out", strict[0]).error()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--min-precision", 0.99], "takes at least 230, and the data has 58"),
        (["--min-precision", 0.96], "55 of 55 accepted pairs are matches, which supports 95.8%"),
        (["--min-recall", 95], "between 0 and 1"),
        (["--min-recall", 0.9, "--min-precision", 0.9], "one requirement"),
    ],
)
def test_what_cannot_be_shown_writes_nothing(cli, run, checked, tmp_path, flags, words):
    assert words in cli("calibrate", run, checked, "--out", tmp_path / "out", *flags).error()
    assert not any(tmp_path.iterdir())


def test_a_model_with_no_record_is_certified_only_on_the_users_word(cli, run, checked, tmp_path):
    bare = shutil.copy(run / "model.keras", tmp_path / "bare.keras")
    command = "calibrate", bare, checked, "--out", tmp_path / "out", "--min-recall", 0.5
    assert "no full record" in cli(*command).error()
    assert cli(*command, "--unseen").code == 0


def test_a_run_that_knows_no_fields_is_not_certified_on_a_guess(cli, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "2"
    frame = pandas.read_csv(stored / "pairs.csv").set_axis(["name_a", "name_b", "label"], axis=1)
    frame.assign(brand_a="one", brand_b="two").to_csv(records := tmp_path / "a.csv", index=False)
    flags = "--out", tmp_path / "out", "--min-precision", 0.9
    assert "no record of the columns" in cli("calibrate", stored / "run", records, *flags).error()


def test_other_refusals(cli, run, three_classes, checked, splits, write, tmp_path):
    def error(source, data, out=tmp_path / "out"):
        return cli("calibrate", source, data, "--out", out, "--min-precision", 0.9).error()

    matches = write("a.csv", "text1,text2\nbax ben,ben bax\nkip kot,kot kip\nrum pen,pen rum\n")
    assert "holds only matches" in error(run, matches)
    assert "has 3 classes" in error(three_classes, checked)
    assert "every pair is one that" in error(run, splits / "train.csv")
    assert "exists already" in error(run, checked, tmp_path)
    assert "stays as it is" in error(run, checked, run / "inside")


def test_a_failure_while_writing_leaves_nothing(cli, run, checked, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Saved, "save_with", fail)
    assert "No space" in cli("calibrate", run, checked, "--out", tmp_path / "out").error()
    assert not any(tmp_path.iterdir())


def test_with_no_requirement_the_same_splits_give_trainings_result(cli, training, splits, tmp_path):
    found = cli("calibrate", training[0], splits, "--out", tmp_path, "--json").record()
    trained = training[1].record()
    assert found["training"]["temperature"] == pytest.approx(trained["training"]["temperature"])
    assert found["test"]["confusion"] == trained["test"]["confusion"]


def test_python_takes_rows_and_a_bare_file_of_three_classes(three_classes, tmp_path, capsys):
    pairs = pairs_of(30)
    rows = list(zip(pairs.texts1, pairs.texts2, [1, 2, 3] * 10, strict=True))
    report = kmatch.calibrate(three_classes, rows, tmp_path)
    kmatch.print_report(report)
    printed = capsys.readouterr()
    assert "no full record" in printed.err and "The temperature is" in printed.out
    assert report["calibrated"]["threshold"] is None and Saved(tmp_path).report == report
