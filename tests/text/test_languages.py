from string import ascii_lowercase

import pytest

from kmatch.text.languages import Sample, piece_name
from kmatch.text.pieces import longest_pieces

LETTERS = {mark + letter for mark in ("", "##") for letter in ascii_lowercase}
ENGLISH = LETTERS | {"the", "dog", "runs", "東", "京"}
MANY = LETTERS | {"the", "dog", "der", "hund", "lauft", "собака", "東京"}


@pytest.mark.parametrize(
    ("text", "is_broken_up", "prefers_many"),
    [
        ("The dog runs.", False, False),
        ("the dog runs " * 9 + "der Hund", False, False),
        ("Der Hund läuft.", True, True),
        ("Собака", True, True),
        ("東京", True, True),
        ("the KX-TG6700B qzx", True, False),  # No table has pieces for codes.
    ],
)
def test_a_language_shows_in_how_many_pieces_its_words_take(text, is_broken_up, prefers_many):
    sample = Sample([text])
    assert sample.is_broken_up_by(ENGLISH) == is_broken_up
    assert sample.prefers(MANY, ENGLISH) == prefers_many


@pytest.mark.parametrize(("word", "is_foreign"), [("thé", True), ("the", False), ("“the”", False)])
def test_accents_tip_a_close_case_such_as_french(word, is_foreign):
    sample = Sample([f"{word} " + "dog " * 8 + "hund"])  # 13 English pieces for 10 words.
    many = MANY - {"hund"} | {"hu", "##nd"}  # 11 of these.
    assert sample.is_broken_up_by(ENGLISH) == sample.prefers(many, ENGLISH) == is_foreign


@pytest.mark.parametrize("texts", [[], [""], ["12 34", "👍"]])
def test_texts_with_no_letters_call_for_no_other_table(texts):
    assert not Sample(texts).is_broken_up_by(ENGLISH)


def test_the_pieces_kept_are_those_used_and_then_those_spelled_alike():
    scores = {"the": -1, "собака": -1, "東京": -1, "hunde": -3, "hund": -9, "qui": -2}
    sample = Sample(["Hund"] * 10)
    assert sample.choose(scores, 1) == ["hund"]
    assert sample.choose(scores, 2) == ["hund", "hunde"]
    assert sample.choose(scores, 9) == ["hund", "hunde", "the", "qui"]  # Other scripts never come.


def test_a_piece_is_not_kept_for_a_rare_name():
    scores = {"der": -1, "die": -2, "quenth": -30}
    assert Sample(["der"] * 99 + ["Quenth"] * 8).choose(scores, 2) == ["der", "die"]


def test_a_trace_of_a_script_does_not_count():
    assert Sample(["dog " * 99 + "пёс"]).scripts == {""}
    assert Sample(["dog пёс ねこ 東京"]).scripts == {"", "CYRILLIC", "CJK"}


@pytest.mark.parametrize(
    ("letters", "starts_word", "name"),
    [("hund", True, "hund"), ("e", False, "##e"), ("東京", False, "東京"), ("a.b", True, "")],
)
def test_a_piece_is_named_for_its_place_in_a_word(letters, starts_word, name):
    assert piece_name(letters, starts_word) == name


def test_a_word_is_cut_into_its_longest_pieces():
    assert list(longest_pieces("hunde?s", MANY)) == ["hund", "##e", "", "##s"]
