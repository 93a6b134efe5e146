"""An index of intents: it scores each by all its rows, and refuses what has no answer."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import kmatch
from kmatch.matching.first_stage import FirstStage
from kmatch.matching.intents import NO_ANSWER, RANKING_WEIGHTS, Intents, numbered
from kmatch.text.rules import text_rules

STORED = Path(__file__).parents[2] / "stored/3/intents.index"


@pytest.fixture
def path(tmp_path):
    return shutil.copyfile(STORED, tmp_path / "faq.index")


def answer(path, query):
    matches = [each for each in kmatch.search(path, query) if each["is_match"]]
    return matches[0]["row"]["intent"] if matches else None


def test_spellings_of_a_name_are_one_intent_and_a_row_with_none_given_is_its_own():
    numbers, names = numbered(["Lost card", "OOS", "", "lost_card", "None", "", "out of scope"])
    assert numbers.tolist() == [0, NO_ANSWER, 1, 0, NO_ANSWER, 2, NO_ANSWER]
    assert names == ["Lost card", "", ""]


def test_an_intents_measures_are_those_worked_out_by_hand():
    table = np.array([[1, 0], [0, 2], [0.6, 0.8]], np.float32)
    stage = FirstStage.untrained(text_rules(), None)
    stage = FirstStage(stage.spelling, ["red", "dog", "cat"], False, stage.learned, table, 0.0)
    texts = ["red", "red cat", "dog", "cat"]
    vectors = stage.encode(texts)
    numbers = np.array([0, 0, 1, NO_ANSWER])
    intents = Intents(stage, numbers, ["red", "dog"], texts.__getitem__, vectors.__getitem__)
    found = intents.candidates(["red dog"], stage.encode(["red dog"]), np.array([[0, 2, 3]]))

    # The query lies at (1, 2) / √5, and "red cat" at (2, 1) / √5. Of the query's words, the second
    # intent lacks "red", and the first has "cat" for "dog", at a cosine of 0.8.
    root = 5**0.5
    centre = np.array([1 + 2 / root, 1 / root])
    first = [centre @ [1, 2] / root / np.linalg.norm(centre), (1 / root + 0.8) / 2, 1]
    expected = [[*first, 1 / root, 0.2 * 2 / root], [2 / root, 2 / root, 0.5, 2 / root, 1 / root]]
    assert found.intents.tolist() == [1, 0]
    np.testing.assert_allclose(found.measures, expected[::-1], atol=1e-5)
    assert found.no_answer_cosines == pytest.approx([2.2 / root])
    behind = np.subtract(*expected) @ list(RANKING_WEIGHTS.values())
    assert found.relative_odds() == pytest.approx([1, np.exp(behind)], abs=1e-4)


def test_the_rows_of_one_intent_share_its_probability():
    found = kmatch.search(STORED, "my card is lost", top=100)
    assert len(found) == 20 and len({(x["row"]["intent"], x["probability"]) for x in found}) == 4
    assert kmatch.search(STORED, "???") == []


def test_an_added_intent_is_answered_with_no_training_and_a_removed_one_no_longer(path):
    query = "how to exchange foreign currency"
    texts = ["Can I exchange foreign currency?", "How do I exchange currency?"]
    kmatch.add(path, [{"question": text, "intent": "exchange"} for text in texts])
    assert answer(path, query) == "exchange"
    kmatch.remove(path, [22, 23])
    assert answer(path, query) != "exchange"


def test_one_example_with_no_answer_refuses_its_like_and_is_never_a_result(path):
    queries = ["I lost my library card", "I have lost my library card"]
    assert [answer(path, query) for query in queries] == ["lost_card"] * 2
    kmatch.add(path, [{"question": queries[0], "intent": "oos"}])
    assert [answer(path, query) for query in queries] == [None] * 2
    assert answer(path, "I have lost my card") == "lost_card"
    assert "oos" not in [each["row"]["intent"] for each in kmatch.search(path, queries[0], top=99)]


def test_it_can_be_emptied(path):
    kmatch.remove(path, range(1, 21))
    assert kmatch.search(path, "Who won the football?") == []
    kmatch.remove(path, 21)
    assert kmatch.search(path, "card") == []


def test_a_text_that_also_has_an_intent_is_answered_with_that_alone(path):
    rows = [("Who won the football?", "sport"), ("I lost my card", "oos")]
    kmatch.add(path, [{"question": text, "intent": intent} for text, intent in rows])
    assert answer(path, rows[0][0]) == "sport"
    assert {x["row"]["intent"] for x in kmatch.search(path, rows[1][0], top=3)} == {"lost_card"}
