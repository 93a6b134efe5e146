"""An index that no run made: ranking, passages, codes, records, and scoring by a truth."""

from math import log2
from unittest.mock import Mock

import pandas
import pytest

import kmatch
from kmatch import runtime
from kmatch.hub import pretrained
from kmatch.matching.search import record_queries
from kmatch.runtime import NotInstalledError

FAQ = ["I lost my card", "How do I reset my PIN?", "When are your branches open?"]
FILLER = "The committee met and talked about the weather for a long while. "


def read(path):
    return pandas.read_csv(path, dtype=str, keep_default_na=False)


def answers(index, queries):
    return [found[0]["id"] if found[0]["is_match"] else "" for found in index.search(queries, 1)]


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr(pretrained, "default_pieces", lambda rules, width: None)


def test_with_no_vectors_it_finds_stems_and_typos_and_refuses_the_unrelated(offline, tmp_path):
    kmatch.index(FAQ, out=tmp_path / "faq.index")
    index = kmatch.load_index(tmp_path / "faq.index")
    assert answers(index, ["lost cards", "resetting a pin", "who won the chess final"]) == [
        *("1", "2", "")
    ]
    assert index.search("brnaches")[0]["id"] == "3"
    assert index.search("???") == index.search("") == []


def test_without_tensorflow_or_cached_vectors_it_warns_and_goes_by_spelling(monkeypatch):
    monkeypatch.setattr(pretrained, "read_cached", lambda *_: None)
    monkeypatch.setattr(runtime, "import_tensorflow_quietly", Mock(side_effect=NotInstalledError))
    with pytest.warns(kmatch.KmatchWarning, match="spelling alone"):
        assert answers(kmatch.index(FAQ), ["lost cards"]) == ["1"]


def test_a_script_with_no_spaces_is_searched(offline):
    index = kmatch.index(["我的银行卡丢了", "如何重置密码", "营业时间是几点"])
    assert [found[0]["id"] for found in index.search(["忘记密码怎么办", "银行卡"])] == ["2", "1"]


def test_a_long_document_is_found_once_by_the_passage_that_matches():
    sentence = "Volcanic ash grounded all flights. "
    long = FILLER * 60 + sentence + FILLER * 60
    index = kmatch.index([FILLER * 50, long, "Cheap flights"])
    first, *others = index.search("volcanic ash")
    assert (first["id"], first["text"]) == ("2", long.strip())
    assert sentence in first["passage"] and len(first["passage"]) < len(long) / 4
    assert sorted(each["id"] for each in others) == ["1", "3"]
    assert (
        index.search(pandas.DataFrame({"query": ["volcanic ash"]}), 1).passage[0]
        == first["passage"]
    )


def test_a_code_in_a_sentence_gets_its_own_row_and_an_absent_one_no_match(inputs):
    index = kmatch.index(inputs / "matching/codes.csv")
    queries = read(inputs / "matching/codes-queries.csv")
    assert answers(index, list(queries["query"])) == list(queries["answer"])
    codes = list(read(inputs / "matching/codes.csv")["id"])
    for spell in (str, str.lower, lambda code: code.replace("-", " ")):
        assert (
            answers(index, [f"my card payment shows {spell(x)}, what now?" for x in codes]) == codes
        )


def test_a_number_in_groups_finds_the_row_that_has_its_digits():
    index = kmatch.index(["Mei Miller 9785550170", "Kevin Cook 9785550107", "Raj Davis 6175550107"])
    queries = ["(978) 555-0107", "who has +1 978.555.0107?", "978 555 0107", "978-555-0199"]
    assert answers(index, queries) == ["2", "2", "2", ""]


def test_each_kind_of_code_is_judged_by_itself_and_a_lone_one_yields_to_a_match(offline):
    index = kmatch.index([f"KT-{number} electric kettle IP67" for number in (590, 608, 330)])
    queries = ["KT-608 kettle IP67", "KT-777 electric kettle IP67", "KT 777 electric kettle"]
    assert answers(index, queries) == ["2", "", ""]
    index = kmatch.index(["How do I reset my password?", "Does the app run on iOS17?", *FAQ[::2]])
    assert answers(index, ["How do I reset my password on iOS17", "any news on iOS17"]) == [
        "1",
        "2",
    ]


