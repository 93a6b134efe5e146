"""`index`, `search`, `link` and `dedupe`, and their Python twins.

Most tests give them a model whose probability is the cosine of two texts' word counts.
"""

import csv
import io
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas
import pytest

import kmatch
from kmatch.data.known_matches import read_known_matches
from kmatch.matching import neighbours
from kmatch.matching.records.assignment import MAX_LINKS
from kmatch.matching.search import rows as index_rows
from tests.matching import word_model

FAQ = (
    "id,question,answer\nq1,lost my card,Freeze it.\nq2,reset my pin,Use the app.\n"
    "q3,,Unasked.\nq4,Lost my  card,Call us.\n"
)
SHOP = "id,name\na1,red wool hat\na2,blue silk tie\na3,red wool cap\na4,\n"
MARKET = "product_id,title\nb1,green boots\nb2,red wool hat\nb3,=blue silk scarf\n"


@pytest.fixture
def words(monkeypatch, tmp_path):
    """Stands for a run, in a folder that holds the three tables."""
    word_model.install(monkeypatch.setattr)
    monkeypatch.chdir(tmp_path)
    for name, text in (("faq.csv", FAQ), ("shop.csv", SHOP), ("market.csv", MARKET)):
        Path(name).write_text(text)
    return "words"


@pytest.fixture
def faq(words, cli):
    assert cli("index", words, "faq.csv", "--out", "faq.index", "--json").record()["rows"] == 3
    return Path("faq.index")


def rows_of(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_search_gives_the_top_rows_with_their_columns(faq, cli):
    Path("faq.csv").unlink()
    found = cli("search", faq, "my card", "--json").record()
    assert found["query"] == "my card"
    assert found["matches"][1] == {
        "id": "q4",
        "text": "Lost my  card",
        "passage": "Lost my  card",
        "probability": pytest.approx(2 / 6**0.5, abs=1e-5),
        "is_match": True,
        "row": {"id": "q4", "question": "Lost my  card", "answer": "Call us."},
    }
    assert [(each["id"], each["is_match"]) for each in found["matches"]] == [
        *(("q1", True), ("q4", True), ("q2", False))
    ]
    assert "answer: Freeze it." in cli("search", faq, "my card").out
    assert cli("search", faq, "my card", "--threshold", 0.9).out.startswith("No match.")


def test_queries_are_answered_in_order_in_every_form(faq, cli, write):
    queries = write("queries.csv", "id,query\n1,pin reset\n1,\n2,card\n3,pin reset\n")
    lines = cli("search", faq, "--queries", queries, "--top", 1, "--json").records()
    results = [line["matches"] for line in lines]
    assert [[match["id"] for match in each] for each in results] == [["q2"], [], ["q1"], ["q2"]]
    loaded = kmatch.load_index(faq)
    assert loaded.search([line["query"] for line in lines], 1) == results
    assert (loaded.search(queries, 1), loaded.search("card", 1)) == (results, results[2])
    assert kmatch.search(faq, queries=str(queries), top=1) == results
    assert kmatch.search(loaded, "card", top=1) == results[2]
    frame = loaded.search(pandas.read_csv(queries), 1)
    assert frame["answer"].to_dict() == {0: "Use the app.", 2: "Freeze it.", 3: "Use the app."}


def test_a_large_index_parses_only_the_rows_that_it_finds(words, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 100)
    names = ["".join(letters) for letters in itertools.product("abcdef", repeat=2)]
    texts = list(map(" ".join, itertools.combinations(names, 2)))
    kmatch.index(words, texts, "large.index")
    loaded, parsed, parse = kmatch.load_index("large.index"), [], json.loads
    monkeypatch.setattr(index_rows.json, "loads", lambda line: parsed.append(line) or parse(line))
    assert "500" in [match["id"] for match in loaded.search(texts[499]) if match["is_match"]]
    assert 5 <= len(parsed) <= 20


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def rewritten(path, name, content):
    with zipfile.ZipFile(path) as old:
        parts = {part: old.read(part) for part in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for part, data in (parts | {name: content}).items():
            new.writestr(part, data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"Call", b"Mail")), "Bad CRC"),
        (lambda path: rewritten(path, "kmatch-index.json", '{"format_version": 3}'), "Upgrade"),
        (lambda path: rewritten(path, "rows.jsonl", '["1", "a", []]\n'), "do not belong together"),
        (
            lambda path: rewritten(path, "vectors/vectors.npy", npy(np.eye(2, 512))),
            "not made by its model",
        ),
        (lambda path: path.write_text(FAQ), "is not an index"),
    ],
)
def test_a_spoilt_index_is_refused(faq, cli, spoil, message):
    spoil(faq)
    assert message in cli("search", faq, "card").error()


