import numpy as np
import pytest

from kmatch.matching.codes import agreements
from kmatch.matching.terms import OPENING_WORDS, Terms


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("sony kdl40 tv", "sony kdl40 television", [5 / 8, 5 / 8, 0, 0]),
        ("sony kdl40v3000 tv", "sony kdl 40v3000", [1, 7 / 8, 0, 0]),
        ("sony kdl40 tv", "sony kdl46 tv", [0, 0, 1, 1]),
        ("sony kdl40 tv", "sony tv", [0, 0, 0, 1]),
        ("sony 4000 tv", "sony tv", [0, 0, 0, 0]),
        ("word " * OPENING_WORDS + "kdl40", "kdl40", [5 / 8, 0, 0, 0]),
        ("", "", [0, 0, 0, 0]),
    ],
)
def test_codes_agree_by_hand_and_in_either_order(first, second, expected):
    terms = Terms([first.split(), second.split()])
    found = agreements(terms, np.array([0, 1]), np.array([1, 0]))
    np.testing.assert_allclose(found, [expected, expected])
