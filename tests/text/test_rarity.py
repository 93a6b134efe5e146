import math
from collections import Counter

import numpy as np
import pytest

from kmatch.text.rarity import WordCounts, counts_from_idf, idf

COUNTS = WordCounts(Counter({"the": 90, "dog": 10, "smith": 9, "zx81": 2, "once": 1}), 98)


def test_only_words_of_ten_texts_are_singled_out():
    assert (COUNTS.common(9), COUNTS.common(1)) == (["the", "dog"], ["the"])
    assert COUNTS.counted({"the", "smith"}) == ["the", "dog", "zx81"]


def test_buckets_are_four_for_each_word_that_is_counted_in_them():
    assert [COUNTS.buckets({"the"}, most) for most in (99, 5)] == [12, 5]


def test_words_that_share_an_id_get_the_rarity_of_the_commonest():
    found = COUNTS.idf_by_id(["smith", "zx81", "the"], np.array([1, 1, 2]), 3)
    assert found == pytest.approx([1, 0.5, math.log(100 / 91, 100)])


@pytest.mark.parametrize("most", [5, 4, 3])
def test_counts_come_back_from_their_idfs(most):
    documents = Counter(dict(COUNTS.documents.most_common(most)))
    idfs = idf(np.array(list(documents.values())), COUNTS.texts)
    assert counts_from_idf(list(documents), idfs) == WordCounts(documents, COUNTS.texts)
