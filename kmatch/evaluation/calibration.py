"""From logits to probabilities that mean something, and from those to decisions."""

import dataclasses
from typing import Any, Literal

import numpy as np
from scipy import optimize, special

_TEMPERATURES = (0.25, 20.0)
# Past these log-odds float32 has only a few values left below 1, so scores would tie.
_MAX_LOG_ODDS = 14.0
# A threshold stays half of this from every dev score, far more than batching or serving moves one.
MIN_GAP = 1e-5
_RESAMPLES = 51

Aim = Literal["accuracy", "macro_f1", "f1"]


@dataclasses.dataclass(frozen=True)
class Calibration:
    """What is fitted on dev data after training.

    Args:
        temperature: Divides the logits.
        threshold: With two classes, the positive one is chosen at this probability or above.
    """

    temperature: float = 1.0
    threshold: float = 0.5


def probabilities(logits: np.ndarray, temperature: float = 1.0) -> np.ndarray:
    """`softmax(logits / temperature)`, in float32 as a model gives it."""
    return special.softmax(np.asarray(logits, np.float64) / temperature, axis=1).astype(np.float32)


def decide(probabilities: np.ndarray, positive: int | None, threshold: float = 0.5) -> np.ndarray:
    """Label ids: by the threshold for two classes, or else the most probable class."""
    return decision_rule(np.asarray(probabilities, np.float32), positive, np.float32(threshold), np)


def decision_rule(probabilities: Any, positive: int | None, threshold: Any, ops: Any) -> Any:
    """`decide` on any arrays. `ops` is NumPy, or `keras.ops` in a graph."""
    if positive is None:
        return ops.argmax(probabilities, axis=1)
    return ops.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def on_scale(shares: Any, scale: tuple[float, float]) -> Any:
    """Values from 0 to 1 as scores, on any arrays."""
    return scale[0] + (scale[1] - scale[0]) * shares


def aim_for(monitor: str) -> Aim:
    """What to choose a threshold for, in a run that is judged by `monitor`."""
    if monitor == "f1":
        return "f1"
    # Where few pairs match, the threshold with the best accuracy would find none of them.
    return "accuracy" if monitor == "accuracy" else "macro_f1"


def calibrate(
    logits: np.ndarray,
    label_ids: np.ndarray,
    positive: int | None,
    metric: Aim = "accuracy",
) -> Calibration:
    """Fits a temperature and, for two classes, a threshold. Rows labelled -1 are not used."""
    logits, label_ids = np.asarray(logits, np.float64), np.asarray(label_ids)
    usable = (label_ids >= 0) & np.isfinite(logits).all(axis=1)
    logits, label_ids = logits[usable], label_ids[usable]
    if not len(logits):
        return Calibration()
    temperature = _fit_temperature(logits, np.eye(logits.shape[1])[label_ids], positive)
    if positive is None:
        return Calibration(temperature)
    scores = probabilities(logits, temperature)[:, positive]
    return Calibration(temperature, fit_threshold(scores, label_ids == positive, metric))


def calibrate_shares(logits: np.ndarray, shares: np.ndarray) -> Calibration:
    """Fits a temperature to the second logit's share of each row. Rows with -1 are not used."""
    usable = (shares >= 0) & np.isfinite(logits).all(axis=1)
    wanted = np.stack([1 - shares[usable], shares[usable]], axis=1)
    return Calibration(_fit_temperature(np.asarray(logits, np.float64)[usable], wanted, 1))


