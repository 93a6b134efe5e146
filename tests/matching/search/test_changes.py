"""`kmatch.add` and `kmatch.remove`."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kmatch
from kmatch.api import models
from kmatch.matching import neighbours
from kmatch.matching.first_stage import FirstStage
from kmatch.store import index as index_file
from tests.matching import word_model

STORED = Path(__file__).parents[2] / "stored"
ROWS = [
    {"id": "a", "question": "I lost my card", "answer": "Freeze it."},
    {"id": "b", "question": "Is Zygmunt Quixley my manager?", "answer": "Call 5550142."},
    {"id": "c", "question": "How do I reset my PIN?", "answer": "Use the app."},
]


@pytest.fixture(params=["exact", "partitioned"])
def path(request, tmp_path, monkeypatch):
    if request.param == "partitioned":
        monkeypatch.setattr(neighbours, "EXACT_ROWS", 1)
    kmatch.index(ROWS, out=tmp_path / "faq.index")
    return tmp_path / "faq.index"


def ids(path, query="card"):
    return sorted(each["id"] for each in kmatch.search(path, query, top=100))


def test_add_appends_and_replaces_and_encodes_only_the_new_rows(path, monkeypatch):
    new = [
        {"Question": "Can I open an account?", "id": "d", "note": "new"},
        {"Question": "My wallet was stolen", "id": "a"},
    ]
    encoded, encode = [], FirstStage.encode
    with monkeypatch.context() as patch:
        patch.setattr("kmatch.matching.search.index._CHECKED_TEXTS", 0)
        patch.setattr(FirstStage, "encode", lambda s, x: encoded.extend(x) or encode(s, x))
        assert kmatch.add(path, new) == {"added": 1, "replaced": 1, "removed": 0, "rows": 4}
    assert sorted(encoded) == [row["Question"] for row in new]
    assert kmatch.search(path, "stolen wallet")[0]["id"] == "a"
    row = {"id": "d", "question": "Can I open an account?", "answer": "", "note": "new"}
    assert kmatch.search(path, "open account")[0]["row"] == row
    assert kmatch.search(path, "reset PIN")[0]["row"] == ROWS[2] | {"note": ""}
    assert b"lost" not in path.read_bytes()


def test_a_removed_row_leaves_no_word_and_no_count_of_its_spelling(path, tmp_path):
    assert kmatch.remove(path, "b") == {"added": 0, "replaced": 0, "removed": 1, "rows": 2}
    assert ids(path, ROWS[1]["question"]) == ["a", "c"]
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist())).lower()
    assert not any(word in content for word in (b"zygmunt", b"quixl", b"5550142"))
    kmatch.index([ROWS[0], ROWS[2]], out=tmp_path / "rebuilt.index")
    left, rebuilt = (index_file.read(x).first_stage for x in (path, tmp_path / "rebuilt.index"))
    assert left.terms.tolist() == rebuilt.terms.tolist()


def test_an_index_can_be_emptied_and_filled_again(path):
    kmatch.remove(path, ["a", "b", "c"])
    assert ids(path) == []
    kmatch.add(path, ROWS[:1])
    assert ids(path) == ["a"]


def test_rows_of_one_text_are_removed_one_by_one_and_no_number_is_used_twice(tmp_path):
    kmatch.index(["lost card", "new PIN", "Lost card"], out=(path := tmp_path / "a.index"))
    kmatch.remove(path, [1])
    assert kmatch.search(path, "card")[0]["text"] == "Lost card"
    kmatch.remove(path, 3)
    kmatch.add(path, ["stolen card"])
    assert ids(path) == ["2", "4"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda path: kmatch.remove(path, ["a", "z"]), 'no row with the id "z"'),
        (lambda path: kmatch.add(path, ["no id"]), 'no column "id"'),
        (lambda path: kmatch.add(path, [ROWS[0], ROWS[0]]), 'the id "a"'),
        (lambda path: kmatch.add(path.with_name("none"), ROWS), "does not exist"),
    ],
)
def test_a_refused_change_leaves_the_file_as_it_was(path, change, message):
    before = path.read_bytes()
    with pytest.raises(kmatch.InputError, match=message):
        change(path)
    assert path.read_bytes() == before


def test_changes_at_once_all_count_and_a_reader_always_finds_a_whole_index(path):
    with ThreadPoolExecutor(4) as pool:
        changes = [pool.submit(kmatch.add, path, [{"id": x, "question": x * 3}]) for x in "def"]
        changes.append(pool.submit(kmatch.remove, path, "c"))
        while not all(each.done() for each in changes):
            assert {"a", "b"} <= set(ids(path))
    assert ids(path) == list("abdef")


@pytest.mark.parametrize("name", ["matches", "pairs", "partitioned"])
def test_an_index_of_format_1_keeps_all_its_rows_and_takes_more(name, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "reranker_of_index", word_model.WordScorer)
    path = Path(shutil.copy(STORED / f"2/{name}.index", tmp_path))
    with zipfile.ZipFile(path) as archive:
        rows = list(map(json.loads, archive.read("rows.jsonl").splitlines()))
    schema = index_file.read(path).schema
    new = {schema.fields[0]: "copper kettle"} | ({"id": "new"} if schema.id_column else {})
    assert kmatch.add(path, [new])["rows"] == len(rows) + 1
    found = kmatch.search(path, "copper kettle", top=1000)
    assert found[0]["text"] == "copper kettle"
    assert sorted([x["id"], x["text"], list(x["row"].values())] for x in found[1:]) == sorted(rows)


def test_removing_added_rows_leaves_the_vectors_of_the_others_right(tmp_path):
    rows = [f"Invoice number INV-2024-{number:05}" for number in range(1000)]
    kmatch.index(rows[:500], out=(path := tmp_path / "invoices.index"))
    kmatch.add(path, rows[500:])
    kmatch.remove(path, range(501, 1001))
    stored = index_file.read(path)
    expected = FirstStage.from_stored(stored.first_stage).encode(rows[:500])
    assert abs(stored.vectors["vectors"] - expected).max() < 1e-3
    assert kmatch.search(path, rows[7])[0]["id"] == "8"


def test_a_word_leaves_no_count_when_its_last_row_goes_in_a_later_call(tmp_path):
    kmatch.index(["my card", "Qwxyzzy", "Qwxyzzy card"], out=(path := tmp_path / "a.index"))
    kmatch.index(["my card"], out=tmp_path / "b.index")
    kmatch.remove(path, 2)
    kmatch.remove(path, 3)
    left, never = (index_file.read(x).first_stage.terms for x in (path, tmp_path / "b.index"))
    assert left.tolist() == never.tolist()


def test_another_column_does_not_take_the_place_of_the_searched_one(path):
    with pytest.raises(kmatch.InputError, match='no column "question"'):
        kmatch.add(path, [{"id": "a", "answer": "Click on Forgot."}])
