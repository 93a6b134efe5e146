import copy
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kmatch import InputError
from kmatch.data import Pairs, Splits
from kmatch.evaluation.calibration import decide
from kmatch.model.scored import Scored
from kmatch.model.tasks import task_for
from kmatch.report import findings
from kmatch.report.charts import Axis
from kmatch.report.terminal import print_figures, print_report
from kmatch.store.runs import read_report
from kmatch.training.run_report import (
    Taught,
    build_report,
    evaluate_outcomes,
    write_report,
)
from tests.evaluation.made_up import graded, overlapping
from tests.report.markup import HOSTILE, SHOWN, inert_text

LABELS = ("no", HOSTILE)


def evaluate_scores(pairs, labels, positive, scored):
    task = task_for(tuple(labels), labels[positive])
    outcomes = task.outcomes(pairs, scored.probabilities, scored.predicted)
    return evaluate_outcomes(pairs, outcomes, scored)


def scored(chances, cut=(), unknown_rate=None):
    scores = np.stack([1 - np.array(chances), chances], axis=1).astype(np.float32)
    return Scored(scores, decide(scores, 1), np.isin(np.arange(len(scores)), cut), unknown_rate)


@pytest.fixture(scope="module")
def splits():
    train, dev, test = (overlapping(200, seed, labels=LABELS) for seed in range(3))
    # The first test row is hostile, and the second is a training pair the other way round.
    test = test.replace(
        texts1=[HOSTILE + "\ud83d", train.texts2[1], *test.texts1[2:]],
        texts2=["x" * 5000, train.texts1[1], *test.texts2[2:]],
        source="/data/<b>.csv",
        lines=range(2, 202),
    )
    return Splits(train, dev, test, LABELS, HOSTILE)


@pytest.fixture(scope="module")
def scores():
    chances = np.tile([0.1, 0.9], 100)
    return {"dev": scored(chances), "test": scored([0.99, *chances[1:]], [0, 5], 0.4)}


@pytest.fixture(scope="module")
def report(splits, scores):
    history = [
        {"epoch": 0.5, "loss": np.float32(0.7), "dev_accuracy": 0.6},
        {"epoch": 1.0, "loss": float("nan"), "dev_accuracy": 1.0},
    ]
    return build_report(
        splits,
        labels=LABELS,
        positive=1,
        scored=scores,
        monitor="accuracy",
        settings={"vectors": Path("glove.txt"), HOSTILE: HOSTILE},
        training={"best_epoch": 1, "history": history},
    )


def test_a_split_has_the_same_entry_in_a_report_and_alone(report, splits, scores):
    assert report["test"] == evaluate_scores(splits.test, LABELS, 1, scores["test"])
    assert (report["dev"]["accuracy"], report["test"]["accuracy"]) == (1, 0.995)
    assert (report["test"]["cut_rows"], report["test"]["cut_rate"]) == (2, 0.01)


def test_calibration_and_worst_errors_match_a_hand_count():
    pairs = Pairs(list("abcde"), list("fghij"), [None, 0, 1, 0, 1])
    entry = evaluate_scores(pairs, "01", 1, scored([0.5, 0.92, 0.98, 0.22, 0.28], cut=[0, 4]))
    assert entry["calibration"]["error"] == pytest.approx((0.45 + 0.25) / 2)
    assert [part["observed"] for part in entry["calibration"]["bins"]] == [0.5, 0.5]
    errors = [
        (e["where"], e["text1"], e["predicted"], e["truncated"]) for e in entry["worst_errors"]
    ]
    assert errors == [("row 2", "b", "1", False), ("row 5", "e", "0", True)]


def test_worst_errors_name_the_file_without_its_folder_and_are_short(report):
    (error,) = report["test"]["worst_errors"]
    assert error["where"] == "<b>.csv, line 2"
    assert error["text2"] == "x" * 300 + "…"