def test_link_writes_the_accepted_links(words, cli):
    command = ["link", words, "shop.csv", "market.csv", "--out", "links.csv", "--json"]
    assert cli(*command, "--one-to-one").record()["links"] == 2
    header, *links = rows_of("links.csv")
    assert header == ["left_id", "right_id", "probability"]
    assert [link[:2] for link in links] == [["a1", "b2"], ["a2", "b3"]]
    assert 1 >= float(links[0][2]) > float(links[1][2]) >= 0.5
    assert cli(*command, "--threshold", 0.99).record()["links"] == 1
    assert "from 0 to 1" in cli(*command, "--threshold", 90).error()


def test_links_of_dataframes_keep_their_ids(words):
    left = pandas.DataFrame({"id": [7, 9], "name": ["blue tie", "red hat"]})
    for table in (left, left.set_index("id")):
        links = kmatch.link(words, table, ["red hat", "boots"])
        assert links.to_dict("records") == [{"left_id": 9, "right_id": 1, "probability": 1.0}]
    assert kmatch.link(words, ["hat"], [{"id": "x", "name": "tie"}]) == []


def test_all_copies_of_a_text_are_linked_alike_or_one_each(words):
    draw, texts = random.Random(0), ["red wool hat", "blue silk tie", "green boots", "mittens"]
    for _ in range(5):
        left, right = draw.choices(texts, k=5), draw.choices(texts, k=5)
        every, single = (
            [
                (int(each["left_id"]) - 1, int(each["right_id"]) - 1)
                for each in kmatch.link(words, left, right, one_to_one=one_to_one)
            ]
            for one_to_one in (False, True)
        )
        pairs = itertools.product(range(5), repeat=2)
        assert sorted(every) == [(a, b) for a, b in pairs if left[a] == right[b]]
        assert set(single) <= set(every)
        assert all(len(set(side)) == len(side) for side in zip(*single, strict=True))
        assert len(single) == sum(min(left.count(x), right.count(x)) for x in texts)


def test_thousands_of_one_text_are_scored_once(words, monkeypatch):
    texts = ["red hat", "RED  HAT"] * 2500 + ["blue tie"]
    word_model.WordScorer.scored = 0
    assert [row["cluster"] for row in kmatch.dedupe(words, texts)] == [1] * 5000 + [2]
    assert len(kmatch.link(words, texts, texts[1000:], one_to_one=True)) == 4001
    assert word_model.WordScorer.scored <= 5
    with pytest.raises(kmatch.InputError, match=f"the limit is {MAX_LINKS:,}"):
        kmatch.link(words, texts, texts)


def test_dedupe_adds_a_cluster_to_every_row_and_keeps_formulas_as_text(words, cli, write):
    table = write("in.csv", "name,cluster\n=red hat,x\n,y\nblue tie,x\n,x\nhat red,z\n")
    assert cli("dedupe", words, table, "--out", "out.csv", "--json").record()["clusters"] == 4
    assert [row[:2] + row[3:] for row in rows_of("out.csv")] == [
        ["name", "input_cluster", "cluster"],
        *(["'=red hat", "x", "1"], ["", "y", "2"], ["blue tie", "x", "3"]),
        *(["", "x", "4"], ["hat red", "z", "1"]),
    ]
    assert read_known_matches("out.csv", clusters=True).matches.tolist() == [[0, 4]]
    frame = kmatch.dedupe(words, pandas.read_csv(table).set_axis(list("vwxyz")))
    assert frame["cluster"].to_dict() == {"v": 1, "w": 2, "x": 3, "y": 4, "z": 1}
    assert list(frame) == ["name", "input_cluster", "cluster_probability", "cluster"]
    assert [row["cluster"] for row in kmatch.dedupe(words, ["only"])] == [1]


