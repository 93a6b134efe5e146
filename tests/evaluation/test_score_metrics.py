import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import ndcg_score, precision_recall_curve

from kmatch.data import Pairs
from kmatch.evaluation import calibration, correlation
from kmatch.evaluation.baselines import fit_score_baselines
from kmatch.evaluation.differences import contributions
from kmatch.evaluation.intervals import Bootstrap
from kmatch.evaluation.metrics import Outcomes
from kmatch.evaluation.probability_curves import precision_recall
from kmatch.evaluation.score_metrics import OrderOutcomes, ScoreOutcomes
from tests.evaluation.made_up import graded

SCIPY = {"spearman": stats.spearmanr, "pearson": stats.pearsonr}


def noisy(rows, seed=0):
    """Labels and predictions from 0 to 5, both with ties."""
    random = np.random.default_rng(seed)
    truth = random.integers(11, size=rows) / 2
    return truth, (truth + random.normal(size=rows)).clip(0.1, 4.9).round(1)


def pairs_with(labels, groups=None):
    return Pairs(map(str, range(len(labels))), ["b"] * len(labels), labels, groups)


@pytest.mark.parametrize("metric", SCIPY)
def test_a_correlation_and_its_interval_match_scipy(metric):
    truth, predicted = noisy(300)
    outcomes = ScoreOutcomes(pairs_with(truth), predicted, (0, 5))
    sample = Bootstrap(outcomes)
    assert sample.figures[metric] == pytest.approx(SCIPY[metric](truth, predicted).statistic)
    assert contributions(outcomes, False)[metric].mean() == pytest.approx(sample.figures[metric])

    def statistic(*sides, axis):
        sides = stats.rankdata(sides, axis=-1) if metric == "spearman" else sides
        return stats.pearsonr(*sides, axis=axis).statistic

    expected = stats.bootstrap(
        (truth, predicted), statistic, paired=True, n_resamples=2000, method="percentile", rng=0
    )
    assert sample.intervals()[metric] == pytest.approx(expected.confidence_interval, abs=0.006)


@pytest.mark.parametrize("metric", SCIPY)
def test_a_rows_influence_is_what_a_copy_of_it_changes(metric):
    truth, predicted = noisy(40)
    r, influences = getattr(correlation, metric)(truth, predicted)
    for row in range(5):
        rows = [*range(40)] * 200 + [row]
        change = SCIPY[metric](truth[rows], predicted[rows]).statistic - r
        assert influences[row] == pytest.approx(200 * change, abs=2e-5)


def test_errors_match_a_hand_count_and_skip_rows_with_no_label():
    found = ScoreOutcomes(pairs_with([1, None, 3]), np.array([1.5, 9, 2]), (1, 3)).figures()
    assert (found["rows"], found["unlabelled_rows"], found["mae"]) == (2, 1, 0.75)
    assert found["log_loss"] == pytest.approx(-np.log(0.75 * 0.5) / 2)


def test_a_constant_correlates_with_nothing_and_a_gain_may_pass_one():
    truth, predicted = noisy(100)
    good, flat, reversed_ = (
        Bootstrap(OrderOutcomes(pairs_with(truth), each))
        for each in (predicted, np.ones(100), -predicted)
    )
    assert flat.figures["spearman"] == 0
    gain = good.gain_over(reversed_, "spearman")
    assert 1 < gain["interval"][0] < gain["difference"] < gain["interval"][1] <= 2


def test_ndcg_on_grades_matches_scikit_learn_with_ties():
    random = np.random.default_rng(0)
    grades, scores = random.integers(4, size=(2, 12, 6))
    grades[0] = 0
    order = random.permutation(72)
    pairs = pairs_with(grades.ravel()[order], order // 6)
    found = OrderOutcomes(pairs, scores.ravel()[order]).figures()
    assert found["ndcg"] == pytest.approx(ndcg_score(grades[1:], scores[1:]))
    assert (found["groups"]["used"], found["groups"]["left_out"]) == (11, 1)


def test_classes_that_are_grades_rank_by_expected_grade():
    random = np.random.default_rng(0)
    grades, chances = random.choice([0, 1, 3], (5, 8)), random.dirichlet(np.ones(3), 40)
    pairs = pairs_with(grades.ravel(), np.arange(40) // 8)
    found = Outcomes(pairs, "013", chances, chances.argmax(1), None).figures()
    assert found["ndcg"] == pytest.approx(ndcg_score(grades, (chances @ [0, 1, 3]).reshape(5, 8)))


def test_score_baselines_learn_overlap_on_the_labels_scale():
    train, dev = graded(150, 0), graded(60, 1)
    found = fit_score_baselines(train, {"dev": dev}, (1, 5), "spearman")
    errors = {k: np.abs(one.predicted["dev"] - dev.scores()).mean() for k, one in found.items()}
    assert max(errors["tfidf"], errors["char_ngrams"]) < 0.4 < 1 < errors["text1_only"]
    assert found["mean"].predicted["dev"] == pytest.approx(3)


def test_the_precision_recall_curve_matches_scikit_learn():
    truth, predicted = noisy(300)
    precision, recall, thresholds = precision_recall_curve(truth > 3, predicted)
    points = precision_recall(predicted, truth > 3)
    assert len(points) > 10 and points[-1]["recall"] == 1
    for point in points:
        (at,) = np.flatnonzero(thresholds == point["threshold"])
        assert (point["precision"], point["recall"]) == pytest.approx((precision[at], recall[at]))


@pytest.mark.parametrize("positive", [0, 1])
def test_a_shift_undoes_balanced_class_weights(positive):
    random = np.random.default_rng(0)
    is_match = random.random(4000) < 0.1
    logits = np.zeros((4000, 2))
    logits[:, positive] = 2 * (random.normal(size=4000) + 2 * is_match - 1)  # At even odds.
    ids = np.where(is_match, positive, 1 - positive)
    fitted, shift = calibration.calibrate_with_shift(logits, ids, positive, "macro_f1")
    assert (fitted.temperature, shift) == pytest.approx((1, np.log(1 / 9)), abs=0.2)


def test_a_temperature_is_fitted_to_shares():
    log_odds = np.linspace(-3, 3, 2000)
    logits, shares = np.stack([0 * log_odds, 2 * log_odds], 1), 1 / (1 + np.exp(-log_odds))
    assert calibration.calibrate_shares(logits, shares).temperature == pytest.approx(2, abs=0.02)
