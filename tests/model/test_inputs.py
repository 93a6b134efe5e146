import pandas as pd
import pytest

from kmatch.model.inputs import as_pairs
from kmatch.model.tasks.score import Score


@pytest.mark.parametrize("name", ["score", "Similarity", "target", "rating"])
def test_a_dicts_label_may_have_any_usual_name(name):
    columns = {"text1": ["a b", "c d", "e f"], "text2": ["g h", "i j", "k l"], name: [0.5, 4, 2.5]}
    pairs = as_pairs(columns, None, Score((0, 5)))
    assert pairs == as_pairs(pd.DataFrame(columns), None, Score((0, 5)))
    assert pairs.scores().tolist() == [0.5, 4, 2.5]
