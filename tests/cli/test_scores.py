"""One small run on scores, through every command."""

import dataclasses

import numpy as np
import pytest
from scipy import special, stats

import kmatch
from kmatch import InputError, Settings
from kmatch.comparison.arms import plan
from kmatch.comparison.rule import Rule
from kmatch.comparison.summary import FinishedRun, summarise
from kmatch.data import Splits
from kmatch.exporting.check import run_in_session
from kmatch.inference import export as layout
from kmatch.report.comparison import cautions, comparison_page
from kmatch.training.distillation import soft_labels
from kmatch.training.folder import RunFolder
from tests.evaluation.made_up import graded

DATA = Splits(graded(200, 0), graded(40, 1), None, (), "made up")
SETTINGS = Settings(
    encoder_options={"hidden": 8, "blocks": 1, "convs": 1},
    vectors=None,
    epochs=4,
    learning_rate=0.02,
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The run's folder, its report, and its scores on dev."""
    out = tmp_path_factory.mktemp("scores")
    report = kmatch.train(DATA, out, SETTINGS)
    with np.load(out / "scores.npz") as arrays:
        return out, report, arrays["dev_predicted"]


@pytest.fixture
def dev_file(write):
    rows = map(",".join, zip(DATA.dev.texts1, DATA.dev.texts2, DATA.dev.labels, strict=True))
    return write("dev.csv", "text1,text2,score\n" + "\n".join(rows))


def test_a_run_learns_scores_on_their_scale_and_spearman_picks_the_checkpoint(trained):
    _, report, scores = trained
    assert report["headline"]["metric"] == "spearman"
    assert report["dev"]["spearman"] == pytest.approx(stats.spearmanr(scores, DATA.dev.scores())[0])
    best = max(row["dev_spearman"] for row in report["training"]["history"])
    assert report["dev"]["spearman"] == pytest.approx(best) and best > 0.8
    assert report["dev"]["mae"] < 0.7 and 1 <= scores.min() < scores.max() <= 5


def test_predict_and_evaluate_agree_with_the_report(cli, trained, dev_file):
    run, report, scores = trained
    rows = cli("predict", run, dev_file, "--json").records()
    assert list(rows[0]) == ["text1", "text2", "input_score", "score", "truncated"]
    assert [row["score"] for row in rows] == pytest.approx(scores, abs=1e-5)
    header, first, *_ = cli("predict", run, dev_file).table()
    assert (header[3], float(first[3])) == ("predicted_score", rows[0]["score"])
    assert "on a scale from 1 to 5" in cli("predict", run, "--pair", "a", "b").out
    found = cli("evaluate", run, dev_file, "--json").record()
    for metric in "spearman", "pearson":
        assert found[metric] == pytest.approx(report["dev"][metric], abs=1e-5)


def test_rank_and_explain_speak_in_scores(cli, trained, write, tmp_path):
    run, query = trained[0], "1w 2w 3w 4w"
    candidates = write("a.txt", f"5w 6w 7w 8w\n{query}\n2w 3w 4w\n")
    ranked = cli("rank", run, query, candidates, "--json").records()
    scores = {row["line"]: row["score"] for row in ranked}
    assert ranked[-1]["line"] == 1 and scores[2] > 3.5 and "is_match" not in ranked[0]
    found = cli("explain", run, query, query, "--json").record()
    assert found["score"] == pytest.approx(scores[2], abs=1e-5)
    assert found["sides"]["text2"][0]["effect"] == pytest.approx(scores[2] - scores[3], abs=1e-5)
    page = tmp_path / "why.html"
    assert "the score falls" in cli("explain", run, query, query, "--out", page).out
    assert "score, from 1 to 5" in page.read_text("utf-8")


def test_the_export_answers_on_the_users_scale(cli, trained, tmp_path, monkeypatch):
    run, _, scores = trained
    texts = {"text1": DATA.dev.texts1, "text2": DATA.dev.texts2}
    ours = []

    def with_our_request(folder, requests):
        *answers, last = run_in_session(folder, [*requests, ("serving_default", texts)])
        ours.append(last)
        return answers

    monkeypatch.setattr("kmatch.exporting.check.run_in_session", with_our_request)
    result = cli("export", run, tmp_path)
    assert result.code == 0, result.err
    assert ours[0].keys() == {"score", "truncated"}
    assert ours[0]["score"] == pytest.approx(scores, abs=4e-5)
    assert layout.read_metadata(tmp_path / "1")["scale"] == [1, 5]


def test_runs_on_scores_are_compared(trained):
    run = FinishedRun.read(trained[0], DATA)
    arms = plan({"a": SETTINGS, "b": dataclasses.replace(SETTINGS, epochs=5)}, None)
    found = summarise(arms, {"a": {0: run}, "b": {0: run}}, "a", Rule(1))
    figures = found["arms"]["b"]["dev"]["spearman"]
    assert (figures["mean"], figures["gain"]["difference"]) == (trained[1]["dev"]["spearman"], 0)
    assert "dev Spearman" in comparison_page(found | {"cautions": cautions(found)})


def test_a_score_model_teaches_its_own_scores(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("KMATCH_CACHE", str(tmp_path))
    settings = Settings(teacher=trained[0])
    _, taught = soft_labels.teach(DATA.train, DATA, settings, RunFolder(tmp_path, settings, DATA))
    found = 1 + 4 * special.softmax(taught.logits["dev"], axis=1)[:, 1]
    assert found == pytest.approx(trained[2], abs=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {"objectives": ["rmib"]},
        {"class_weight": "balanced"},
        {"monitor": "accuracy"},
        {"positive_label": "1"},
    ],
)
def test_what_needs_classes_says_so_before_any_training(changes, tmp_path):
    with pytest.raises(InputError, match="classes, and the labels are scores"):
        kmatch.compare(DATA, tmp_path, {"a": SETTINGS, "b": Settings(**changes)})
    assert not list(tmp_path.iterdir())