def test_the_verdict_says_when_a_baseline_is_not_beaten(report):
    sentence = "The model does not clearly beat the best cheap baseline (TF-IDF) on test accuracy."
    assert findings.verdict(report) == ("unclear", sentence)
    assert report["best_baseline"] == "tfidf"


def test_the_verdict_is_against_the_best_baseline_on_dev_and_hides_no_worse_outcome(report):
    changed = copy.deepcopy(report)
    changed["baselines"]["tfidf"]["dev"]["accuracy"] = 0.9
    changed["verdicts"]["char_ngrams"]["outcome"] = "better"
    assert findings.verdict(changed) == (
        "better",
        "The model beats the best cheap baseline (char n-gram) on test accuracy. "
        "It does not clearly beat the TF-IDF baseline.",
    )


def test_everyone_gets_the_figures_of_the_positive_label(splits, scores, tmp_path, capsys):
    logits = {name: np.log(each.probabilities) for name, each in scores.items()}
    report = build_report(
        splits,
        labels=LABELS,
        positive=1,
        scored=scores,
        monitor="f1",
        settings={},
        training={},
        taught=Taught({"name": "teacher", "transfer_rows": 0}, logits),
    )
    assert report["headline"]["metric"] == report["verdicts"]["char_ngrams"]["metric"] == "f1"
    assert (report["test"]["precision"], report["test"]["recall"]) == (100 / 101, 1)
    for system in report, report["teacher"], *report["baselines"].values():
        for metric in "f1", "precision", "recall":
            low, high = system["test"]["intervals"][metric]
            assert low <= system["test"][metric] <= high
    write_report(report, tmp_path)
    print_report(report)
    for shown in inert_text((tmp_path / "report.html").read_text("utf-8")), capsys.readouterr().out:
        assert "on test F1." in shown
        assert findings.span(report["test"]["intervals"]["precision"], "precision") in shown


def test_cautions_name_leakage_cut_rows_and_unknown_words(report):
    leak, cut, unknown = findings.cautions(report)
    assert leak == "Leakage: test shares 1 pair with train."
    assert "cut 2 rows (1.0%)" in cut
    assert "40% of the words" in unknown


