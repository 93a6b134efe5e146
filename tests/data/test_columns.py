import pytest

from kmatch import InputError
from kmatch.data.reading import PairStream, read_with_details

CELLS = {
    "T": lambda row: f"a sentence of some words about item {row}",
    "B": lambda row: str(row % 2),
    "W": lambda row: ["red", "green"][row % 2],
    "N": lambda row: str(100 + row),
    "F": lambda row: str(row / 8),
    "U": lambda row: f"https://example.org/{row}",
    "C": lambda row: "checked",
    "S": lambda row: ["red", "green"][row > 700],
}


@pytest.fixture
def file(tmp_path):
    def write(header, kinds, rows=12):
        lines = [",".join(CELLS[kind](row) for kind in kinds) for row in range(rows)]
        (tmp_path / "pairs.csv").write_text("\n".join([header, *lines]))
        return tmp_path / "pairs.csv"

    return write


def chosen(path, columns=None):
    return ",".join(read_with_details(path, columns=columns)[1].columns.values())


@pytest.mark.parametrize(
    ("header", "kinds", "expected"),
    [
        ("Answer,Question,Label", "TTB", "Question,Answer,Label"),
        ("qid1,qid2,q1,q2,dup", "NNTTB", "q1,q2,dup"),
        ("right_name,left_name,note,y", "TTTB", "left_name,right_name,y"),
        ("query_id,query,title,passage,rel", "NTTTB", "query,passage,rel,query_id"),
        ("source,target", "TT", "source,target"),
        ("text_a,text_b,target", "TTB", "text_a,text_b,target"),
        ("text1,text2,score,label", "TTFB", "text1,text2,label"),
        ("nr,link,alt,neu,urteil", "NUTTB", "alt,neu,urteil"),
        ("Betreff,Inhalt", "TT", "Betreff,Inhalt"),
        ("title,body,remark,split", "TTCW", "title,body"),
        ("", "TT", "column1,column2"),
        ("", "NWTT", "column3,column4,column2"),
    ],
)
def test_columns_are_found_by_name_or_content(file, header, kinds, expected):
    assert chosen(file(header, kinds)) == expected


def test_a_label_is_found_in_a_file_sorted_by_it(file):
    assert chosen(file("", "TTS", 800)) == "column1,column2,column3"


@pytest.mark.parametrize(
    ("header", "kinds", "message"),
    [
        ("one,two,three,label", "TTTB", '"one", "two", "three" could be the texts'),
        ("text1,text2,ann,bob", "TTBB", '"ann", "bob" could be the label'),
        ("text1,text2,label,Label", "TTBB", "could be the label"),
        ("nr,link,alt,neu,farbe", "NUTTW", '"farbe" may or may not be the label'),
        ("title,body,category", "TTW", '"category" may or may not be the label'),
    ],
)
def test_a_doubt_names_its_cause_and_the_flag(file, header, kinds, message):
    with pytest.raises(InputError, match=f"{message}.*--columns"):
        chosen(file(header, kinds))


def test_prediction_has_no_doubts_about_labels(file):
    assert len(list(PairStream(file("text1,text2,ann,bob", "TTBB")))) == 12


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("three, ONE,label", "three,one,label"),
        ([3, "two"], "three,two"),
        ("1,2,,label", "one,two,label"),
    ],
)
def test_given_columns_override_the_guess(file, columns, expected):
    assert chosen(file("one,two,three,label", "TTTB"), columns) == expected


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("one", "not two to four columns"),
        ("one,tow", 'no column "tow".*"one", "two", "label"'),
        ("0,1", 'no column "0". Give a name or a number from 1'),
        ("one,1", "one column twice"),
    ],
)
def test_wrong_columns_are_explained(file, columns, message):
    with pytest.raises(InputError, match=message):
        chosen(file("one,two,label", "TTB"), columns)
