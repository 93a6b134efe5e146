"""A run that was trained with --columns reads those fields wherever it goes."""

import json

import pandas
import pytest

import kmatch
import kmatch_lite
from kmatch.model.saved import Saved
from kmatch.training import run as training_run
from tests.exporting.tiny import served
from tests.speed import eagerly

COLUMNS = "name_a+brand_a,name_b+brand_b,verdict"


@pytest.fixture(scope="module")
def frame(splits):
    """Records with a note that the model is not to read, and a misleading `label`."""
    pairs = pandas.read_csv(splits / "train.csv")
    frame = pandas.DataFrame({"verdict": pairs["label"], "label": "unchecked"})
    for mark, side in (("a", "text1"), ("b", "text2")):
        frame[[f"brand_{mark}", f"name_{mark}"]] = pairs[side].str.split(n=1, expand=True)
        frame[f"note_{mark}"] = pairs[side][::-1].to_numpy()
    return frame


@pytest.fixture(scope="module")
def records(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "records.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def trained(records):
    small = {"hidden": 8, "blocks": 1, "convs": 1}
    settings = kmatch.Settings(epochs=1, batch_size=64, encoder_options=small)
    with eagerly():
        kmatch.train(kmatch.data.load(records, columns=COLUMNS), records.parent / "run", settings)
    return records.parent / "run"


@pytest.fixture(scope="module")
def loaded(trained):
    return kmatch.load(trained, compile=False)


@pytest.fixture(scope="module")
def expected(loaded, frame):
    """The probabilities of "same", on texts that were joined by hand."""
    texts = tuple(list(frame[f"name_{mark}"] + " " + frame[f"brand_{mark}"]) for mark in "ab")
    return pytest.approx(loaded.predict(texts, verbose=0)[:, loaded.positive], abs=1e-4)


def test_predict_reads_the_fields_in_any_order(cli, trained, loaded, frame, expected, write):
    reversed_frame = frame[frame.columns[::-1]]
    rows = cli("predict", trained, write("a.csv", reversed_frame.to_csv(index=False)), "--json")
    assert [row["probabilities"]["same"] for row in rows.records()] == expected
    for table in (reversed_frame, reversed_frame.to_dict("list")):
        assert loaded.predict(table, verbose=0)[:, loaded.positive] == expected


@pytest.mark.parametrize("command", ["predict", "evaluate", "calibrate", "--init", "--teacher"])
def test_a_file_that_lacks_a_field_is_refused(cli, trained, frame, write, tmp_path, command):
    lacking = write("a.csv", frame.drop(columns=["brand_b", "label"]).to_csv(index=False))
    out = [] if command in ("predict", "evaluate") else ["--out", tmp_path / "out"]
    given = ["train", lacking, command, trained] if "-" in command else [command, trained, lacking]
    assert "the model reads the columns name_a+brand_a,name_b+brand_b" in cli(*given, *out).error()


@pytest.mark.parametrize("flag", ["--init", "--teacher"])
def test_a_new_run_reads_the_older_models_fields(
    cli, trained, loaded, records, tmp_path, monkeypatch, flag
):
    def stop(folder, data, settings):
        raise kmatch.KmatchError(json.dumps(data.train.fields.as_json()))

    monkeypatch.setattr(training_run, "train_in", stop)
    error = cli("train", records, flag, trained, "--out", tmp_path / "out").error()
    assert json.loads(error.removeprefix("Error: ")) == loaded.fields.as_json()


def test_calibrate_knows_the_training_rows_and_reads_no_other_fields(
    cli, trained, records, tmp_path
):
    result = cli("calibrate", trained, records, "--out", tmp_path / "a", "--json")
    trained_rows = Saved(trained).report["training"]["rows"]
    assert result.record()["calibrated"]["left_out_rows"] == trained_rows > 100
    assert Saved(tmp_path / "a").fields == Saved(trained).fields
    other = ["--columns", "name_a,name_b,verdict", "--out", tmp_path / "b"]
    assert "the model reads" in cli("calibrate", trained, records, *other).error()


def test_fit_on_a_table_keeps_its_fields(loaded, frame):
    model = kmatch.Matcher.from_config(loaded.get_config() | {"fields": None})
    model.compile(run_eagerly=True)
    model.fit(kmatch.data.read(frame[:4], columns=COLUMNS), verbose=0)
    assert model.fields == loaded.fields


@pytest.mark.slow
def test_exports_know_the_fields(cli, trained, loaded, frame, records, expected, tmp_path):
    sides = {"text1": ["name_a", "brand_a"], "text2": ["name_b", "brand_b"]}
    for format in ("tf_saved_model", "onnx"):
        loaded.export(tmp_path / format, format, check=False)
        assert cli("inspect", tmp_path / format, "--json").record()["fields"] == sides
    with served(tmp_path / "tf_saved_model") as ask:
        answer = ask("field_names", text=[""])
    assert {side: names[0].astype(str).tolist() for side, names in answer.items()} == sides
    assert kmatch_lite.load(tmp_path / "onnx").predict(frame)[:, loaded.positive] == expected
    rows = cli("predict", tmp_path / "onnx", records, "--json").records()
    assert [row["probabilities"]["same"] for row in rows] == expected
