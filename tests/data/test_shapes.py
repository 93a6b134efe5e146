import json

import pandas as pd
import pytest

from kmatch import InputError, KmatchWarning
from kmatch.data import Pairs, load, read
from kmatch.data.reading import PairStream

THINGS = ("kettle", "router", "printer", "scooter")
RIGHT = "Hold the {} button for five seconds."
WRONG = ("The {} ships in two days.", "Clean the {} with a dry cloth.")
NEGATIVES = {
    "triplets.csv": 1,
    "preference.csv": 1,
    "numbered-negatives.jsonl": 2,
    "lists-by-role.jsonl": 2,
    "lists-with-labels.jsonl": 2,
}


def rows(pairs):
    return sorted(zip(pairs.texts1, pairs.texts2, pairs.labels, pairs.groups, strict=True))


def expected(negatives):
    return sorted(
        (query := f"how do I reset the {thing}", text.format(thing), str(int(text == RIGHT)), query)
        for thing in THINGS
        for text in (RIGHT, *WRONG[:negatives])
    )


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NEGATIVES)
def test_a_shape_gives_grouped_pairs_in_every_format(inputs, tmp_path, name):
    path = inputs / "shapes" / name
    frame = pd.read_csv(path) if name.endswith("csv") else pd.read_json(path, lines=True)
    frame.to_csv(table := tmp_path / "a.csv")
    frame.to_parquet(parquet := tmp_path / "a.parquet")
    for form in (path, frame, frame.iloc[:, ::-1], table, parquet, pd.read_parquet(parquet)):
        assert rows(read(form)) == expected(NEGATIVES[name])
    (by_column := tmp_path / "a.json").write_text(json.dumps(frame.to_dict("list")))
    assert read(by_column) == read(path)
    assert load(path).train.negatives is None


@pytest.mark.parametrize(
    "header",
    [
        "Anchor,Positive,Negative",
        "query,positive_passage,hard_negative",
        "Question,Correct Answer,Wrong Answer",
        "prompt,chosen,rejected",
        "sent0,sent1,hard_neg",
        "QUERY,POS,NEG-1",
    ],
)
def test_roles_are_known_in_any_spelling(inputs, write, header):
    body = (inputs / "shapes/triplets.csv").read_text().split("\n", 1)[1]
    assert rows(read(write(f"{header}\n{body}"))) == expected(1)


def test_a_repeated_positive_counts_once_and_a_given_group_is_used(write, capsys):
    pairs = read(write("qid,query,pos,neg1,neg2\n7,ask,yes a,no b,\n7,ask,yes a,no c,no d\n"))
    assert pairs == Pairs(["ask"] * 4, ["yes a", "no b", "no c", "no d"], [1, 0, 0, 0], [7] * 4)
    assert "1 row, at line 3: candidate already listed" in capsys.readouterr().err


def test_lists_of_positives_alone_are_matches(write):
    pairs = read(write(lines({"query": "ask", "positives": ["a b", "c d"]}), "a.jsonl"))
    assert (pairs.texts2, pairs.negatives) == (("a b", "c d"), "random")


def test_a_tie_is_left_out_and_counted(write, capsys):
    text = "prompt,answer 1,answer 2,winner\nask,one,two,Answer 2\nsay,three,four,tie\n"
    assert read(write(text)).labels == ("0", "1")
    assert "at line 3: a tie" in capsys.readouterr().err


def test_named_columns_may_hold_lists_and_otherwise_override_a_shape(inputs, write):
    record = {"q": "ask", "docs": ["a b", "c d"], "titles": ["e", "f"], "gain": [0.5, 2]}
    pairs = read(write(lines(record), "a.jsonl"), columns="q,docs,gain")
    assert (pairs.texts2, pairs.labels) == (("a b", "c d"), ("0.5", "2"))
    assert read(inputs / "shapes/triplets.csv", columns="anchor,positive").negatives == "random"


@pytest.mark.parametrize(
    ("good", "change", "message"),
    [
        ({"pos": "a b", "neg": "c d"}, {"pos": ""}, '"pos" is empty'),
        ({"pos": ["a b"], "neg": ["c d"]}, {"neg": [{"id": 1}]}, "not all texts"),
        ({"docs": ["a b", "c d"], "labels": [1, 0]}, {"labels": [1]}, "one label for each"),
        ({"answer": "a b", "label": 1}, {"answer": ["a", "b"]}, '"answer" holds a list'),
        ({"answer": "a b", "label": 1}, {"label": [1]}, '"label" holds a list'),
        ({"r_a": "a b", "r_b": "c d", "winner": "a"}, {"winner": "c"}, "is not a, b or tie"),
    ],
)
def test_a_bad_row_of_a_shape_is_named_or_skipped(write, good, change, message):
    path = write(lines({"query": "ask", **good}, {"query": "say", **good, **change}), "a.jsonl")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read(path)
    assert set(read(path, skip_bad_rows=True).texts1) == {"ask"}


