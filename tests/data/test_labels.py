import pytest

from kmatch.data.labels import guess_positive_label, ordered, spellings
from kmatch.tables.cell_values import label_key


@pytest.mark.parametrize(
    ("positive", "other"),
    [
        ("1", "0"),
        ("1", "-1"),
        ("TRUE", "FALSE"),
        ("Yes", "No"),
        ("entailment", "not_entailment"),
        ("entails", "neutral"),
        ("duplicate", "unique"),
        ("alike", "unlike"),
        ("equal", "unequal"),
        ("spam", "not spam"),
        ("grounded", "ungrounded"),
    ],
)
def test_the_positive_label_is_found_in_either_order(positive, other):
    assert guess_positive_label([positive, other]) == positive
    assert guess_positive_label([other, positive]) == positive


@pytest.mark.parametrize("labels", [["cat", "dog"], ["1", "2"], ["0", "1", "2"], ["1"]])
def test_no_positive_label_is_made_up(labels):
    assert guess_positive_label(labels) is None


def test_spellings_of_a_number_are_one_label():
    assert {label_key(name) for name in ["1", "1.0", "1,00", "+1", "１", "1.00E+00"]} == {"1"}
    assert len({label_key(name) for name in ["1", "-1", "01", "1.5", "10"]}) == 5


def test_a_class_keeps_the_users_spelling():
    assert spellings(["Yes", "YES", "Yes", "No"]) == {"Yes": "Yes", "YES": "Yes", "No": "No"}


def test_numbers_sort_by_value():
    assert ordered(["b", "10", "2", "A", "-1"]) == ("-1", "2", "10", "A", "b")
