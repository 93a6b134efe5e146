"""F1, precision and recall of the positive label: figures, intervals and differences."""

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from kmatch.data import Pairs
from kmatch.evaluation.differences import contributions
from kmatch.evaluation.intervals import Bootstrap
from kmatch.evaluation.metrics import Outcomes

METRICS = ("precision", "recall", "f1")


def outcomes(truth, predicted, positive=1, groups=None, labels="01"):
    texts = [str(row) for row in range(len(truth))]
    pairs, predicted = Pairs(texts, texts, np.array(truth, int), groups), np.array(predicted, int)
    return Outcomes(pairs, labels, np.eye(len(labels))[predicted], predicted, positive)


def expected(truth, predicted, positive=1):
    found = precision_recall_fscore_support(truth, predicted, labels=[positive], zero_division=0)
    return np.ravel(found[:3])


def rare(rows, seed):
    """One row in ten matches. Recall is 0.8 and precision 8 / 12.5."""
    random = np.random.default_rng(seed)
    truth = random.random(rows) < 0.1
    return truth.astype(int), (random.random(rows) < np.where(truth, 0.8, 0.05)).astype(int)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("rows", [1, 5, 20, 300])
def test_figures_and_the_means_of_contributions_match_scikit_learn(rows, positive):
    truth, predicted = rare(rows, rows)
    found = outcomes(truth, predicted, positive, np.arange(rows) // 3)
    wanted = expected(truth, predicted, positive)
    np.testing.assert_allclose([found.figures()[key] for key in METRICS], wanted)
    for by_group in False, True:
        means = [contributions(found, by_group)[key].mean() for key in METRICS]
        np.testing.assert_allclose(means, wanted, atol=1e-12)


def test_three_classes_have_no_positive_label():
    assert not set(METRICS) & set(outcomes([0, 1, 2], [0, 1, 1], None, labels="012").figures())


def test_contributions_have_the_standard_error_of_the_jackknife():
    truth, predicted = rare(300, 0)
    left_out = [expected(np.delete(truth, i), np.delete(predicted, i)) for i in range(300)]
    values = contributions(outcomes(truth, predicted), False)
    errors = [values[key].std() / np.sqrt(300) for key in METRICS]
    np.testing.assert_allclose(errors, np.std(left_out, axis=0) * np.sqrt(299), rtol=0.06)


def test_intervals_hold_the_true_figures_about_95_times_in_100():
    true = {"precision": 8 / 12.5, "recall": 0.8, "f1": 16 / 22.5}
    found = [Bootstrap(outcomes(*rare(400, seed))).intervals() for seed in range(150)]
    for key, value in true.items():
        assert 0.9 <= np.mean([each[key][0] <= value <= each[key][1] for each in found]) < 1


def test_a_few_matches_among_many_rows_leave_the_interval_wide():
    truth = [1] * 5 + [0] * 995
    found = Bootstrap(outcomes(truth, truth)).intervals()
    for key in METRICS:
        assert found[key] == pytest.approx([0.5655, 1], abs=1e-4)  # Wilson's, for 5 out of 5.


def test_with_no_predicted_match_nothing_is_known_of_precision():
    sample = Bootstrap(outcomes([1] * 20 + [0] * 80, [0] * 100))
    assert (sample.figures["precision"], sample.intervals()["precision"]) == (0, [0, 1])
