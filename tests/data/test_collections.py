"""Single tables, and what is known of their rows."""

import pandas
import pytest

from kmatch import InputError
from kmatch.data import read
from kmatch.data.id_pairs import REVIEW_COLUMNS
from kmatch.data.known_matches import read_known_matches
from kmatch.tables import whole_table
from kmatch.tables.records import read_records

SHOP = "id,name,price\na1,Sony turntable,349.00\na2,Bose speaker,\na3,Canon camera,99.50\n"
MARKET = "product_id,title\nb1,camera by Canon\nb2,turntable by Sony\nb3,speaker by Bose\n"
REVIEW = ",".join(REVIEW_COLUMNS) + "\n"


@pytest.fixture
def file(tmp_path):
    def make(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return make


@pytest.fixture
def known(file):
    tables = {"left": file(SHOP, "shop.csv"), "right": file(MARKET, "market.csv")}
    return lambda text, **how: read_known_matches(file(text, "matches.csv"), **tables | how)


def test_every_kind_of_source_gives_the_same_rows(file):
    frame = pandas.read_csv(file(SHOP))
    untidy = "Stock list\n\n" + SHOP.replace(",", ";").replace("a2", "\n;;\na2") + "Total;;448.5"
    sources = [file(SHOP), file(untidy, "untidy.csv"), file(frame.to_csv(), "indexed.csv")]
    for source in (*sources, frame, frame.set_index("id"), frame.to_dict("records")):
        table = read_records(source)
        assert table.ids == ["a1", "a2", "a3"]
        assert table.texts == ["Sony turntable 349", "Bose speaker", "Canon camera 99.5"]
        assert table.fields == ("name", "price")


@pytest.mark.parametrize(
    "text",
    [
        "Tickets of May\n\ntext\nlost my id\nreset it\n",
        "# From the help desk\ntext\nlost my id\nreset it\n",
        "text,\nlost my id,\nreset it,\n",
    ],
)
def test_one_column_may_have_a_title_or_trailing_separators(file, text):
    assert read_records(file(text)).texts == ["lost my id", "reset it"]


def test_lines_are_numbered_as_in_the_file_and_a_list_keeps_its_gaps(file, capsys):
    table = read_records(file("id, or name?\n\nLost, then found\n", "texts.txt"))
    assert (table.ids, table.texts) == (["1", "3"], ["id, or name?", "Lost, then found"])
    assert read_records(["text", None, "b"]).texts == ["text", "", "b"]
    assert "1 row has no text and can match nothing, at row 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("header", "how", "used"),
    [
        ("question,answer,team", {}, "question answer team"),
        ("question,answer,team", {"every_field": False}, "question"),
        ("title,text,url", {"every_field": False}, "title text"),
        ("name,category,cluster", {}, "name category"),
        ("name,brand_id,city", {}, "name brand_id city"),
        ("question,answer,team", {"columns": "answer+1"}, "answer question"),
        ("note,bucket,city", {"preferred": [["name"], ["City", "note"]]}, "city note"),
    ],
)
def test_the_text_is_a_record_or_one_whole_text(file, header, how, used):
    table = read_records(file(f"{header}\nred hat,7,Rome\nblue cap,7,Oslo\n"), **how)
    assert (table.fields, table.ids) == (tuple(used.split()), ["1", "2"])
    assert (table.columns, table.cells[1]) == (header.split(","), ["blue cap", "7", "Oslo"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHOP + "a1,Again,1\n", 'line 5: the id "a1" is also on line 2'),
        (SHOP + ",Nameless,1\n", "line 5: the id is empty"),
        (SHOP + "a4,Hat, red,1\n", "line 5: the table has 3 columns but this row has 4"),
        ("id,name\n", "has no rows"),
        ("id,name\n1,\n2,\n", 'has no text in "name"'),
        (SHOP + "a4,a,1\na5,b,1\n", "has more than 4 rows"),
    ],
)
def test_an_unusable_table_is_refused(file, monkeypatch, text, message):
    monkeypatch.setattr(whole_table, "MAX_ROWS", 4)
    with pytest.raises(InputError, match=message):
        read_records(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "shop_id,market_id\na1,b2\na3,b1\n",
        "theirs,ours\nb2,a1\nb1,a3\n",
        "a1,b2\nA3,b1\na1,b2\n",
        ",pair_id,ltable_id,rtable_id,label\n0,5,a1,b2,1\n1,6,a3,b1,1\n2,7,a2,b1,\n",
        "left_id,right_id,probability\na1,b2,1\na3,b1,0.9\n",
    ],
)
def test_pairs_of_ids_are_found_by_what_they_hold(known, text):
    found = known(text)
    assert found.matches.tolist() == [[0, 1], [2, 0]]
    assert (found.non_matches.shape, found.clusters) == ((0, 2), None)


def test_texts_tell_the_order_of_ids_that_fit_both_tables():
    left = [f"model{number} make{number}" for number in range(6)]
    right = left[1:] + left[:1]
    pairs = [((number - 1) % 6 + 1, number + 1.0) for number in range(6)]
    found = read_known_matches(pairs, left=left, right=right)
    assert [left[one] == right[other] for one, other in found.matches] == [True] * 6


def test_ids_may_be_those_of_another_unique_column():
    left = [{"sku": "X-1", "name": "hat"}, {"sku": "X-2", "name": "cap"}]
    found = read_known_matches([("X-2", 1)], left=left, right=["a cap"])
    assert found.matches.tolist() == [[1, 0]]


