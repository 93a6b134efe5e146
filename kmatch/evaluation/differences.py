"""The difference between two ways of training, with an interval over seeds and examples."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from kmatch.evaluation.intervals import outcome_of, widened
from kmatch.evaluation.outcomes import SplitOutcomes


def contributions(outcomes: SplitOutcomes, by_group: bool) -> dict[str, np.ndarray]:
    """For each metric a value for each unit, whose mean is the run's figure.

    Figures that are not plain means, such as F1 and correlations, are linearised: a unit's value is
    the figure plus that unit's influence on it.

    Args:
        outcomes: One run on one split.
        by_group: Whether the units are groups, or else rows. Those of a ranking metric are always
            the groups that have a right answer.
    """
    found = outcomes.by_unit(outcomes.groups if by_group else np.arange(len(outcomes.rows)))
    for metric, values in outcomes.by_group.items():
        if len(used := values[~np.isnan(values)]):
            found[metric] = used
    return found


def paired_difference(ours: np.ndarray, theirs: np.ndarray, reach: float = 1) -> dict[str, Any]:
    """Our mean less theirs, with a 95% interval for new seeds on new examples.

    The model is `difference[seed, unit] = mean + a[seed] + b[unit] + e[seed, unit]`, with random
    `a`, `b` and `e`. With one seed `a` cannot be seen, so the interval is over examples alone.

    Args:
        ours: `[seeds, units]`, from `contributions`.
        theirs: Likewise, for the same seeds and units.
        reach: The largest difference that there could be.

    Returns:
        `difference`, `interval`, `seeds`, `units`, and the `outcome`: `better`, `worse`, or
        `unclear` if the interval holds zero. A clear outcome is `fragile` if it rests on seeds that
        agree by luck: the interval over examples alone holds zero.
    """
    table = ours - theirs
    seeds, units = table.shape
    mean = float(table.mean())
    half_width = Noise.of(table).half_width() if units > 1 else np.inf
    low, high = widened(mean - half_width, mean + half_width, mean, units, -reach, reach)
    outcome = outcome_of(low, high)
    as_one_seed = table.mean(axis=0, keepdims=True)
    is_fragile = outcome != "unclear" and abs(mean) <= Noise.of(as_one_seed).half_width()
    return {
        "difference": mean,
        "interval": [low, high],
        "outcome": outcome,
        "fragile": bool(is_fragile),
        "seeds": seeds,
        "units": units,
    }


class Noise(NamedTuple):
    """The variance of a mean difference, by where it comes from."""

    from_seeds: float
    from_units: float
    seeds: int
    units: int

    @classmethod
    def of(cls, table: np.ndarray) -> "Noise":
        """From `[seeds, units]` differences, with two units or more."""
        seeds, units = table.shape
        by_seed, by_unit = table.mean(axis=1), table.mean(axis=0)
        from_units = by_unit.var(ddof=1) / units
        if seeds == 1:
            return cls(0.0, from_units, seeds, units)
        # The spread of the seeds' means holds `e` as well, so it comes out of the units' part.
        residuals = table - by_seed[:, None] - by_unit + table.mean()
        from_residuals = np.square(residuals).sum() / ((seeds - 1) * (units - 1) * table.size)
        return cls(by_seed.var(ddof=1) / seeds, max(from_units - from_residuals, 0.0), seeds, units)

    def with_seeds(self, seeds: int) -> "Noise":
        """What another number of seeds would have."""
        return self._replace(from_seeds=self.from_seeds * self.seeds / seeds, seeds=seeds)

    def half_width(self, confidence: float = 0.95) -> float:
        """Half of Student's interval."""
        if not (variance := self.from_seeds + self.from_units):
            return 0.0
        freedom = self.units - 1.0
        if self.seeds > 1:
            # A few seeds that happen to agree would shrink the variance and also raise
            # Satterthwaite's degrees of freedom. So there the seeds count for more, by a factor
            # found in simulation.
            weighted = self.from_seeds * (1 + 8 / (self.seeds - 1) ** 2)
            share = weighted / (weighted + self.from_units)
            freedom = 1 / (share**2 / (self.seeds - 1) + (1 - share) ** 2 / freedom)
        return special.stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variance)