def test_a_review_has_the_least_certain_pairs_and_its_labels_are_kept(words, cli):
    command = ["link", words, "shop.csv", "market.csv", "--threshold", 0.7, "--review-size", 2]
    for _ in range(2):
        assert not cli(*command, "--out", "links.csv", "--review", "unsure.csv").code
    assert [row[:4] + row[5:] for row in rows_of("unsure.csv")[1:]] == [
        ["a3", "b2", "red wool cap", "red wool hat", ""],
        ["a2", "b3", "blue silk tie", "'=blue silk scarf", ""],
    ]
    labelled = Path("unsure.csv").read_text().replace(",\n", ",yes\n", 1).replace(",", ";")
    Path("unsure.csv").write_text(labelled, "utf-16")
    refusal = cli(*command, "--out", "links.csv", "--review", "unsure.csv").error()
    assert "holds your labels" in refusal
    assert "is not an earlier result" in cli(*command, "--out", "unsure.csv").error()
    known = read_known_matches("unsure.csv", left="shop.csv", right="market.csv")
    assert known.matches.tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("index words shop.csv --out shop.csv", "is not an index"),
        ("link words shop.csv market.csv --out ./market.csv", "is a file being read"),
        ("dedupe words shop.csv --out faq.index", "is an index"),
        ("dedupe words shop.csv --out a.csv --review faq.csv", "is not an earlier result"),
        ("dedupe words shop.csv --out a.csv --review a.csv", "cannot be both"),
    ],
)
def test_the_users_files_are_kept(faq, cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in cli(*arguments.split()).error()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


# Each command dies in a process of its own, with the new output all but finished.
_KILLED = """
import json, os, signal, sys
from kmatch.cli import main
from tests.matching import word_model

word_model.install(setattr)
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
for arguments in json.loads(sys.argv[1]):
    if not (child := os.fork()):
        main(arguments)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_leaves_the_earlier_output_whole(words, cli):
    outputs = {"index": "a.index", "link": "links.csv", "dedupe": "clusters.csv"}

    def commands(table):
        inputs = {"index": [table], "link": [table, table], "dedupe": [table]}
        return [[name, words, *inputs[name], "--out", out] for name, out in outputs.items()]

    assert [cli(*command).code for command in commands("shop.csv")] == [0, 0, 0]
    before = [Path(out).read_bytes() for out in outputs.values()]
    codes = subprocess.check_output(
        [sys.executable, "-c", _KILLED, json.dumps(commands("faq.csv"))],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
    )
    assert list(map(int, codes.split())) == [-signal.SIGKILL] * 3
    assert [Path(out).read_bytes() for out in outputs.values()] == before
    assert not cli(*commands("faq.csv")[0]).code
    assert kmatch.load_index("a.index").search("pin")[0]["id"] == "q2"


def test_an_index_holds_a_real_run(run, model, cli, tmp_path):
    texts, copy = ["bax den gip", "kot lum max", "pen rip"], tmp_path / "run"
    shutil.copytree(run, copy)
    expected = kmatch.index(copy, texts, tmp_path / "texts.index").search("gip den bax")
    shutil.rmtree(copy)
    found = cli("search", tmp_path / "texts.index", "gip den bax", "--json").record()["matches"]
    assert [match["id"] for match in found] == [match["id"] for match in expected]
    probabilities = [[match["probability"] for match in each] for each in (found, expected)]
    np.testing.assert_allclose(*probabilities, atol=1e-5)
    assert len(kmatch.link(model, texts, texts, one_to_one=True, threshold=0)) == 3
    assert [row["cluster"] for row in kmatch.dedupe(model, texts, threshold=0)] == [1, 1, 1]
