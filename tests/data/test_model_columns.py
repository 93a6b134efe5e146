"""A model's fields are found by name, and a table that lacks them is refused."""

import itertools

import pandas
import pytest

import kmatch
from kmatch import InputError
from kmatch.data.candidates import read_candidates
from kmatch.data.reading import PairStream, read_with_details
from kmatch.inference.inputs import two_lists
from kmatch.tables.field_names import FieldNames

ROW = {
    "name_a": "red kettle",
    "brand_a": "Acme",
    "note_a": "from the spring sale",
    "name_b": "crimson kettle",
    "brand_b": "Acme Ltd",
    "note_b": "left by a customer",
    "verdict": "1",
}
RECORDS = FieldNames(("name_a", "brand_a"), ("name_b", "brand_b"), "verdict")
PLAIN = FieldNames(("ours",), ("theirs",), "label", unused=("note_a", "note_b"))
TEXTS = ("red kettle Acme", "crimson kettle Acme Ltd")
ROWS = "a red kettle,a crimson kettle\nthe blue mug,the navy mug\n"


@pytest.fixture
def write(tmp_path):
    def make(text, name="pairs.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return make


def first_pair(source, fields):
    return next(iter(PairStream(source, fields=fields)))[:2]


def test_pairs_keep_the_names_of_their_columns():
    pairs = kmatch.data.read(pandas.DataFrame([ROW]), columns=f"{RECORDS},verdict")
    expected = FieldNames(RECORDS.text1, RECORDS.text2, "verdict", None, ("note_a", "note_b"))
    assert pairs.fields == pairs.take([0]).fields == expected
    assert FieldNames.from_json(expected.as_json()) == expected


def test_every_order_of_the_columns_gives_the_same_pair():
    for order in itertools.islice(itertools.permutations(ROW), 0, None, 97):
        frame = pandas.DataFrame([ROW])[list(order)]
        pairs, _ = read_with_details(frame, fields=RECORDS)
        assert (*pairs.texts1, *pairs.texts2, *pairs.labels) == (*TEXTS, "1")
        assert two_lists(frame, None, RECORDS) == ([TEXTS[0]], [TEXTS[1]])


@pytest.mark.parametrize("fields", [RECORDS, FieldNames(("name", "brand"), ("name", "brand"))])
def test_the_same_fields_are_found_under_other_marks(write, fields):
    header = "Right Brand,Left Brand,Right Name,Left Name\n"
    assert first_pair(write(header + "Acme Ltd,Acme,crimson kettle,red kettle\n"), fields) == TEXTS


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (RECORDS, "name_a,name_b\n" + ROWS),
        (RECORDS, ROWS),
        (PLAIN, "note_a,note_b\n" + ROWS),
        (
            PLAIN,
            "question,answer,remark\nis it red,it is red,asked by a customer\n",
        ),
        (PLAIN, "name_a,brand_a,name_b,brand_b\nred kettle,Acme,crimson kettle,Acme\n"),
    ],
)
def test_a_file_that_lacks_the_fields_is_refused(write, fields, text):
    with pytest.raises(InputError, match=r"the model reads the columns .* with --columns"):
        first_pair(write(text), fields)


@pytest.mark.parametrize(
    ("fields", "header"),
    [
        (PLAIN, ""),
        (PLAIN, "question,answer\n"),
        (PLAIN, "text1,text2\n"),
        (RECORDS, "text1,text2\n"),
    ],
)
def test_two_plain_texts_stand_for_the_models(write, fields, header):
    assert first_pair(write(header + ROWS), fields) == ("a red kettle", "a crimson kettle")


def test_the_one_name_that_is_known_keeps_its_side(write):
    assert first_pair(write("theirs,text\n" + ROWS), PLAIN) == ("a crimson kettle", "a red kettle")


def test_columns_with_no_names_are_known_by_number_only_in_a_like_file(write):
    trained = write("1,a red kettle,a crimson kettle\n0,the blue mug,one green hat\n")
    fields = kmatch.data.read(trained, columns="3,2,1").fields
    assert first_pair(trained, fields) == ("a crimson kettle", "a red kettle")
    other = write(ROWS.replace("\n", ",1\n"), "other.csv")
    assert first_pair(other, fields) == ("a red kettle", "a crimson kettle")


def test_a_dev_file_in_another_order_gets_the_training_files_fields(write):
    frame = pandas.DataFrame([ROW, ROW | {"verdict": "0"}]).rename(columns={"verdict": "label"})
    data = kmatch.data.load(frame, dev=frame[frame.columns[::-1]])
    assert (data.dev.texts1, data.dev.texts2) == (data.train.texts1, data.train.texts2)


def test_candidates_are_read_as_the_models_second_side(write):
    table = write("brand,note,name\nAcme Ltd,left by a customer,crimson kettle\n")
    assert read_candidates(table, fields=RECORDS) == {2: TEXTS[1]}
    with pytest.raises(InputError, match=r"reads the columns name\+brand"):
        read_candidates(write("title,maker\ncrimson kettle,Acme\n"), fields=RECORDS)


def test_pairs_that_were_read_from_other_columns_are_refused():
    guessed = kmatch.data.read(pandas.DataFrame([ROW]))
    with pytest.raises(InputError, match=r"name_a\+brand_a\+note_a.*the model reads"):
        RECORDS.check_same(guessed.fields)


def test_an_export_takes_records_in_each_form():
    ours, theirs = {"brand": "Acme", "name": "red kettle"}, {"name_b": "crimson kettle"}
    theirs["brand_b"] = "Acme Ltd"
    columns = {name: [value] for name, value in ROW.items()}
    for given in (
        ([ours], [theirs]),
        (pandas.DataFrame([ours]), [TEXTS[1]]),
        ([ROW], None),
        (columns, None),
    ):
        assert two_lists(*given, RECORDS) == ([TEXTS[0]], [TEXTS[1]])
    with pytest.raises(InputError, match="reads the fields name_a, brand_a, and was given name"):
        two_lists([{"name": "red kettle"}], [theirs], RECORDS)
