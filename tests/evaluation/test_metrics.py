import json

import numpy as np
import pytest
from sklearn import metrics

import kmatch
from kmatch.data import Pairs
from kmatch.evaluation.calibration import decide, probabilities
from kmatch.evaluation.metrics import Outcomes


def measure_log_odds(pairs, log_odds):
    scores = probabilities(np.stack([np.zeros(len(pairs)), log_odds], axis=1))
    return Outcomes(pairs, ["0", "1"], scores, decide(scores, 1), 1).figures()


def test_figures_match_scikit_learn():
    random = np.random.default_rng(0)
    # Class 2 is never predicted, and class 3 never occurs either.
    truth, predicted = random.integers(3, size=200), random.integers(2, size=200)
    scores = random.dirichlet(np.ones(4), size=200)
    found = Outcomes(
        Pairs(["a"] * 200, ["b"] * 200, truth), "0123", scores, predicted, None
    ).figures()
    assert found == json.loads(json.dumps(found))
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, scores, labels=range(4)))
    assert (
        found["confusion"] == metrics.confusion_matrix(truth, predicted, labels=range(4)).tolist()
    )
    expected = metrics.precision_recall_fscore_support(
        truth, predicted, labels=range(4), zero_division=0
    )
    for key, values in zip(("precision", "recall", "f1", "rows"), expected, strict=True):
        assert [of[key] for of in found["per_class"].values()] == pytest.approx(values)
    assert "map" not in found


@pytest.mark.parametrize("seed", range(4))
def test_a_constant_scorer_ranks_at_random_in_any_row_order(inputs, seed):
    pairs = kmatch.data.read(inputs / "ranking.tsv").take(
        np.random.default_rng(seed).permutation(6)
    )
    found = measure_log_odds(pairs, np.zeros(6))
    assert found["mrr"] == pytest.approx((3 / 4 + 11 / 18) / 2)
    assert found["groups"] == {"by": "group", "used": 2, "left_out": 1, "all_right": 0}


def test_a_repeated_text1_makes_groups():
    found = measure_log_odds(Pairs(["q", "q", "q", "r"], list("abcd"), [1, 0, 1, 1]), [3, 2, 1, 0])
    assert found["map"] == pytest.approx(((1 + 2 / 3) / 2 + 1) / 2)
    assert found["groups"] == {"by": "text1", "used": 2, "left_out": 0, "all_right": 1}
    assert "groups" not in measure_log_odds(Pairs(["q", "r"], ["a", "b"], [1, 0]), [1, 0])


def test_probabilities_that_round_to_one_still_rank():
    assert measure_log_odds(Pairs(["q", "q"], ["a", "b"], [0, 1]), [30, 40])["map"] == 1


def test_groups_with_no_right_answer_give_no_ranking_figure():
    found = measure_log_odds(Pairs(["q", "q"], ["a", "b"], [0, 0]), [0, 1])
    assert "map" not in found
    assert found["groups"]["left_out"] == 1


def test_rows_with_no_label_are_counted_and_left_out():
    found = measure_log_odds(Pairs(list("abc"), list("def"), [1, None, 0]), [1, 1, 1])
    assert (found["rows"], found["unlabelled_rows"], found["accuracy"]) == (2, 1, 0.5)
    with pytest.raises(kmatch.InputError, match="No pair has a label"):
        measure_log_odds(Pairs(["a"], ["b"]), [1])


def test_a_score_that_is_not_a_number_names_its_row():
    with pytest.raises(kmatch.KmatchError, match=r"row 2: .* not a number"):
        measure_log_odds(Pairs(["a", "b"], ["c", "d"], [0, 1]), [1, np.nan])
