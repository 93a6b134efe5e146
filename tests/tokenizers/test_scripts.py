import pytest
import tensorflow as tf

from kmatch.text.languages import Sample
from kmatch.text.rules import text_rules
from kmatch.tokenizers.splitter import Splitter


def both_ways(rules, text):
    (words,) = Splitter(rules)(tf.constant([text])).to_list()
    assert [word.decode() for word in words] == rules.words(text)
    return rules.words(text)


def test_unspaced_scripts_split_at_the_longest_listed_word():
    rules = Sample(["東京"]).rules(pieces=["東京", "東京都", "京都", "กิน", "ข้าว", "dog"])
    found = both_ways(rules, "東京都と京都、東京dogs東。กินข้าว")
    assert found == ["東京都", "と", "京都", "東京", "dogs", "東", "กิน", "ข้าว"]


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        ("یک کتاب", "يك كتاب"),  # Persian, on a Persian and an Arabic keyboard.
        ("مدرسة", "مدرسه"),
        ("على", "علي"),
        ("أَحْمَد", "احمـــد"),
        ("می\u200cروم", "ميروم"),
        ("\ufedb\ufe98\ufe8e\ufe8f", "کتاب"),  # Presentation forms, as a PDF gives them.
    ],
)
def test_variants_of_arabic_letters_give_the_same_words(text, variant):
    rules = Sample([text]).rules()
    assert text != variant and both_ways(rules, text) == both_ways(rules, variant)


def test_other_scripts_keep_the_usual_rules():
    assert Sample(["A dog runs.", "Der Hund läuft."]).rules() == text_rules()


def test_persian_numbers_keep_their_point_and_lose_their_thousands_mark():
    assert both_ways(Sample(["سلام"]).rules(), "۳٫۵ ۱٬۰۰۰") == ["3.5", "1000"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("3,5 4,5 5,5kg, -0,25", "3.5 4.5 5.5 kg -0.25"),
        ("1.299,50€ 2.000.000,5", "1299.50 € 2000000.5"),
        ("1,2,3 1,000 1,299.50 3.5", "1 2 3 1000 1299.50 3.5"),
    ],
)
def test_other_languages_may_have_decimal_commas(text, words):
    assert both_ways(Sample(["Hund"]).rules(pieces=["hund"]), text) == words.split()
