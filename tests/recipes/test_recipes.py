import dataclasses
import importlib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import kmatch
from kmatch.training import defaults, tuning
from kmatch.training.catalogue import OBJECTIVES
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
        monkeypatch.setattr(f"{recipe}.train_and_export", lambda *given: seen.extend(given))
        assert invoke(recipe, arguments).exit_code == 0
        run.folders.append(seen[2])
        return seen[1]

    run.folders = []
    return run


def weights(settings):
    return [part.weight for part in settings.objectives[0].parts()]


def test_the_first_command_trains_on_the_built_in_corpus_and_exports(monkeypatch, tmp_path):
    from kmatch.datasets import docstrings

    corpus = [side[:80] for side in docstrings.read()]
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


@pytest.mark.parametrize(
    ("dataset", "published"),
    [
        ("snli", (150, 3, 2, "dense", "full", 512, 0.002, 2_048_000, [0.94, 256_000])),
        ("scitail", (200, 2, 3, "identity", "full", 128, 0.001, 0, [1.0, 128_000])),
        ("quora", (200, 2, 2, "dense", "abs_diff", 512, 0.0012, 0, [0.95, 128_000])),
        ("wikiqa", (200, 2, 3, "dense", "simple", 128, 0.001, 0, [0.95, 128_000])),
        ("sick", (200, 3, 3, "identity", "full", 128, 0.001, 0, [0.95, 128_000])),
    ],
)
def test_resolved_settings_are_the_published_table(dataset, published, settings_of):
    for recipe, keeps_symbols in (("train_tim", False), ("train_rmib", True)):
        given = settings_of(recipe, f"--dataset {dataset} --paper")
        x = dataclasses.replace(given, **defaults.for_data(given, DATA))
        options = {"classifier": "full"} | x.encoder_options
        sizes = [options[key] for key in ("hidden", "blocks", "convs", "alignment", "classifier")]
        assert (*sizes, x.batch_size, x.learning_rate, x.warmup_pairs, x.decay) == published
        assert (x.weight_decay, x.label_smoothing, x.weight_averaging) == (0, 0, 0)
        assert (options["dropout"], options["positions"], x.matches_softly) == (0.2, False, False)
        assert x.patience > 1000 and x.batch_tokens > x.batch_size * 10_000
        assert (options.get("filter_symbols") is False) == keeps_symbols


def test_only_the_paper_has_segments_of_indices(settings_of):
    def config(objective):
        return objective.get_config() | {"name": ""}

    (usual,), (paper,) = (
        settings_of("train_tim", flags).objectives for flags in ("", "--paper --dataset news")
    )
    assert usual.features == "vectors" and config(usual) == config(OBJECTIVES["tim-segment"].make())
    assert (paper.features, paper.map_size, paper.units) == ("indices", 10, 512) and paper.all_maps
    assert (paper.weight, paper.bound, paper.segment_size) == (1, "dv", 12)


def test_the_sweep_compares_the_papers_sizes_with_no_objective(monkeypatch):
    seen = {}
    monkeypatch.setattr(kmatch.data, "load", lambda _: DATA)
    monkeypatch.setattr(kmatch, "compare", lambda _, out, arms, seeds: seen.update(arms))
    assert invoke("train_tim", "--sweep --paper --dataset news").exit_code == 0
    assert not seen.pop("plain").objectives
    sizes = {(tim.segment_size, tim.map_size) for each in seen.values() for tim in each.objectives}
    assert sizes == {(12, 10), (20, 10), (20, 20), (6, 10), (6, 5)}
    refused = invoke("train_tim", "--sweep -D 3")
    assert refused.exit_code == 1 and "no -D" in refused.stderr


def test_the_papers_grids_have_a_folder_for_each_point(settings_of):
    for sizes in ("-D 12 -M 10", "-D 20 -M 10", "-D 20 -M 20", "-D 6 -M 10", "-D 6 -M 5"):
        for more in ("", "--weight 0.1", "--bound jsd"):
            settings_of("train_tim", f"--paper --dataset news {sizes} {more}")
    for point in ("0.01 0.02 0.03", "0.03 0.02 0.01"):
        for form in ("adapter", "adversarial"):
            settings_of(
                "train_rmib", f"--paper --dataset sick --weights {point} --inadequacy {form}"
            )
    assert len(set(settings_of.folders)) == 19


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
        ("", [None, None, None]),
        ("--paper --dataset sick", [0.02, 0.02, 0.02]),
        ("--paper --encoder bert --dataset sick", [0.03, 0.01, 0.02]),
        ("--objective ib", [None, 0, 0]),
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

    monkeypatch.setattr(tuning, "train_on", train)
    assert weights(settings_of("train_rmib", "--search")) == [0.03, 0.01, 0.02]
    assert len(set(tried)) == 27


def test_a_set_that_no_paper_has_is_refused_plainly():
    result = invoke("train_rmib", "--paper --dataset mrpc")
    assert result.exit_code == 1
    assert "not on mrpc" in result.stderr
