"""95% intervals for figures, and for the difference between two systems on the same rows."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from kmatch.evaluation.correlation import CORRELATIONS
from kmatch.evaluation.outcomes import SplitOutcomes

Z_95 = 1.96
_FEW_TEXTS = 30
_DRAWS = 20_000_000
_DRAWS_AT_ONCE = 1_000_000


class Bootstrap:
    """A system's figures on resamples of a split: of whole groups if it has them, or else of rows.

    The resamples depend on the split alone, so two systems on one split are paired. Ranking figures
    that mean nothing are left out.
    """

    def __init__(self, outcomes: SplitOutcomes) -> None:
        self.figures = outcomes.figures()
        self._samples: dict[str, np.ndarray] = {}
        self._units: dict[str, int] = {}

        self.unit, owners = outcomes.grouped_by, outcomes.groups
        # A handful of text1 values are the task's fixed categories, not a sample of questions.
        if not outcomes.grouped or (self.unit == "text1" and owners.max() < _FEW_TEXTS):
            self.unit, owners = "row", np.arange(len(owners))
        for name, (samples, units) in outcomes.resampled(owners, _resampled_sums).items():
            self._add(name, samples, units)
        if not outcomes.ranking_means_something:
            for name in (*outcomes.by_group, "groups"):
                self.figures.pop(name, None)
        else:
            used = np.stack(list(outcomes.by_group.values()), axis=1)
            used = used[~np.isnan(used[:, 0])]
            for name, sums in zip(outcomes.by_group, _resampled_sums(used).T, strict=True):
                self._add(name, sums / len(used), len(used))

    def _add(self, metric: str, samples: np.ndarray, units: int) -> None:
        self._samples[metric], self._units[metric] = samples, units

    def intervals(self) -> dict[str, list[float]]:
        """`[low, high]` for each metric."""
        return {
            metric: _interval(samples, self.figures[metric], self._units[metric], _floor(metric))
            for metric, samples in self._samples.items()
        }

    def gain_over(self, other: "Bootstrap", metric: str) -> dict:
        """This system's figure less the other's: `better`, `worse`, or `unclear` if 0 is inside."""
        gain = self.figures[metric] - other.figures[metric]
        samples = self._samples[metric] - other._samples[metric]
        reach = largest_gain(metric)
        low, high = _interval(samples, gain, self._units[metric], -reach, reach)
        outcome = outcome_of(low, high)
        return {"metric": metric, "difference": gain, "interval": [low, high], "outcome": outcome}


def largest_gain(metric: str) -> float:
    """How far apart two systems can be."""
    return 1 - _floor(metric)


def widened(
    low: float,
    high: float,
    value: float,
    units: int,
    floor: float,
    ceiling: float = 1,
    z: float = Z_95,
) -> list[float]:
    """An interval around `value`, within the bounds, that is not too narrow for `units`.

    Twenty right answers show no variance. So allow that a share of the population, Wilson's bound
    at `z` for something never seen, is as bad or as good as can be.
    """
    unseen = z**2 / (units + z**2)
    return [
        float(max(min(low, value - unseen * (value - floor)), floor)),
        float(min(max(high, value + unseen * (ceiling - value)), ceiling)),
    ]


def outcome_of(low: float, high: float) -> str:
    """What an interval for a gain says: `better`, `worse`, or `unclear` if it holds zero."""
    return "better" if low > 0 else "worse" if high < 0 else "unclear"


def _floor(metric: str) -> float:
    return -1 if metric in CORRELATIONS else 0


def _interval(
    samples: np.ndarray, value: float, units: int, floor: float, ceiling: float = 1
) -> list[float]:
    defined = samples[~np.isnan(samples)]  # A resample with no match has no recall.
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (floor, ceiling)
    return widened(low, high, value, units, floor, ceiling)


def _resampled_sums(table: np.ndarray | sparse.csr_array) -> np.ndarray:
    units = table.shape[0]
    total = int(np.clip(_DRAWS // units, 200, 2000))
    return np.concatenate([(table.T @ counts).T for counts in _resamples(units, total)])


# Drawing takes most of the time, and all systems share the draws: rows and groups, of two splits.
@functools.lru_cache(maxsize=4)
def _resamples(units: int, total: int) -> list[np.ndarray]:
    """Blocks of `[units, resamples]`: how often each unit is drawn."""
    # A count is close to Poisson with a mean of 1, so a byte holds it.
    return [counts.T.astype(np.uint8, order="C") for counts in _draw(units, total)]


def _draw(units: int, total: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    step = max(_DRAWS_AT_ONCE // units, 1)
    for start in range(0, total, step):
        size = min(step, total - start)
        draws = random.integers(units, size=(size, units)) + units * np.arange(size)[:, None]
        yield np.bincount(draws.ravel(), minlength=size * units).reshape(size, units)
