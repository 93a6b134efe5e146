import json

import pytest

import kmatch


@pytest.fixture
def given(monkeypatch):
    """The data and settings that the command comes to. Nothing is trained."""
    calls = {}
    monkeypatch.setattr(
        "kmatch.api.training.train_on",
        lambda data, out, settings: calls.update(data=data, settings=settings),
    )
    return calls


def test_json_is_the_stored_report_and_nothing_else(training, model):
    run, result = training
    assert result.record() == json.loads((run / "report.json").read_text())
    assert model.encoder.preprocessor.max_length == 8


def test_the_same_command_again_prints_the_report_for_people(cli, run, splits):
    flags = ["--epochs", 1, "--max-length", 8, "--batch-size", 16, "--seed", 3]
    result = cli("train", splits, "--out", run, *flags)
    assert result.code == 0
    assert "TF-IDF" in result.out and "different" in result.out


def test_an_empty_cell_stops_training_before_it_starts(cli, inputs, tmp_path):
    error = cli("train", inputs / "empty-cell.csv", "--out", tmp_path / "run").error()
    assert 'line 3: column "text2" is empty' in error and "--skip-bad-rows" in error
    assert not (tmp_path / "run").exists()


def test_bad_rows_can_be_skipped_aloud(cli, given, inputs, tmp_path):
    result = cli("train", inputs / "empty-cell.csv", "--out", tmp_path, "--skip-bad-rows", "--json")
    assert len(given["data"].train) + len(given["data"].dev) == 3
    assert "3 pairs" in result.err and "left out 1 row, at line 3" in result.err


def test_matches_get_negatives_aloud(cli, given, inputs, tmp_path):
    pairs = inputs / "positives-only.csv"
    result = cli("train", pairs, "--out", tmp_path, "--negatives", "hard", "--json")
    assert given["data"].train.negatives == "hard"
    assert "hard negatives are drawn" in result.err


def test_every_flag_reaches_the_settings(cli, given, splits, tmp_path):
    flags = (
        "--preset hf://some/model --objective rmib --objective TIM-word --epochs 4 --seed 7 "
        "--symmetric --class-weight balanced --positive-label same --batch-size 5 --json "
        "--learning-rate 1e-4 --max-length 64 --monitor macro_f1 --precision mixed_bfloat16"
    )
    files = [splits / "dev.csv", "--dev", splits / "test.csv", "--test", splits / "train.csv"]
    cli("train", *files, "--out", tmp_path, *flags.split())
    assert given["settings"] == kmatch.Settings(
        encoder="bert",
        preset="hf://some/model",
        objectives=["rmib", "tim-word"],
        epochs=4,
        seed=7,
        symmetric=True,
        class_weight="balanced",
        positive_label="same",
        batch_size=5,
        learning_rate=1e-4,
        encoder_options={"max_length": 64},
        monitor="macro_f1",
        precision="mixed_bfloat16",
    )
    data = given["data"]
    assert (len(data.train), len(data.dev), len(data.test)) == (30, 40, 160)


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--encoder lstm", "re2, esim, bert, sbert"),
        ("--epochs 0", "--epochs"),
        ("--learning-rate nan", "above zero"),
        ("--encoder esim --preset hf://some/model", "A preset is for bert and sbert"),
        ("--positive-label maybe", "different, same"),
    ],
)
def test_a_bad_flag_is_explained(cli, splits, tmp_path, flags, says):
    assert says in cli("train", splits, "--out", tmp_path, *flags.split()).error()


def test_ctrl_c_exits_quietly(cli, splits, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setitem(vars(kmatch), "train", interrupted)
    result = cli("train", splits, "--out", tmp_path)
    assert (result.code, result.error()) == (130, "Interrupted.")