def test_a_ranker_that_learned_nothing_is_told_so_with_no_test_split(tmp_path):
    train, dev = overlapping(100, 0), overlapping(100, 1)
    dev = dev.replace(groups=np.arange(100) // 2)
    report = build_report(
        Splits(train, dev, None, ("no", "yes"), "made up"),
        labels=("no", "yes"),
        positive=1,
        scored={"dev": scored([0.2] * 100)},
        monitor="map",
        settings={},
        training={},
    )
    write_report(report, tmp_path)
    text = inert_text((tmp_path / "report.html").read_text("utf-8"))
    assert report["dev"]["map"] == report["baselines"]["majority"]["dev"]["map"] == 0.75
    assert "The model is worse than the best cheap baseline (TF-IDF) on dev MAP." in text
    assert "There is no test split" in text
    assert 'never predicts "yes"' in text


def test_a_report_survives_as_strict_json(report, tmp_path):
    write_report(report, tmp_path)
    stored = json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
    assert stored == read_report(tmp_path) == report
    assert stored["training"]["history"][1]["loss"] is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "report.json"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        (b'{"format_version": 99}', "has format 99, .* Upgrade"),
        (b'{"format_ver', "damaged"),
        (b"[1]", "damaged"),
        (b"\xff\x00\xfe", "damaged"),
    ],
)
def test_an_unreadable_report_is_refused_clearly(tmp_path, content, message):
    if content:
        (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(InputError, match=rf"report\.json:? {message}"):
        read_report(tmp_path)


def test_users_text_stays_text_in_the_page(report, tmp_path):
    write_report(report, tmp_path)
    text = inert_text((tmp_path / "report.html").read_text("utf-8"))
    assert f"{SHOWN}?" in text
    for part in "Confusion matrix", "Calibration", "Learning curve", "99.5%":
        assert part in text


def test_users_text_stays_text_in_the_terminal(report, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "140")
    print_report(report)
    print_figures(report["test"])
    printed = capsys.readouterr().out
    assert printed.count("<script>alert(1)</script>[/bold][red]\\x1b[2") == 3
    assert "\x1b[2J" not in printed
    assert "does not clearly beat the best cheap baseline (TF-IDF)" in printed


def test_an_axis_has_round_ticks_around_its_values():
    axis = Axis.covering([0.57, 0.86], 100, 0)
    assert axis.ticks == [0.5, 0.6, 0.7, 0.8, 0.9]
    assert axis.at(0.6) == 75
    assert 0 <= Axis.covering([0], 0, 100).at(0) <= 100


def test_reports_and_evaluation_do_not_import_tensorflow():
    modules = (
        "training.run_report",
        "report.pages",
        "report.alignment_image",
        "evaluation.baselines",
    )
    imports = ", ".join(f"kmatch.{module}" for module in modules)
    code = f"import sys, {imports}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "kmatch.training.run_report" in loaded
    assert not {"tensorflow", "keras"} & set(loaded)


def test_a_report_on_scores_has_correlations_and_a_scatter_plot(tmp_path, capsys):
    train, dev = graded(100, 0), graded(50, 1)
    predicted = np.r_[5, dev.scores()[1:]]
    report = build_report(
        Splits(train, dev, None, (), "made up"),
        labels=(),
        positive=None,
        scored={"dev": Scored(np.zeros((50, 2)), predicted, np.zeros(50, bool))},
        monitor="spearman",
        settings={},
        training={},
    )
    assert report["scale"] == [1, 5]
    assert report["dev"]["pearson"] == pytest.approx(np.corrcoef(predicted, dev.scores())[0, 1])
    assert report["dev"]["scatter"][0] == [1, 5]
    assert report["dev"]["worst_errors"][0]["where"] == "row 1"
    write_report(report, tmp_path)
    print_report(report)
    print_figures(report["dev"])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count('r="2.5"/>') == 50
    for shown in inert_text(page), capsys.readouterr().out:
        assert "on dev Spearman." in shown and "mean absolute error" in shown
        assert f"{report['dev']['spearman']:.3f}" in shown and "onfusion" not in shown


def test_the_threshold_and_a_precision_recall_curve_are_shown(report, tmp_path, capsys):
    report = {**report, "training": {"threshold": 0.62}}
    write_report(report, tmp_path)
    print_report(report)
    page = inert_text((tmp_path / "report.html").read_text("utf-8"))
    assert "threshold 90.0%: precision 99.0%, recall 100.0%" in page
    for shown in page, capsys.readouterr().out:
        assert "at a probability of 62.0% or more" in shown


@pytest.mark.parametrize(
    "pairs",
    [
        Pairs("a a b c d e".split(), list("uvwxyz"), [1, 0, 1, 0, 1, 0]),  # noqa: SIM905
        Pairs(list("abcdef"), list("uvwxyz"), [1, 1, 1, 1, 0, 0], [1, 1, 2, 2, 3, 3]),
    ],
    ids=["a chance repeat", "no group to order"],
)
def test_ranking_figures_that_mean_nothing_are_left_out(pairs):
    entry = evaluate_scores(pairs, "01", 1, scored([0.9, 0.1] * 3))
    assert not {"map", "mrr", "ndcg", "groups"} & {*entry, *entry["intervals"]}


def test_equal_scores_are_said_and_a_flag_that_was_given_is_not_advised(report):
    entry = evaluate_scores(overlapping(10, 0), ("no", "yes"), 1, scored([0.2] * 10))
    said = " ".join(findings.split_cautions(entry))
    assert "the same score" in said and "--class-weight" in said
    said = " ".join(findings.split_cautions(entry, {"class_weight": "balanced"}))
    assert "never predicts" in said and "--class-weight" not in said
    assert not report["test"]["scores_all_equal"]
