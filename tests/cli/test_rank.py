import pytest

from kmatch import InputError, KmatchWarning
from kmatch.api.ranking import _label_to_rank_by


def test_candidates_come_best_first_with_their_lines(cli, run, model, write):
    lines = ["kip kot rum", "", "bip ben bax", "bax, lot", "bax " * 9]
    result = cli("rank", run, "bax ben bip", write("a.txt", "\n".join(lines)), "--json")
    found = result.records()
    texts = [row["text"] for row in found]
    with pytest.warns(KmatchWarning):
        expected = model.predict((["bax ben bip"] * 4, texts), verbose=0)[:, model.positive]
    assert texts == [lines[row["line"] - 1].strip() for row in found]
    assert [row["score"] for row in found] == pytest.approx(sorted(expected)[::-1], abs=1e-5)
    assert [row["score"] for row in found] == pytest.approx(expected, abs=1e-5)
    assert [row["line"] for row in found if row["truncated"]] == [5]
    threshold = model.calibration.threshold
    assert [row["is_match"] for row in found] == list(expected >= threshold)
    assert f"is {threshold:.1%}" in result.err
    assert "line 5" in result.err


def test_top_keeps_the_best_under_the_named_label(cli, run, write):
    candidates = write("a.txt", "kip kot rum\nbip ben bax\n")
    best, worst = cli("rank", run, "bax ben bip", candidates, "--json").records()
    flags = ["--top", 1, "--positive-label", "Different"]
    _, only = cli("rank", run, "bax ben bip", candidates, *flags).out.splitlines()
    assert only.endswith(worst["text"])
    assert (best["rank"], worst["rank"]) == (1, 2)


def test_entailment_is_guessed_among_three_classes():
    assert _label_to_rank_by(("contradiction", "ENTAILMENT", "neutral"), None) == "ENTAILMENT"


def test_numbered_classes_rank_by_expected_grade(cli, three_classes, write):
    result = cli("rank", three_classes, "a hat", write("a.txt", "no hat"), "--json")
    chances = cli("predict", three_classes, "--pair", "a hat", "no hat", "--json").record()
    expected = sum(int(grade) * p for grade, p in chances["probabilities"].items())
    assert result.record()["score"] == pytest.approx(expected)
    assert "1, 2, 3" in result.err and "--positive-label" in result.err


def test_other_classes_need_the_flag():
    with pytest.raises(InputError, match=r"a, b, c.*--positive-label"):
        _label_to_rank_by("abc", None)


def test_a_file_with_no_candidates_is_refused(cli, run, write):
    assert "is empty" in cli("rank", run, "a hat", write("a.txt", "\n \n")).error()


def test_the_text_column_of_a_csv_is_ranked(cli, run, write):
    candidates = write("a.csv", 'id,text\n7,kip kot rum\n8,"bip ben, bax"\n')
    found = cli("rank", run, "bax ben bip", candidates, "--json").records()
    assert {row["line"]: row["text"] for row in found} == {2: "kip kot rum", 3: "bip ben, bax"}
