"""Models and runs of each format so far, with the scores they gave then. Never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import kmatch
from kmatch.comparison.run import finished_run
from kmatch.report.comparison import comparison_page, print_comparison
from kmatch.report.pages import report_page
from kmatch.report.terminal import print_report
from kmatch.store import index as index_file
from kmatch.store.runs import read_report
from kmatch.training.run_report import write_report
from tests.speed import eagerly

STORED = Path(__file__).with_name("stored")
MODELS = sorted(STORED.glob("*/*.keras"))
RUNS = sorted(STORED.glob("*/run"))
TINY = {"hidden": 4, "blocks": 1, "vector_width": 2}


def each_stored(name):
    found = sorted(STORED.glob(f"*/{name}"))
    return pytest.mark.parametrize("stored", found, ids=lambda path: path.parent.name)


def split_for(stored, data):
    return data.as_first_release() if stored.parent.name == "1" else data


def read_json(path):
    return json.loads(path.read_bytes())


def assert_holds(found, recorded):
    """Everything that was recorded is still there. Later versions may add keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value)
    else:
        assert found == pytest.approx(recorded, abs=1e-9)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_scores_as_it_did(path):
    recorded = json.loads(path.with_name("scores.json").read_text("utf-8"))
    model = kmatch.load(path)
    scores = model(model.feeder.from_strings(*recorded["texts"]))
    np.testing.assert_allclose(scores, recorded["scores"][path.stem], atol=1e-5)


@pytest.mark.parametrize("stored", RUNS, ids=lambda path: path.parent.name)
def test_a_stored_run_is_known_as_finished_and_scores_as_it_did(stored, tmp_path):
    run, data = shutil.copytree(stored, tmp_path / "run"), kmatch.data.load(stored / "../pairs.csv")
    settings = kmatch.Settings(epochs=2, encoder_options=TINY)
    assert finished_run(split_for(stored, data), run, settings)
    assert kmatch.train(data, run, settings) == json.loads((stored / "report.json").read_bytes())
    with np.load(stored / "scores.npz") as scores:
        expected = scores["dev_probabilities"]
    with eagerly():  # Resuming, below, runs each format's model as a graph.
        found = kmatch.load(run).predict(split_for(stored, data).dev)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@each_stored("awkward_scores.json")
def test_stored_models_score_awkward_text_as_they_did(stored):
    recorded = read_json(stored)
    for name, expected in recorded["scores"].items():
        model = kmatch.load(stored.with_name(f"{name}.keras"))
        scores = model(model.feeder.from_strings(*recorded["texts"]))
        np.testing.assert_allclose(scores, expected, atol=1e-5)


@each_stored("export")
def test_a_stored_export_answers_as_it_did(stored):
    recorded = read_json(stored.with_name("export_answers.json"))
    export = tf.saved_model.load(str(stored))
    text1, text2 = map(tf.constant, recorded["texts"])
    answers = export.signatures["serving_default"](text1=text1, text2=text2)
    assert answers.keys() == recorded["answers"].keys()
    for name, expected in recorded["answers"].items():
        if answers[name].dtype == tf.string:
            assert [label.decode() for label in answers[name].numpy()] == expected
        else:
            np.testing.assert_allclose(answers[name], expected, atol=1e-5)


@each_stored("run")
def test_a_stored_report_still_prints_and_renders(stored, tmp_path, capsys):
    report = read_report(stored)
    print_report(report)
    write_report(report, tmp_path)
    assert "TF-IDF" in capsys.readouterr().out
    assert "TF-IDF" in (tmp_path / "report.html").read_text("utf-8")


@each_stored("comparison")
def test_a_stored_comparison_has_the_same_figures_with_no_training(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "kmatch.comparison.side_by_side.train_in", lambda *_: pytest.fail("It trained.")
    )
    out, data = shutil.copytree(stored, tmp_path / "out"), kmatch.data.load(stored / "../pairs.csv")
    arms = {
        "slow": kmatch.Settings(epochs=1, encoder_options=TINY),
        "fast": kmatch.Settings(epochs=1, encoder_options=TINY, learning_rate=0.03),
    }
    recorded = read_json(stored / "comparison.json")
    del recorded["format_version"]
    found = kmatch.compare(data, out, arms, seeds=2)
    assert set(recorded.pop("cautions")) <= set(found["cautions"])  # Later versions may add some.
    assert_holds(found, recorded)
    print_comparison(found)
    assert "TF-IDF" in comparison_page(found)