def test_negatives_with_no_query_are_not_taken_for_matches(write):
    with pytest.raises(InputError, match='"negative" could hold negatives'):
        read(write("positive,negative\nHold the button.,It ships soon.\n"))


def test_lists_that_fit_no_shape_are_refused(write):
    with pytest.raises(InputError, match='"text1" holds lists'):
        read(write(lines({"text1": ["a", "b"], "text2": ["c"], "label": 1}), "a.jsonl"))


def test_prediction_scores_each_candidate_of_a_file_and_each_row_of_a_dataframe(inputs):
    path = inputs / "shapes/triplets.csv"
    assert sorted(tuple(cells) for *_, cells in PairStream(path)) == expected(1)
    with pytest.warns(KmatchWarning, match='"negative" could be a text'):
        assert len(list(PairStream(pd.read_csv(path)))) == 4


def test_a_winner_of_minus_one_is_not_the_first_response(write):
    text = "prompt,response_1,response_2,winner\nask,one,two,1\nsay,three,four,-1\n"
    with pytest.raises(InputError, match=r"line 3: .*is not 1, 2 or tie"):
        read(write(text))


@pytest.mark.parametrize("negatives", ["no b", ["no b", "no c"]])
def test_negatives_alone_are_not_taken_for_matches_in_silence(write, negatives):
    with pytest.raises(InputError, match="could hold negatives"):
        read(write(lines({"query": "ask me", "negatives": negatives}), "a.jsonl"))


@pytest.mark.filterwarnings("ignore:.*could be a text")
def test_a_label_column_outranks_a_column_of_negatives(write):
    text = "question,answer,label,wrong_answer\nask me,yes a,1,no b\nsay it,no c,0,no d\n"
    pairs = read(write(text))
    assert (pairs.texts2, pairs.labels) == (("yes a", "no c"), ("1", "0"))


def test_a_declared_header_may_leave_a_column_unnamed(write):
    body = "".join(f"{row},what is {row},it is {row},{row % 2}\n" for row in range(6))
    assert len(read(write(f",frage,erwiderung,urteil\n{body}"), header=True)) == 6


def test_prediction_keeps_each_rows_other_columns(write):
    text = "id,query,positive,negative\n7,ask it,so it is,not so\n8,ask it,so it is,nor so\n"
    stream = PairStream(write(text))
    assert stream.names == ["text1", "text2", "label", "group", "id"]
    found = [(cells[1], cells[4]) for *_, cells in stream]
    assert found == [("so it is", "7"), ("not so", "7"), ("so it is", "8"), ("nor so", "8")]


CHOICES = ["the red one", "the green one", "the blue one"]


def quiz(write, answers, name="answer", choices="choices"):
    records = (
        {"question": f"which is {n}", choices: CHOICES, name: a} for n, a in enumerate(answers)
    )
    return write(lines(*records), "quiz.jsonl")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["answer", "label"])
@pytest.mark.parametrize("answers", [[0, 1, 2], [1, 2, 3], "ABC", CHOICES])
def test_only_the_right_choice_is_a_match(write, name, answers):
    path = quiz(write, answers, name)
    for pairs in (read(path), read(path, columns=f"question,choices,{name}")):
        assert (pairs.texts2, "".join(pairs.labels)) == (tuple(CHOICES * 3), "100010001")


@pytest.mark.parametrize(
    ("answers", "choices", "said"),
    [
        ([1, 2, 1], "choices", "a number from 0 or a number from 1"),
        ([0, 1, 2, 9], "choices", "line 4: .* picks no choice"),
        (["mauve", "pink"], "choices", "mostly does not"),
        ([0, 1, 0], "passages", "one value for each list"),
    ],
)
def test_an_unclear_choice_is_refused(write, answers, choices, said):
    with pytest.raises(InputError, match=said):
        read(quiz(write, answers, choices=choices))


def test_a_list_of_tags_is_not_choices(write):
    assert read(quiz(write, ["it is so", "it is not"], choices="tags")).texts2[0] == "it is so"
