import dataclasses
import importlib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import kmatch
from kmatch.training import tuning
from tests.made_up import pairs_of
from tests.speed import eagerly

SETS = ["sick", "scitail", "wikiqa", "snli", "quora"]
DATA = kmatch.data.Splits(pairs_of(48), pairs_of(9, 1), pairs_of(9, 2), ("no", "yes"), "made up")


@pytest.fixture(autouse=True)
def beside_the_recipes(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "recipes")
    monkeypatch.chdir(tmp_path)


def invoke(recipe, arguments):
    app = typer.Typer()
    app.command()(importlib.import_module(recipe).main)
    return CliRunner().invoke(app, arguments.split(), catch_exceptions=False)


@pytest.fixture
def settings_of(monkeypatch):
    """The settings that a recipe would train with."""

    def run(recipe, arguments):
        seen = []
        monkeypatch.setattr(kmatch.data, "load", lambda _: DATA)
        monkeypatch.setattr(f"{recipe}.train_and_export", lambda *given: seen.append(given[1]))
        assert invoke(recipe, arguments).exit_code == 0
        return seen[0]

    return run


def weights(settings):
    return [part.weight for part in settings.objectives[0].parts()]


def test_the_first_command_trains_on_the_built_in_corpus_and_exports(monkeypatch, tmp_path):
    from kmatch.data import docstrings

    corpus = docstrings.read().take(slice(80))
    monkeypatch.setattr(docstrings, "read", lambda: corpus)
    train = eagerly()(kmatch.train)

    def train_in_few_steps(data, out, settings):
        return train(data, out, dataclasses.replace(settings, batch_size=64))

    monkeypatch.setattr(kmatch, "train", train_in_few_steps)
    result = invoke("train_tim", "--mode segment --epochs 1")
    assert result.exit_code == 0
    assert "built-in corpus" in result.stderr
    assert "TF-IDF" in result.stdout
    assert (tmp_path / result.stdout.split()[-1] / "saved_model.pb").exists()
    assert list(tmp_path.glob("runs/tim-segment-docstrings-seed0/logs/*tfevents*"))


def test_paper_gives_tim_the_published_settings(settings_of):
    settings = settings_of("train_tim", "--mode word --dataset snli --paper -M 3")
    assert (settings.batch_size, settings.learning_rate) == (512, 0.002)
    assert settings.encoder_options["hidden"] == 150
    assert settings.encoder_options["exact_match"] is False
    assert (settings.objectives[0].weight, settings.objectives[0].map_size) == (1, 3)


@pytest.mark.parametrize("encoder", ["re2", "esim", "bert", "sbert"])
def test_every_cell_of_rmibs_table_has_settings(encoder, settings_of):
    for name in SETS + (["mrpc", "rte", "wnli"] if "bert" in encoder else []):
        settings = settings_of("train_rmib", f"--encoder {encoder} --dataset {name} --paper")
        assert settings.batch_size and settings.learning_rate and settings.epochs
        assert set(weights(settings)) <= {0.01, 0.02, 0.03}
        if not settings.is_transformer:
            getattr(kmatch.encoders, encoder.upper()).from_pairs(
                DATA.dev, **settings.encoder_options
            )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", [0.02, 0.02, 0.02]),
        ("--encoder bert --dataset sick", [0.03, 0.01, 0.02]),
        ("--objective ib", [0.02, 0, 0]),
        ("--objective control", [0, 0, 0]),
        ("--weights 0.1 0.2 0.3 --without interaction", [0.1, 0, 0.3]),
    ],
)
def test_flags_set_rmibs_weights(arguments, expected, settings_of):
    assert weights(settings_of("train_rmib", arguments)) == expected


def test_the_search_tries_27_points_without_test_data(settings_of, monkeypatch):
    tried = []

    def train(data, out, settings):
        assert data.test is None
        tried.append(out)
        a1, a2, a3 = weights(settings)
        dev = {"accuracy": a1 - a2 - abs(a3 - 0.02), "log_loss": 1}
        return {"headline": {"metric": "accuracy"}, "dev": dev}

    monkeypatch.setattr(tuning, "train", train)
    assert weights(settings_of("train_rmib", "--search")) == [0.03, 0.01, 0.02]
    assert len(set(tried)) == 27


def test_a_set_that_no_paper_has_is_refused_plainly():
    result = invoke("train_rmib", "--paper --dataset mrpc")
    assert result.exit_code == 1
    assert "not on mrpc" in result.stderr