def calibrate_with_shift(
    logits: np.ndarray, label_ids: np.ndarray, positive: int, metric: Aim
) -> tuple[Calibration, float]:
    """`calibrate` for two classes whose weights in training have raised one's odds.

    Also returns what must first be added to the positive logit, since no temperature undoes that.
    """
    logits, label_ids = np.array(logits, np.float64)[label_ids >= 0], label_ids[label_ids >= 0]
    if len(np.unique(label_ids)) < 2:
        return calibrate(logits, label_ids, positive, metric), 0.0
    is_positive, log_odds = label_ids == positive, logits[:, positive] - logits[:, 1 - positive]
    wanted = (is_positive * len(logits) + 1) / (len(logits) + 2)

    def loss(point: np.ndarray) -> float:
        fitted = log_odds * point[0] + point[1]
        return float(np.mean(np.logaddexp(0, fitted) - wanted * fitted))

    slopes = 1 / _TEMPERATURES[1], 1 / _TEMPERATURES[0]
    slope, bias = optimize.minimize(loss, [1.0, 0.0], bounds=[slopes, (None, None)]).x
    shift = float(bias / slope)
    logits[:, positive] += shift
    temperature = _fit_temperature(logits, np.eye(2)[label_ids], positive)
    scores = probabilities(logits, temperature)[:, positive]
    # Short of a clearly better threshold, the decisions stay those that the weights asked for.
    unshifted = float(np.float32(special.expit(shift / temperature).clip(MIN_GAP, 1 - MIN_GAP)))
    return Calibration(temperature, fit_threshold(scores, is_positive, metric, unshifted)), shift


def _fit_temperature(logits: np.ndarray, wanted: np.ndarray, positive: int | None) -> float:
    rows, classes = logits.shape
    if not np.ptp(logits, axis=1).any():
        return 1.0
    # Laplace's rule: n rows with no error support odds of about n to 1, and not certainty.
    targets = (wanted * rows + 1) / (rows + classes)
    low, high = _TEMPERATURES
    if positive is not None:
        log_odds = logits[:, positive] - logits[:, 1 - positive]
        low = max(low, float(np.quantile(log_odds, 0.99)) / _MAX_LOG_ODDS)

    def loss(log_temperature: float) -> float:
        return -np.vdot(targets, special.log_softmax(logits / np.exp(log_temperature), axis=1))

    bounds = np.log([low, max(high, 2 * low)])
    best = optimize.minimize_scalar(loss, bounds=bounds, method="bounded")
    return float(np.float32(np.exp(best.x)))


def fit_threshold(
    scores: np.ndarray, is_positive: np.ndarray, metric: str, usual: float = 0.5
) -> float:
    """A threshold on probabilities that lies in a gap between them, or else `usual`.

    The single best cut of a few hundred rows is mostly noise. This takes the median best cut of
    resamples, and only if it beats `usual` by more than one standard error.
    """
    order = np.lexsort((is_positive, scores))
    scores, is_positive = scores[order].astype(np.float64), is_positive[order]
    edges = np.concatenate([[0.0], scores, [1.0]])
    cuts = np.flatnonzero(np.diff(edges) >= MIN_GAP)  # Cut i calls the first i rows negative.
    if not len(cuts) or is_positive.all() or not is_positive.any():
        return usual
    default = int(np.searchsorted(scores, usual))
    cuts = cuts[np.argsort(np.abs(cuts - default), kind="stable")]  # Equals: the nearest wins.

    def resampled(seed: int) -> np.ndarray:
        weights = np.random.default_rng(seed).exponential(size=len(scores))
        return _metric_by_cut(is_positive, weights, metric)

    cut = int(np.median([cuts[resampled(seed)[cuts].argmax()] for seed in range(_RESAMPLES)]))
    plain = _metric_by_cut(is_positive, np.ones(len(scores)), metric)
    error = np.std([np.diff(resampled(seed)[[default, cut]]) for seed in range(_RESAMPLES)])
    if plain[cut] - plain[default] <= error:
        return usual
    return float(np.float32((edges[cut] + edges[cut + 1]) / 2))


def _metric_by_cut(is_positive: np.ndarray, weights: np.ndarray, metric: str) -> np.ndarray:
    missed = np.concatenate([[0.0], np.cumsum(weights * is_positive)])
    rejected = np.concatenate([[0.0], np.cumsum(weights * ~is_positive)])
    found, errors = missed[-1] - missed, missed + rejected[-1] - rejected
    if metric == "accuracy":
        return 1 - errors / weights.sum()
    if metric == "f1":
        return 2 * found / (2 * found + errors)
    return found / (2 * found + errors) + rejected / (2 * rejected + errors)
