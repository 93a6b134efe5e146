"""The review page's requests, and the file that they write."""

import contextlib
import csv
import http.client
import random
import re
import threading

import pytest

import kmatch
from kmatch.api.record_jobs import JobOptions
from kmatch.matching.records.job import Job
from kmatch.server.review.app import review_app
from kmatch.server.review.command import open_session
from tests.server.client import Client, served
from tests.server.review.browser import review_process

HEADER = "left_id,right_id,left_text,right_text,probability,label"
PEOPLE = """id,name,city
007,Ann Lee,York
-b,Anne Lee,York
=c(),"Ann ""Nan"" Lee",York
d,Bob Stone,Leeds
e,Bob Stone,Leeds
f,"Carl
Diaz",=1+cmd|x
g,,
"""


class Page:
    def __init__(self, client, session=None):
        self.client, self.session = client, session
        self._tables = re.search(r'data-tables="(\w+)"', client.get("/").text)[1]

    def post(self, path, headers=None, **body):
        return self.client.post(f"/{path}", {"tables": self._tables} | body, headers)

    def answer(self, *change):
        return self.post("answer", changes=[[*change, None][:4]])


@pytest.fixture
def labels(tmp_path):
    return tmp_path / "labels.csv"


@pytest.fixture
def people(tmp_path):
    (tmp_path / "people.csv").write_text(PEOPLE)
    return tmp_path / "people.csv"


@contextlib.contextmanager
def opened(*tables, **options):
    with open_session(tables, JobOptions(**options)) as session, served(review_app(session)) as at:
        yield Page(at, session)


def clusters(table, labels):
    return [row["cluster"] for row in kmatch.dedupe(table, labels=labels)]


def test_another_site_can_neither_read_nor_answer(people, labels):
    with opened(people, labels=labels) as page:
        for foreign in ({"Origin": "http://example.test"}, {"Host": "example.test"}):
            assert page.client.get("/", foreign).status == 403
            assert page.post("groups", foreign).status == 403
            assert page.post("answer", foreign, changes=[[0, 1, "same", None]]).status == 403
        for path in ("/", "/page.css", "/page.js"):
            assert not re.search("https?://", page.client.get(path).text)
    assert not labels.exists()


def test_awkward_ids_and_cells_come_back_from_the_file(people, labels):
    with opened(people, labels=labels) as page:
        for change in ([2, 5, "same"], [0, 1, "different"], [3, 4, "different"], [0, 3, "unsure"]):
            assert page.answer(*change).status == 200
        answers = page.session.file.answers
    with opened(people, labels=labels) as page:
        assert page.session.file.answers == answers and len(answers) == 4
    found = clusters(people, labels)
    assert found[2] == found[5] and found[0] != found[1] and found[3] != found[4]
    known = kmatch.data.read_known_matches(labels, left=people)
    assert len(known.left) == 7
    assert sorted(path.name for path in labels.parent.iterdir()) == ["labels.csv", "people.csv"]


def test_a_split_and_a_join_overrule_earlier_answers_and_can_be_undone(people, labels):
    with opened(people, labels=labels) as page:
        page.answer(0, 3, "different")
        before = labels.read_text()
        joined = page.post("join", rows=[0, 1, 2], others=[3, 4]).json["undo"]
        assert len(set(clusters(people, labels)[:5])) == 1
        split = page.post("split", row=4, rows=[0, 1, 2, 3, 4]).json["undo"]
        found = clusters(people, labels)
        assert found.count(found[4]) == 1
        for changes in (split, joined):
            assert page.post("answer", changes=changes).status == 200
        assert page.session.file.answers == {(0, 3): "different"}
        assert labels.read_text().count("\n") == before.count("\n")
        page.answer(0, 3, None, "different")
    with opened(people, labels=labels) as page:
        assert page.session.file.answers == {}


def test_what_cannot_be_obeyed_is_refused_and_not_saved(people, labels):
    (known := labels.with_name("known.csv")).write_text("id1,id2\nd,e\n")
    with opened(people, labels=[known, labels], must_agree="city") as page:
        page.answer(0, 1, "same"), page.answer(1, 2, "same")
        before = labels.read_text()
        for change, cause in [
            ([0, 2, "different"], "are labelled as different"),
            ([3, 4, "different"], "are labelled as different"),
            ([0, 3, "same"], "--must-agree forbids"),
            ([0, 1, "different"], 'answered elsewhere, as "same"'),
            ([0, 6, "same"], '"g" has no text'),
            ([0, 0, "same"], "two different rows"),
            ([0, 7, "same"], "a row that the tables lack"),
            ([0, 5, "yes"], "must be one of"),
        ]:
            assert cause in page.answer(*change).json["error"]
        assert "Reload" in page.post("split", tables="other", row=0, rows=[1]).json["error"]
        for path in ("answer", "split", "join"):
            assert page.post(path).status == 400
        assert labels.read_text() == before


