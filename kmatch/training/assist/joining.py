"""Fits a second stage on dev data: whether it helps, how it joins in, and which pairs it reads."""

import dataclasses
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import special

from kmatch.data import Pairs
from kmatch.evaluation.calibration import Calibration
from kmatch.inference.gate import Gate, centred, margins
from kmatch.model.tasks import Task
from kmatch.training.distillation.regression import regress, wanted_shares
from kmatch.training.settings import RANKING_MONITORS

_FOLDS = 5
_SHARES = np.arange(1, 101) / 100
_KEPT_GAIN = 0.95
# Past this, little speed is left to save, and so weak a small model also errs where it is sure.
_MOST_PARTIAL_SHARE = 0.8
# A second stage costs most of the speed, so its gain must be clear, and large enough to see.
_LEAST_STANDARD_ERRORS, _LEAST_GAIN = 2, 0.002
_EVERY_MARGIN = 1e30


@dataclasses.dataclass(frozen=True)
class DevSet:
    """Labelled dev pairs, and what the small model makes of them.

    Attributes:
        own: Its centred logits, after its `temperature`.
        monitor: The figure to raise.
        symmetric: Whether it reads both orders of a pair, as its assistant then must.
    """

    pairs: Pairs
    task: Task
    own: np.ndarray
    temperature: float
    monitor: str
    symmetric: bool = False

    @property
    def wanted(self) -> np.ndarray:
        return wanted_shares(self.task, self.task.targets(self.pairs))

    @property
    def queries(self) -> np.ndarray:
        """The number of each pair's group, or else of its first text."""
        return self.task.outcomes(self.pairs, *self.task.answer(self.own, Calibration())).groups

    @property
    def units(self) -> np.ndarray:
        """What counts as independent evidence: each pair's group or query, if there are several."""
        queries = self.queries
        return queries if queries.max() >= _FOLDS else np.arange(len(queries))

    def take(self, rows: np.ndarray) -> Self:
        return dataclasses.replace(self, pairs=self.pairs.take(rows), own=self.own[rows])

    def figure(self, logits: np.ndarray) -> float:
        """The monitored figure of some logits, once they are calibrated as a model's would be."""
        fitted = self.task.calibrate(logits, self.pairs, self.monitor)
        outcomes = self.task.outcomes(self.pairs, *self.task.answer(logits, fitted))
        return float(outcomes.figures()[self.monitor])

    def figure_alone(self, theirs: np.ndarray) -> float:
        """That of an assistant by itself."""
        return self.figure(regress(theirs, self.wanted).apply(theirs))

    def held_out_gains(self, theirs: np.ndarray) -> np.ndarray:
        """How far an assistant lowers each pair's log loss, by cross-validation.

        It is set against a fit with no assistant, since a new bias alone may gain as much.
        """
        wanted, gains = self.wanted, np.zeros(len(theirs))
        units = self.units
        folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
        for is_held in (folds == fold for fold in np.unique(folds) if units.any()):
            for sign, logits in ((1, theirs), (-1, 0 * theirs)):
                fit = regress(logits[~is_held], wanted[~is_held], self.own[~is_held])
                logs = special.log_softmax(fit.apply(logits[is_held], self.own[is_held]), axis=1)
                gains[is_held] += sign * np.sum(wanted[is_held] * logs, axis=1)
        return gains


class JoinedFit:
    """An assistant's logits on a `DevSet`, joined to the small model's."""

    def __init__(self, dev: DevSet, theirs: np.ndarray) -> None:
        self._dev, self._theirs = dev, theirs
        self._fit = regress(theirs, dev.wanted, dev.own)
        self._joined = centred(self._fit.apply(theirs, dev.own))
        self._margins = margins(dev.own)

    def helps(self, share: float) -> bool:
        """Whether the log loss clearly falls, and the monitored figure rises at that share."""
        gains = np.bincount(self._dev.units, self._dev.held_out_gains(self._theirs))
        is_clear = gains.sum() > _LEAST_STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))
        return bool(is_clear and self.figure(share) - self.figure(0) >= _LEAST_GAIN)

    def smallest_share(self) -> float:
        """The share of the pairs, least sure first, that holds nearly all of the gain.

        Counting the corrected answers of a few hundred pairs would be mostly noise. This goes by
        the gain to be expected if the joined probabilities are right.
        """
        merit = self._ranking_merit() if self._dev.monitor in RANKING_MONITORS else self._merit
        gains = np.array([merit(self.logits(share)) for share in _SHARES]) - merit(self._dev.own)
        share = float(_SHARES[np.argmax(gains >= _KEPT_GAIN * gains[-1])])
        return share if share <= _MOST_PARTIAL_SHARE else 1.0

    def _merit(self, logits: np.ndarray) -> float:
        """The expected number of right answers, or else the Brier score's expected loss."""
        right = special.softmax(self._joined, axis=1)
        if self._dev.monitor == "accuracy":
            return right[np.arange(len(right)), logits.argmax(axis=1)].sum()
        return -np.sum((special.softmax(logits, axis=1) - right) ** 2)

    def _ranking_merit(self) -> Callable[[np.ndarray], float]:
        """The expected number of queries whose first candidate is right, of those that have one."""
        queries, column = self._dev.queries, self._dev.task.positive
        assert column is not None
        odds = np.exp(2 * self._joined[:, column].clip(-20, 20))
        is_answered = np.bincount(queries, self._dev.wanted[:, column]) > 0
        chances = odds * (is_answered / np.bincount(queries, odds))[queries]
        lasts = np.cumsum(np.bincount(queries)) - 1
        return lambda logits: chances[np.lexsort((logits[:, column], queries))[lasts]].sum()

    def logits(self, share: float) -> np.ndarray:
        """The dev logits when that share of the pairs goes to the second stage."""
        is_unsure = self._margins < self._cutoff(share)
        return np.where(is_unsure[:, None], self._joined, self._dev.own)

    def figure(self, share: float) -> float:
        return self._dev.figure(self.logits(share))

    def gate(self, share: float) -> Gate:
        """The same, for logits before the small model's temperature."""
        (own_weight, *others), scale = self._fit, self._dev.temperature
        kernel, bias = ((scale * each).tolist() for each in others)
        return Gate(scale * self._cutoff(share), own_weight, kernel, bias)

    def _cutoff(self, share: float) -> float:
        """Midway between two dev margins, so that rounding moves no dev pair across it."""
        ordered = np.sort(self._margins)
        if not (count := round(share * len(ordered))):
            return 0.0
        higher = ordered[ordered > ordered[count - 1]]
        return float(ordered[count - 1] + higher[0]) / 2 if len(higher) else _EVERY_MARGIN


def own_logits(logits: np.ndarray, temperature: float) -> np.ndarray:
    """A model's logits as `DevSet.own`."""
    return centred(logits.astype(np.float64)) / temperature