def test_an_unknown_id_stops_the_reading_unless_skipped(known, capsys):
    text = "left_id,right_id,match\na1,b2,Yes\na2,b9,yes\na2,b1,no\n"
    with pytest.raises(InputError, match=r'line 3: \S+market.csv has no row with the id "b9"'):
        known(text)
    found = known(text, skip_bad_rows=True)
    assert (found.matches.tolist(), found.non_matches.tolist()) == ([[0, 1]], [[1, 0]])
    assert "left out 1 row, at line 3: an id that is not in" in capsys.readouterr().err


def test_labels_must_say_match_or_no_match(known):
    text = "left_id,right_id,label\na1,b2,keep\na2,b1,drop\n"
    with pytest.raises(InputError, match='line 2: the label "keep"'):
        known(text)
    assert known(text, positive_label="Keep").matches.tolist() == [[0, 1]]
    with pytest.raises(InputError, match="holds no match"):
        known("left_id,right_id,label\na1,b1,no match\n")


def test_one_table_has_each_pair_once(known, file):
    for right in (None, file(SHOP, "shop.csv")):
        found = known("id1,id2\na3,a1\na1,a3\na2,a2\n", right=right)
        assert (found.right, found.matches.tolist()) == (None, [[0, 2]])


def test_a_review_adds_to_the_matches_and_brings_its_own_rows(known, file, capsys):
    review = file(
        REVIEW + "a1,b1,Sony turntable 349,camera by Canon,0.5,0\n"
        "a2,b3,Bose speaker,speaker by Bose,0.5,\n"
        "a1,b7,Nikon lens,lens by Nikon,0.5,1\n",
        "unsure.csv",
    )
    found = known("left_id,right_id\na3,b1\n", review=review)
    assert (found.matches.tolist(), found.non_matches.tolist()) == ([[2, 0], [3, 3]], [[0, 0]])
    assert (found.left.texts[3], found.right.texts[3]) == ("Nikon lens", "lens by Nikon")
    assert "left out 1 row, at line 3: no label" in capsys.readouterr().err
    pairs = read(review)
    assert list(pairs.texts2) == ["camera by Canon", "lens by Nikon"]
    assert list(pairs.labels) == ["0", "1"]


def test_matches_may_be_appended_to_a_review(known):
    found = known(REVIEW + "a2,b1,Bose speaker,camera by Canon,0.5,0\nshop_id,market_id\na1,b2\n")
    assert (found.matches.tolist(), found.non_matches.tolist()) == ([[0, 1]], [[1, 0]])


@pytest.mark.parametrize(
    ("header", "row", "how"),
    [
        ("text,category\n", "{text},{cluster}", {}),
        ("", "{cluster},{text}", {}),
        ("message,bucket\n", "{text},{cluster}", {}),
        ("id,name,category,cluster\n", "{row},{text},any,{cluster}", {}),
        ("note,team,bucket\n", "{text},x,{cluster}", {"columns": "note,bucket"}),
    ],
)
def test_rows_that_share_a_cluster_match(file, header, row, how):
    texts = ["lost my card", "pin is wrong", "card is gone", "hello there", "good day", "no card"]
    rows = enumerate(zip(texts, ["Card", "pin", "card", "", "", "card"], strict=True))
    lines = [row.format(row=at, text=text, cluster=cluster) for at, (text, cluster) in rows]
    found = read_known_matches(file(header + "\n".join(lines)), clusters=True, **how)
    assert (found.left.texts, found.right) == (texts, None)
    assert found.clusters.tolist() == [0, 1, 0, 2, 3, 0]
    assert found.matches.tolist() == [[0, 2], [0, 5]]


def test_small_numbers_are_not_taken_for_another_columns_ids(capsys):
    left = [{"id": f"L{n}", "name": f"hat {n}", "stock": 3 - n, "sku": f"X-{n}"} for n in (1, 2)]
    with pytest.raises(InputError, match='no row with the id "1"'):
        read_known_matches([(1, 1), (2, 2)], left=left, right=["a hat", "a cap"])
    read_known_matches([("X-2", 1)], left=left, right=["a hat"])
    assert 'matched with the column "sku" of The left list' in capsys.readouterr().err


def test_a_review_may_join_clusters_and_may_not_contradict_them(file, capsys):
    names = ["a", "a", "a", "b", "B", "c", "c", "-1", "-1"]
    table = [{"text": f"text {n}", "cluster": name} for n, name in enumerate(names, 1)]
    review = file("left_id,right_id,label\n4,6,1\n", "review.csv")
    found = read_known_matches(table, clusters=True, review=review)
    assert found.clusters.tolist() == [0, 0, 0, 1, 1, 1, 1, 2, 3]
    said = capsys.readouterr().err
    for words in ("whole clusters: 1", "merged: 1", "each alone: 2"):
        assert words in said
    review = file("left_id,right_id,label\n2,3,0\n", "review.csv")
    with pytest.raises(InputError, match=r'line 2: "2" and "3" are no match here, but .* cluster'):
        read_known_matches(table, clusters=True, review=review)


def test_a_first_column_of_serial_numbers_is_the_id_unless_it_is_compared():
    rows = [{"ticket_no": f"T{n}", "text": f"my card {n} is lost"} for n in (7, 9)]
    assert read_records(rows).ids == ["T7", "T9"]
    assert read_records(rows, "ticket_no+text").ids == ["1", "2"]
