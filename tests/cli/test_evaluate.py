import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import kmatch
from kmatch.evaluation.calibration import Calibration
from kmatch.model.saved import Saved
from kmatch.model.scored import Scored
from kmatch.model.tasks import task_for
from kmatch.training.evaluating import evaluate_on
from kmatch.training.folder import fingerprints
from kmatch.training.held_out import read_held_out
from tests.made_up import pairs_of


def test_a_folder_gives_the_reports_test_figures(cli, training, splits):
    run, trained = training
    result = cli("evaluate", run, splits, "--json")
    assert "the test split (40 pairs)" in result.err
    found, reported = result.record(), trained.record()["test"]
    assert found.keys() == reported.keys()
    for key in ("accuracy", "macro_f1", "log_loss", "unknown_rate"):
        assert found[key] == pytest.approx(reported[key], abs=1e-5)
    for key in ("f1", "precision", "recall"):
        assert found[key] == found["per_class"]["same"][key] == reported[key]
        assert found["intervals"][key] == reported["intervals"][key]


def test_a_folder_with_no_test_file_gives_dev_and_says_so(cli, run, splits, tmp_path):
    for name in ("train.csv", "dev.csv"):
        shutil.copy(splits / name, tmp_path)
    result = cli("evaluate", run, tmp_path)
    assert "the dev split" in result.err
    assert "accuracy" in result.out and "different" in result.out


def test_groups_give_ranking_figures(cli, run, model, inputs, write):
    text = (inputs / "ranking.tsv").read_text()
    pairs = write("a.tsv", text.replace("\t1\n", "\tsame\n").replace("\t0\n", "\tdifferent\n"))
    found = cli("evaluate", run, pairs, "--json").record()
    scores = [
        row["probabilities"]["same"] for row in cli("predict", run, pairs, "--json").records()
    ]
    ranks = 1 + (scores[1] > scores[0]), 1 + sum(score > scores[4] for score in scores[2:4])
    assert found["map"] == found["mrr"] == pytest.approx((1 / ranks[0] + 1 / ranks[1]) / 2)
    assert (found["groups"]["used"], found["groups"]["left_out"]) == (2, 1)


def test_matches_get_negatives_under_the_models_labels(cli, run, model, write):
    matches = write("a.csv", "text1,text2\nbax ben,ben bax\nkip kot,kot kip\nrum pen,pen rum\n")
    result = cli("evaluate", run, matches, "--json")
    assert "Added 3 random negatives" in result.err
    chances = model.predict((["bax ben", "kip kot", "rum pen"], ["ben bax", "kot kip", "pen rum"]))
    decided = model.decide(chances)
    assert result.record()["confusion"][1] == [decided.count("different"), decided.count("same")]
    assert result.record()["rows"] == 6


def test_an_unseen_label_names_its_line_and_the_known_ones(cli, run, write):
    pairs = write("a.csv", "text1,text2,label\na b,c d,Same\ne f,g h,maybe\n")
    expected = f'Error: {pairs}, line 3: label "maybe" is not one of different, same.'
    assert cli("evaluate", run, pairs).error() == expected


def test_the_training_file_gets_a_warning(cli, three_classes, inputs, tmp_path):
    shutil.copy(three_classes, tmp_path / "model.keras")
    (tmp_path / "report.json").write_text('{"format_version": 1, "data": {"name": "ranking.tsv"}}')
    assert "was trained on" in cli("evaluate", tmp_path, inputs / "ranking.tsv").err
    assert "was trained on" not in cli("evaluate", tmp_path, inputs / "unspaced.jsonl").err


def test_pairs_that_were_trained_on_are_left_out(cli, run, splits, write):
    header, *trained = (splits / "train.csv").read_text().splitlines()
    pairs = write("a.csv", "\n".join([header, *trained[:3], "new,words,same"]).upper())
    result = cli("evaluate", run, pairs, "--json")
    assert (result.record()["trained_rows"], result.record()["rows"]) == (3, 1)
    assert "Leaving out 3 of 4 pairs" in result.err
    assert "every pair is one that" in cli("evaluate", run, splits / "train.csv").error()


