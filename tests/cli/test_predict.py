import csv
import json

import numpy as np
import pandas as pd
import pytest

import kmatch
from kmatch.api import scorers
from kmatch.model import scoring
from kmatch.training.distillation.transfer import read_transfer

LONG = "bax " * 9


def test_rows_keep_their_order_across_chunks(cli, run, model, splits, monkeypatch):
    sizes, score = [], scoring.score
    monkeypatch.setattr(scorers, "_CHUNK_ROWS", 16)
    monkeypatch.setattr(scoring, "score", lambda m, part: sizes.append(len(part)) or score(m, part))
    pairs = kmatch.data.read(splits / "test.csv")
    rows = cli("predict", run, splits / "test.csv", "--json").records()
    expected = model.predict(pairs, verbose=0)
    assert sizes == [16, 16, 8]
    assert [(row["text2"], row["input_label"]) for row in rows] == list(
        zip(pairs.texts2, pairs.labels, strict=True)
    )
    assert [row["label"] for row in rows] == model.decide(expected)
    found = [[row["probabilities"][name] for name in model.labels] for row in rows]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_long_rows_make_small_chunks():
    rows = [("a", "b" * 3_000_000, ())] * 4
    assert list(map(len, scorers._chunks(rows))) == [3, 1]


def test_an_empty_cell_is_scored(cli, run, inputs):
    result = cli("predict", run, inputs / "empty-cell.csv")
    header, *rows = result.table()
    assert ",".join(header) == (
        "text1,text2,label,predicted_label,probability_different,probability_same,truncated"
    )
    assert [row[2] for row in rows] == ["1", "0", "1", "0"]
    assert [float(row[4]) + float(row[5]) for row in rows] == pytest.approx([1] * 4)
    assert "1 row with an empty text" in result.err


def test_predictions_use_the_users_label_names(cli, three_classes):
    found = cli("predict", three_classes, "--pair", "a red hat", "a hat", "--json").record()
    assert list(found["probabilities"]) == ["1", "2", "3"]
    assert found["label"] == max(found["probabilities"], key=found["probabilities"].get)


def test_one_pair_gets_one_line(cli, run):
    result = cli("predict", run, "--pair", LONG, "ben")
    assert result.out.startswith(("same (different: ", "different (different: "))
    assert "cut at the model's limit of 8 tokens" in result.err


def test_cut_rows_are_flagged_and_named_and_notes_come_once(cli, run, write):
    result = cli("predict", run, write("a.csv", f"text1,text2\na,b\n\n{LONG},c\nd,{LONG}\n"))
    assert [row[-1] for row in result.table()[1:]] == ["false", "true", "true"]
    assert "Cut 2 of 3 pairs at the model's limit of 8 tokens: rows 2, 3." in result.err
    assert result.err.count("left out 1 row") == 1


def test_formulas_stay_text_in_csv_and_untouched_in_json(cli, run, write):
    cells = ["=1+1", "@SUM(A1)", "-1.5", " +cmd|x", 'a "b",\nc\u2028']
    pairs = write(
        "a.jsonl", json.dumps(dict(zip(["text1", "text2", "=n", "o", "p"], cells, strict=True)))
    )
    header, row = cli("predict", run, pairs).table()
    assert header[2] == "'=n"
    assert row[:5] == ["'=1+1", "'@SUM(A1)", "-1.5", "' +cmd|x", cells[4]]
    assert list(cli("predict", run, pairs, "--json").record().values())[:5] == cells


def test_no_column_is_lost_to_a_clash_of_names(cli, run, write):
    pairs = write("a.csv", "text1,text2,label,input_label,truncated,n,n\na b,c d,1,2,3,4,5\n")
    assert cli("predict", run, pairs).table()[0][-1] == "truncated_2"
    found = cli("predict", run, pairs, "--json").record()
    kept = ["input_label", "input_label_2", "input_truncated", "n", "n_2"]
    assert [found[key] for key in kept] == list("12345")
    assert found["truncated"] is False


def test_the_name_of_out_decides_the_format(cli, run, write, tmp_path):
    pairs = write("a.jsonl", json.dumps({"text1": "é\rb", "text2": "改"}))
    for name in ("b.jsonl", "b.tsv"):
        assert cli("predict", run, pairs, "--out", tmp_path / name)[:2] == (0, "")
    assert json.loads((tmp_path / "b.jsonl").read_bytes())["text2"] == "改"
    with (tmp_path / "b.tsv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file, delimiter="\t"))[1][:2] == ["é\rb", "改"]


def test_the_output_has_the_inputs_separator(cli, run, write):
    lines = cli("predict", run, write("a.csv", "text1;text2\nbax, ben;bip\n")).out.splitlines()
    assert list(csv.reader(lines, delimiter=";"))[1][:2] == ["bax, ben", "bip"]


def test_predictions_replace_earlier_ones_and_never_a_labelled_review(cli, run, write):
    pairs = write("a.csv", "text1,text2\nbax,bip\n")
    for name in ("b.csv", "b.jsonl", "b.xlsx", "b.parquet") * 2:
        assert not cli("predict", run, pairs, "--out", pairs.with_name(name)).code
    labelled = "left_id,right_id,left_text,right_text,probability,label\n1,2,bax,bip,0.5,1\n"
    review = write("review.csv", labelled)
    assert "is not an earlier result" in cli("predict", run, pairs, "--out", review).error()
    assert review.read_text() == labelled


def test_an_interruption_leaves_out_as_it_was(cli, run, splits, write, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(scoring, "score", interrupted)
    out = write("out.csv", "earlier,truncated")
    assert cli("predict", run, splits / "test.csv", "--out", out).code == 130
    assert (list(out.parent.iterdir()), out.read_text()) == ([out], "earlier,truncated")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "either a FILE"),
        (["a.csv", "--pair", "a", "b"], "either a FILE"),
        (["--pair", "caf\udce9", "b"], "not valid text"),
        (["a.csv", "--out", "a.csv"], "a file being read"),
        (["a.csv", "--out", "b.xls"], ".parquet or .xlsx"),
        (["a.csv", "--out", "b.csv", "--json"], "--json writes JSON Lines"),
        (["b.csv"], "b.csv: cannot be read"),
    ],
)
def test_what_cannot_work_is_explained(cli, run, write, monkeypatch, arguments, says):
    monkeypatch.chdir(write("a.csv", "text1,text2\na b,c d\n").parent)
    assert says in cli("predict", run, *arguments).error()


def test_records_are_read_alike_by_every_command(cli, run, model, write):
    path = write(
        "records.csv",
        "l_id,l_name,l_price,r_id,r_name,r_price,label\n"
        "1,bax den,5.0,7,den bax,,same\n2,gip,,8,kot lum,2.50,different\n",
    )
    texts = ("bax den 5", "gip"), ("den bax", "kot lum 2.5")
    expected = model.predict(texts, verbose=0)
    for flags in ([], ["--columns", "l_name+l_price,r_name+r_price,label"]):
        rows = cli("predict", run, path, "--json", *flags).records()
        assert [row["l_price"] for row in rows] == ["5.0", ""]
        found = [[row["probabilities"][name] for name in model.labels] for row in rows]
        np.testing.assert_allclose(found, expected, atol=1e-5)
        assert '"l_name" + "l_price"' in cli("evaluate", run, path, *flags).err
    np.testing.assert_allclose(model.predict(pd.read_csv(path), verbose=0), expected, atol=1e-5)
    assert read_transfer(path) == kmatch.data.Pairs(*texts)
