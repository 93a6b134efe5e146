import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from kmatch import InputError
from kmatch.data import Pairs


def test_importing_data_loads_no_heavy_library():
    heavy = "{'tensorflow', 'keras', 'sklearn', 'scipy', 'pandas', 'pyarrow', 'openpyxl'}"
    code = f"import sys, kmatch.data; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([1, 0, None], ("1", "0", None)),
        ([True, False, True], ("True", "False", "True")),
        (np.array([1.0, np.nan, -1.0], "float32"), ("1", None, "-1")),
        (np.array([[1], [0], [2]]), ("1", "0", "2")),
        (pd.Series([1, None, 2], dtype="Int64"), ("1", None, "2")),
        (pd.Series(["a", None, "b"], dtype="category"), ("a", None, "b")),
        ([b"yes", np.str_("no"), np.int8(3)], ("yes", "no", "3")),
    ],
)
def test_labels_become_their_names(labels, names):
    assert Pairs(["a"] * 3, ["b"] * 3, labels).labels == names


def test_bytes_are_decoded():
    assert Pairs(np.array(["é".encode()]), pd.Series(["b"])).texts1 == ("é",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ab", "cd"), "texts1 is a single string"),
        ((["a", None], ["b", "c"]), "texts1, row 2: None is not text"),
        ((["a"], [3]), "texts2, row 1: 3 is not text"),
        ((["a"], [b"\xff"]), "not UTF-8"),
        ((["a"], ["b", "c"]), "texts1 has 1, texts2 has 2"),
        (({"a"}, ["b"]), "has to be a list"),
        ((["a"], ["b"], np.eye(2)[:1]), r"shape \(1, 2\)"),
        ((["a"], ["b"], [1], [None]), "row 1: the group is missing"),
    ],
)
def test_unusable_fields_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Pairs(*arguments)


def test_pairs_cannot_change_but_can_be_copied():
    texts = ["a"]
    pairs = Pairs(texts, ["b"], lines=[7], source="f.csv")
    texts[0] = "changed"
    with pytest.raises(AttributeError):
        pairs.texts1 = texts
    for same in (pickle.loads(pickle.dumps(pairs)), copy.deepcopy(pairs)):
        assert (same.texts1, same.where(0)) == (("a",), "f.csv, line 7")


def test_rows_keep_their_place_through_take():
    pairs = Pairs(list("abc"), list("def"), [0, 1, 2], list("ggh"))
    taken = pairs.take([2, 0])
    assert taken == Pairs(list("ca"), list("fd"), [2, 0], list("hg"))
    assert taken.where(0) == "row 3"
    assert pairs.take(np.array([False, True, False])) == pairs.take(slice(1, 2))


def test_label_ids_match_any_spelling():
    pairs = Pairs(["a"] * 5, ["b"] * 5, ["YES", "1.0", None, "Not Sure", "1"])
    ids = pairs.label_ids(["1", "not_sure", "yes"])
    assert (ids.dtype, ids.tolist()) == (np.int32, [2, 0, -1, 1, 0])


def test_an_unknown_label_names_its_line_and_the_known_ones():
    pairs = Pairs(list("ab"), list("cd"), ["yes", "yse"], source="pairs.csv", lines=[2, 812])
    with pytest.raises(
        InputError, match=r'^pairs.csv, line 812: label "yse" is not one of no, yes'
    ):
        pairs.label_ids(["no", "yes"])


def test_the_fingerprint_follows_content_alone():
    pairs = Pairs(["ab"], ["c"], ["1"])
    assert pairs.fingerprint() == pairs.replace(source="f.csv", lines=[9]).fingerprint()
    others = [
        Pairs(["a"], ["bc"], ["1"]),
        pairs.replace(labels=["0"]),
        pairs.replace(labels=None, groups=["1"]),
        pairs.replace(negatives="random"),
        pairs.replace(negatives="hard"),
    ]
    assert len({each.fingerprint() for each in [pairs, *others]}) == 6


def test_a_dataframe_is_read_like_a_file():
    frame = pd.DataFrame(
        {"label": [1, None, 0], "hypothesis": ["x", "y", "NA"], "premise": ["a", "b", "c"]},
        index=[9, 8, 7],
    )
    assert Pairs.from_dataframe(frame) == Pairs(["a", "c"], ["x", "NA"], [1, 0])
    assert Pairs.from_dataframe(frame, "hypothesis,premise").texts1 == ("x", "y", "NA")
    frame.loc[8, "premise"] = None
    with pytest.raises(InputError, match='The DataFrame, row 2: column "premise" is empty'):
        Pairs.from_dataframe(frame)