def assert_rows_match_themselves(table):
    index, rows = kmatch.index(table), table.sample(min(300, len(table)), random_state=0)
    by_record = index.search(rows.to_dict("records"), 50)
    texts = [
        next(x["text"] for x in found if x["id"] == own)
        for own, found in zip(rows.id, by_record, strict=True)
    ]
    for results in (by_record, index.search(texts, 50)):
        for own, found in zip(rows.id, results, strict=True):
            assert own in [each["id"] for each in found if each["is_match"]]


def test_each_row_matches_its_own_text_and_its_own_record(inputs):
    assert_rows_match_themselves(read(inputs / "matching/people.csv"))


@pytest.mark.slow
def test_so_do_real_rows(real_data):
    assert_rows_match_themselves(read(real_data / "dedupe/childcare/table.csv.gz"))


def test_records_get_the_decisions_of_link(samples, monkeypatch):
    table = read(samples / "customers.csv")
    queries, rows = table[:40], table[40:]
    index = kmatch.index(rows)
    links = kmatch.link(queries.to_dict("records"), rows.to_dict("records"))
    expected = {(each["left_id"], each["right_id"]) for each in links}

    def matches():
        found = index.search(queries, 10).query("is_match")
        return set(zip(queries.id[found.index], found.id, strict=True))

    assert len(expected) > 10 and matches() == expected
    one = queries[queries.id == links[0]["left_id"]].iloc[0].to_dict()
    best = kmatch.search(index, one)[0]
    assert best["is_match"] and (one["id"], best["id"]) in expected

    # In a large index, records are linked to their candidates and a sample.
    for name, value in {"_WHOLE_TABLE_ROWS": 0, "_ROWS_PER_QUERY": 0, "_SAMPLE_ROWS": 20}.items():
        monkeypatch.setattr(record_queries, name, value)
    assert len(matches() ^ expected) <= 2


@pytest.mark.parametrize(
    "truth",
    [
        "query_id,doc_id,grade\na,1,1\na,3,3\na,2,0\nb,2,2\nz,1,1\n",
        "query-id\tcorpus-id\tscore\na\t1\t1\na\t3\t3\nb\t2\t2\n",
        "a 0 1 1\na 0 3 3\na 0 2 -1\nb 0 2 2\n",
    ],
)
def test_a_truth_gives_ndcg_mrr_and_recall_beside_bm25(tmp_path, truth):
    (path := tmp_path / "qrels.txt").write_text(truth)
    queries = [{"id": i, "query": q} for i, q in zip("abc", ["lost card", "pin", "x"], strict=True)]
    figures = kmatch.search(kmatch.index(FAQ), queries=queries, truth=path)
    # BM25 finds only row 1 for the first query, and only row 2 for the second.
    ndcg = (1 / (3 + 1 / log2(3)) + 1) / 2
    assert figures["bm25"] == pytest.approx({"ndcg": ndcg, "mrr": 1, "recall": 0.75}, abs=1e-5)
    assert (figures["queries"], figures["kmatch"]["recall"]) == (2, 1)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("query_id,doc_id\n9,1\n", "none of the queries"),
        ("query_id,doc_id\n1,x\n", "no row of the index"),
        ("query_id,doc_id,grade\n1,1,high\n", 'line 2: the grade "high"'),
    ],
)
def test_a_truth_that_does_not_fit_is_refused(tmp_path, truth, message):
    (path := tmp_path / "qrels.csv").write_text(truth)
    with pytest.raises(kmatch.InputError, match=message):
        kmatch.search(kmatch.index(FAQ), queries=["card"], truth=path)


def test_an_empty_field_of_a_record_changes_nothing(samples):
    index, asked = (
        kmatch.index(samples / "customers.csv"),
        {"name": "Kathy Walsh", "city": "Eastwick"},
    )
    assert index.search(asked | {"email": "", "street": None}) == index.search(asked)