def test_the_users_own_lines_columns_and_edits_stay(people, labels):
    lines = [
        f"{HEADER},note",
        "x,y,Gone,Too,0.5,1,old",
        "d,e,Bob Stone Leeds,Bob Stone Leeds,1,,ask",
    ]
    labels.write_text("\r\n".join(lines).replace(",", ";"), "utf-16")
    with opened(people, labels=labels) as page:
        page.answer(3, 4, "different")
        with labels.open("a") as file:
            file.write("007;-b;Ann Lee York;Anne Lee York;;no;by hand\n")
        assert page.answer(0, 1, "same").status == 409
        page.answer(0, 2, "same")
    found = [(x[0], x[5], x[6]) for x in csv.reader(labels.read_text().splitlines(), delimiter=";")]
    assert found[1:] == [
        ("x", "1", "old"),
        ("d", "0", "ask"),
        ("007", "no", "by hand"),
        ("007", "1", ""),
    ]


def test_a_file_that_is_not_for_answers_is_left_alone(people, labels):
    labels.write_text("id1,id2\nd,e\n")
    for path, cause in [
        (labels, "is not a review file"),
        (people, "is not a review file"),
        (labels.with_suffix(".xlsx"), "written as .csv"),
    ]:
        with pytest.raises(kmatch.InputError, match=cause):
            kmatch.review(people, labels=path, browser=False)
    labels.unlink()
    with opened(people, labels=labels), pytest.raises(kmatch.InputError, match="another kmatch"):
        kmatch.review(people, labels=labels, browser=False)


@pytest.mark.slow
def test_the_next_pair_comes_while_the_model_is_still_learning(samples, labels, monkeypatch):
    may_learn, solve = threading.Event(), Job.solve
    with opened(samples / "customers.csv", labels=labels) as page:
        monkeypatch.setattr(Job, "solve", lambda *given: may_learn.wait(60) and solve(*given))
        asked = set()
        for _ in range(5):
            asked.add(rows := tuple(page.post("pair").json["rows"]))
            assert page.answer(*rows, "same").json["status"]["is_learning"]
        may_learn.set()
        page.session.rounds.wait()
        assert len(asked) == len(page.session.rounds.latest.labels) == 5


def test_the_page_counts_what_the_answers_changed(people, labels):
    def pairs(found):
        return {(a, b) for b in range(7) for a in range(b) if found[a] == found[b]}

    with opened(people, labels=labels) as page:
        page.answer(3, 4, "different"), page.answer(0, 5, "same")
        page.session.rounds.wait()
        numbers = re.findall(r"<b>(\d+)</b>", page.post("status").json["status"]["html"])
    before, after = pairs(clusters(people, None)), pairs(clusters(people, labels))
    assert list(map(int, numbers)) == [2, len(after - before), len(before - after)]


def test_links_are_corrected_one_row_of_each_table_at_a_time(samples, labels):
    tables = samples / "shop.csv", samples / "supplier.csv"
    with opened(*tables, labels=labels, one_to_one=True) as page:
        assert "in one table" in page.post("join", rows=[0], others=[1]).json["error"]
        assert page.post("join", rows=[121], others=[0]).status == 200
        assert "cannot share a partner" in page.answer(0, 122, "same").json["error"]
        assert page.post("split", row=1, rows=[1, 120]).status == 200
        assert "KESTREL portable SSD SD655" in page.post("groups", query="7001").json["html"]
    links = {(x["left_id"], x["right_id"]) for x in kmatch.link(*tables, labels=labels)}
    assert ("S001", "7002") in links and ("S002", "7001") not in links
    with pytest.raises(kmatch.InputError, match="in the other order"):
        kmatch.review(*tables[::-1], labels=labels, browser=False)


@pytest.mark.slow
def test_a_kill_at_any_moment_loses_no_confirmed_answer(samples, labels):
    table, rng, confirmed = samples / "customers.csv", random.Random(0), set()
    pairs = ((row, other) for row in range(300) for other in range(row + 1, 300, 7))
    for _ in range(4):
        with review_process(table, "--labels", labels) as (process, port):
            page = Page(Client(port))
            killer = threading.Timer(rng.uniform(0, 0.3), process.kill)
            with contextlib.suppress(OSError, http.client.HTTPException):
                for count, pair in enumerate(pairs):
                    assert page.answer(*pair, "unsure").status == 200
                    confirmed.add(pair)
                    if not count:
                        killer.start()
        with labels.open(encoding="utf-8") as file:
            found = {(int(x[0][1:]) - 1, int(x[1][1:]) - 1) for x in list(csv.reader(file))[1:]}
        assert confirmed <= found