def test_two_classes_are_measured_on_grades_by_ndcg(cli, run, inputs):
    graded = inputs / "shapes" / "graded-relevance.csv"
    rows = cli("predict", run, graded, "--json").records()
    table = [(int(row["relevance"]), row["probabilities"]["same"]) for row in rows]
    expected = ndcg_score(*np.transpose(table).reshape(2, 4, 3))
    assert cli("evaluate", run, graded, "--json").record()["ndcg"] == pytest.approx(expected)
    assert "nDCG" in cli("evaluate", run, graded).out


def test_an_old_run_keeps_its_split_when_its_model_file_is_named(cli, tmp_path, monkeypatch):
    stored = Path(__file__).parents[1] / "stored" / "1"
    (data := tmp_path / "data").mkdir()
    shutil.copy(stored / "pairs.csv", data / "train.csv")
    then = kmatch.data.load(data).as_first_release()
    record = {"data": {**fingerprints(then), "labels": then.labels}}
    (tmp_path / "run.json").write_text(json.dumps(record))
    shutil.copy(min(stored.rglob("model.keras")), tmp_path)

    def stop(self, pairs):
        raise kmatch.KmatchError(pairs.fingerprint())

    monkeypatch.setattr(Saved, "score", stop)
    monkeypatch.setattr(Saved, "seed", 0)
    assert then.dev.fingerprint() in cli("evaluate", tmp_path / "model.keras", data).err


def test_a_clearly_worse_model_exits_with_3(cli, run, model, splits, write, tmp_path):
    pairs = pairs_of(100)
    probabilities = model.predict(pairs, verbose=0)
    chances = probabilities[:, model.positive]
    middle = float(np.median(chances))
    labels = np.where(chances >= middle, "same", "different")
    rows = map(",".join, zip(pairs.texts1, pairs.texts2, labels, strict=True))
    header, *trained = (splits / "train.csv").read_text().splitlines()
    data = write("a.csv", "\n".join([header, *trained[:3], *rows]))
    saved = Saved(run)
    saved.model = model
    saved.save_with(Calibration(model.calibration.temperature, middle), old := tmp_path / "a.keras")
    result = cli("evaluate", run, data, "--against", old, "--json")
    found = json.loads(result.out)["against"]
    assert (result.code, found["outcome"], found["metric"]) == (3, "worse", "accuracy")
    assert (found["old"], found["left_out_rows"], found["no_record"]) == (1, 3, [str(old)])
    assert found["new"] == np.mean(model.decide(probabilities) == labels)
    assert "Leaving out 3 of 103 pairs" in result.err and "no full record" in result.err
    result = cli("evaluate", old, data, "--against", run)
    assert result.code == 0 and "is clearly better than" in result.out


def test_models_are_compared_whatever_they_call_a_match(run, monkeypatch, three_classes):
    def score(self, pairs):
        match = np.array([len(text) > 1 for text in pairs.texts1])
        chances = np.eye(2)[np.where(match, self.task.positive, 1 - self.task.positive)]
        return Scored(chances, chances.argmax(axis=1), np.zeros(len(pairs), bool))

    monkeypatch.setattr(Saved, "score", score)
    new, old = Saved(run), Saved(run)
    old.task = task_for(["duplicate", "other"])
    columns = ["aa", "b", "cc"], ["x", "y", "z"], ["same", "different", "different"]
    found = evaluate_on(new, read_held_out(new, columns), old)["against"]
    assert (found["new"], found["old"], found["outcome"]) == (2 / 3, 2 / 3, "unclear")
    with pytest.raises(kmatch.InputError, match="gives 1, 2, 3, so they cannot be compared"):
        kmatch.evaluate(run, columns, against=three_classes)