def test_new_runs_in_an_old_comparison_get_the_defaults_that_it_began_with(tmp_path, monkeypatch):
    def stop_before_training(data, train, given, chosen, folder):
        raise InterruptedError(chosen)

    monkeypatch.setattr("kmatch.training.trainer.run_training", stop_before_training)
    out = shutil.copytree(STORED / "1/comparison", tmp_path / "out")
    arms = {
        "slow": kmatch.Settings(epochs=1, encoder_options=TINY),
        "new": kmatch.Settings(epochs=2, encoder_options=TINY),
    }
    with pytest.raises(InterruptedError) as stop:
        kmatch.compare(kmatch.data.load(STORED / "1/pairs.csv"), out, arms, seeds=2)
    chosen = stop.value.args[0]
    assert chosen["encoder_options"] == TINY | {"soft_match": False}
    assert chosen["weight_averaging"] == 0


@each_stored("unfinished")
def test_a_stored_unfinished_run_resumes_to_the_same_end(stored, tmp_path):
    run, data = shutil.copytree(stored, tmp_path / "run"), kmatch.data.load(stored / "../pairs.csv")
    recorded = read_json(stored.with_name("resumed.json"))
    training = kmatch.train(data, run, kmatch.Settings(epochs=4, encoder_options=TINY))["training"]
    assert training["best_epoch"] == recorded["best_epoch"]
    for key in ("loss", "dev_log_loss"):
        found = [row[key] for row in training["history"]]
        np.testing.assert_allclose(found, recorded[f"{key}es"], atol=1e-5)
    with eagerly():
        found = kmatch.load(run).predict(split_for(stored, data).dev)
    np.testing.assert_allclose(found, recorded["dev_probabilities"], atol=1e-5)


def assert_same_results(found, recorded):
    if found[0]["text"] == "Z2033 toaster by acme" != recorded[0]["text"]:
        # A corrected result: 0.2 missed the row that has the query's code.
        found, recorded = found[1:], recorded[:-1]
    assert len(found) == len(recorded)
    for one, each in zip(found, recorded, strict=True):
        expected = each | {"probability": pytest.approx(each["probability"], abs=1e-5)}
        assert {key: one[key] for key in each} == expected


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.index")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_index_answers_as_it_did(path):
    recorded = read_json(path.with_name(f"{path.stem}_index_answers.json"))
    with eagerly():
        found = kmatch.load_index(path).search(list(recorded), top=3)
    for matches, expected in zip(found, recorded.values(), strict=True):
        assert_same_results(matches, expected)


def test_a_stored_run_on_known_matches_links_deduplicates_and_searches():
    run, recorded = STORED / "2/matches_run", read_json(STORED / "2/matches_run_answers.json")
    left, right = recorded["left"], recorded["right"]
    links = [(each["left_id"], each["right_id"]) for each in kmatch.link(run, left, right)]
    assert links == [
        (x["left_id"], x["right_id"]) for x in recorded["links"] if x["probability"] > 0.5
    ]
    both = left + [{"id": row["id"], "name": row["title"]} for row in right]
    assert [row["cluster"] for row in kmatch.dedupe(run, both)] == recorded["clusters"]
    index = kmatch.index(run, right)
    for query, expected in recorded["search"].items():
        assert_same_results(index.search(query, top=3), expected)


@each_stored("records_run")
def test_a_stored_run_keeps_its_weights_and_its_labels(stored, inputs):
    folder = inputs / "matching"
    found = kmatch.dedupe(stored, folder / "household.csv", truth=folder / "household-truth.csv")
    assert found.summary.accuracy.f1 == 1
    rows = kmatch.dedupe(stored, folder / "people.csv", threshold=1)
    clusters = {row["id"]: row["cluster"] for row in rows}
    for line in (folder / "people-labels.csv").read_text().split()[1:]:
        one, other, label = line.split(",")
        assert (clusters[one] == clusters[other]) == (label == "1")


def test_an_earlier_index_that_is_saved_again_has_an_onnx_reranker_and_the_same_answers(tmp_path):
    kmatch.load_index(STORED / "2/pairs.index").save(path := tmp_path / "new.index")
    assert list(index_file.read(path).model_files) == ["reranker.zip"]
    for query, expected in read_json(STORED / "2/pairs_index_answers.json").items():
        assert_same_results(kmatch.search(path, query, top=3), expected)


@each_stored("assisted")
def test_a_stored_assisted_model_and_its_export_answer_as_they_did(stored):
    recorded = read_json(stored / "answers.json")
    for source in ("model.keras", "onnx"):
        with eagerly():
            found = kmatch.predict(stored / source, tuple(recorded["texts"]))
        assert [each.stage for each in found] == recorded["stages"]
        matches = [each.probabilities["yes"] for each in found]
        np.testing.assert_allclose(matches, recorded["matches"], atol=1e-4)
    assert "The assistant is oracle" in report_page(read_json(stored / "report.json"))
