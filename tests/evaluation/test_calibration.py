import numpy as np
import pytest
from scipy import special, stats

from kmatch.evaluation.calibration import (
    Calibration,
    calibrate,
    decide,
    fit_threshold,
    probabilities,
)


def two_class(log_odds):
    return np.stack([np.zeros(len(log_odds)), log_odds], axis=1)


def decisions(logits, fitted, positive=1):
    return decide(probabilities(logits, fitted.temperature), positive, fitted.threshold)


def test_probabilities_are_a_float32_softmax_at_the_temperature():
    found = probabilities(np.array([[0, 2 * np.log(3)], [1e4, -1e4]]), 2)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, [[0.25, 0.75], [1, 0]])


def test_a_probability_at_the_threshold_is_positive():
    scores = np.array([[0.3, 0.7], [0.31, 0.69], [0.9, 0.1]], np.float32)
    assert decide(scores, 1, 0.7).tolist() == [1, 0, 0]
    assert decide(scores, 0, 0.31).tolist() == [1, 0, 0]
    assert decide(np.array([[0.2, 0.3, 0.5]]), None, 0.1).tolist() == [2]


@pytest.mark.parametrize("planted", [0.5, 3])
def test_a_planted_temperature_is_recovered(planted):
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3)) * 2
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert calibrate(logits * planted, truth, None).temperature == pytest.approx(planted, rel=0.03)


@pytest.mark.parametrize("scale", [1, 10, 1000])
def test_separable_data_does_not_saturate_into_ties(scale):
    log_odds = np.linspace(-3, 3, 100) * scale
    fitted = calibrate(two_class(log_odds), (log_odds > 0).astype(int), 1)
    scores = probabilities(two_class(log_odds), fitted.temperature)[:, 1]
    assert len(set(scores)) == 100
    assert scores.max() < 1
    assert fitted.threshold == 0.5


@pytest.mark.parametrize("log_odds", [0, 0.4, -2])
@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
@pytest.mark.parametrize("truth", [[1, 1, 0, 0], [0, 0, 1, 1]])
def test_a_constant_model_gets_half_right(log_odds, metric, truth):
    noise = np.array(truth) * 1e-6
    logits = two_class(log_odds + noise)
    found = decisions(logits, calibrate(logits, np.array(truth), 1, metric))
    assert len(set(found)) == 1
    assert np.mean(found == truth) == 0.5


@pytest.mark.parametrize("positive", [0, 1])
def test_a_biased_model_gets_a_threshold_midway_between_the_classes(positive):
    truth = np.repeat([0, 1], 30)
    logits = two_class(np.concatenate([np.linspace(1, 2, 30), np.linspace(3, 4, 30)]))
    fitted = calibrate(logits, truth, positive)
    scores = probabilities(logits, fitted.temperature)[:, positive]
    assert fitted.threshold == pytest.approx(scores[29:31].mean())
    assert (decisions(logits, fitted, positive) == truth).all()


def test_a_moved_threshold_survives_numeric_noise():
    moved = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        truth = random.integers(2, size=200)
        logits = two_class(np.round(truth + 2 + random.normal(size=200) / 2, 1))
        logits += random.normal(size=logits.shape) * 1e-6
        fitted = calibrate(logits, truth, 1)
        moved += fitted.threshold != 0.5
        scores = probabilities(logits, fitted.temperature)[:, 1]
        assert np.abs(scores - fitted.threshold).min() > 2e-6
    assert moved == 10


def test_the_threshold_overfits_less_than_the_best_cut_of_dev():
    # These scores are true probabilities, so every move away from 0.5 is a loss.
    ours, best_cuts = [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        scores = random.random(300)
        truth = random.random(300) < scores
        ours.append(fit_threshold(scores, truth, "accuracy"))
        best_cuts.append(scores[((scores >= scores[:, None]) == truth).sum(axis=1).argmax()])
    loss, naive_loss = (np.mean((np.array(cuts) - 0.5) ** 2) for cuts in (ours, best_cuts))
    assert loss < 0.7 * naive_loss
    assert 0.5 in ours


def test_macro_f1_lowers_the_threshold_for_a_rare_class():
    random = np.random.default_rng(0)
    log_odds = random.normal(size=4000) - 4
    truth = (log_odds + random.logistic(size=4000) > 0).astype(int)
    assert calibrate(two_class(log_odds), truth, 1, "macro_f1").threshold < 0.25


@pytest.mark.parametrize("bias", [-1, 0, 1])
@pytest.mark.parametrize("separation", [1.5, 2.5, 3.5])
def test_200_dev_matches_give_a_threshold_within_a_point_of_the_best_f1(separation, bias):
    offset = special.logit(0.1) - separation**2 / 2 + bias

    def true_f1(thresholds):
        cuts = (special.logit(thresholds) - offset) / separation
        found, false = 0.1 * stats.norm.sf(cuts - separation), 0.9 * stats.norm.sf(cuts)
        return 2 * found / (0.1 + found + false)

    chosen = []
    for seed in range(15):
        random = np.random.default_rng(seed)
        truth = random.random(2000) < 0.1
        log_odds = separation * (random.normal(size=2000) + separation * truth) + offset
        chosen.append(fit_threshold(special.expit(log_odds), truth, "f1"))
    assert true_f1(chosen).mean() > true_f1(np.linspace(0.01, 0.99, 99)).max() - 0.01


def test_rows_with_no_label_are_not_used():
    logits = two_class(np.array([-1.0, 1, 2, 9]))
    assert calibrate(logits, np.full(4, -1), 1) == Calibration()
    expected = calibrate(logits[:3], np.array([0, 0, 1]), 1)
    assert calibrate(logits, np.array([0, 0, 1, -1]), 1) == expected
