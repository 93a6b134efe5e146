"""The difference between two ways of training, with an interval over seeds and examples."""

from typing import Any

import numpy as np
from scipy import special

from kmatch.evaluation.intervals import outcome_of, widened
from kmatch.evaluation.metrics import MATCH_METRICS, Outcomes, macro_f1, ratios


def contributions(outcomes: Outcomes, by_group: bool) -> dict[str, np.ndarray]:
    """For each metric a value for each unit, whose mean is the run's figure.

    Accuracy over groups, precision, recall and F1 are ratios, so they are linearised: a unit's
    value is the figure plus that unit's influence on it.

    Args:
        outcomes: One run on one split.
        by_group: Whether the units are groups, or else rows. Those of a ranking metric are always
            the groups that have a right answer.
    """
    truth, predicted = outcomes.truth, outcomes.predicted
    owners = outcomes.groups if by_group else np.arange(len(truth))
    is_right, classes = truth == predicted, len(outcomes.labels)
    right = np.bincount(truth, is_right, classes)
    actual, called = (np.bincount(ids, minlength=classes) for ids in (truth, predicted))
    total = np.maximum(actual + called, 1)
    slope = 2 * right / total**2
    on_f1 = 2 * is_right / total[truth] - slope[truth] - slope[predicted]
    influences = {
        "accuracy": (is_right.mean(), (is_right - is_right.mean()) / len(truth)),
        "macro_f1": (macro_f1(right, actual, called), on_f1 / np.count_nonzero(actual + called)),
    }
    found = {
        metric: figure + (owners.max() + 1) * np.bincount(owners, influence)
        for metric, (figure, influence) in influences.items()
    }
    if outcomes.positive is not None:
        by_unit = ratios(*outcomes.match_counts(owners))
        found |= {metric: _linearised_ratio(*by_unit[metric]) for metric in MATCH_METRICS}
    for metric, values in outcomes.by_group.items():
        if len(used := values[~np.isnan(values)]):
            found[metric] = used
    return found


def _linearised_ratio(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    total = max(wholes.sum(), 1)
    ratio = parts.sum() / total
    return ratio + len(parts) * (parts - ratio * wholes) / total


def paired_difference(ours: np.ndarray, theirs: np.ndarray) -> dict[str, Any]:
    """Our mean less theirs, with a 95% interval for new seeds on new examples.

    The model is `difference[seed, unit] = mean + a[seed] + b[unit] + e[seed, unit]`, with random
    `a`, `b` and `e`. With one seed `a` cannot be seen, so the interval is over examples alone.

    Args:
        ours: `[seeds, units]`, from `contributions`.
        theirs: Likewise, for the same seeds and units.

    Returns:
        `difference`, `interval`, `seeds`, `units`, and the `outcome`: `better`, `worse`, or
        `unclear` if the interval holds zero. A clear outcome is `fragile` if it rests on seeds that
        agree by luck: the interval over examples alone holds zero.
    """
    table = ours - theirs
    seeds, units = table.shape
    mean = float(table.mean())
    margin = _margin(table) if units > 1 else np.inf
    low, high = widened(mean - margin, mean + margin, mean, units, floor=-1)
    outcome = outcome_of(low, high)
    is_fragile = outcome != "unclear" and abs(mean) <= _margin(table.mean(axis=0, keepdims=True))
    return {
        "difference": mean,
        "interval": [low, high],
        "outcome": outcome,
        "fragile": bool(is_fragile),
        "seeds": seeds,
        "units": units,
    }


def _margin(table: np.ndarray) -> float:
    seeds, units = table.shape
    by_seed, by_unit = table.mean(axis=1), table.mean(axis=0)
    from_units = by_unit.var(ddof=1) / units
    if seeds == 1:
        return special.stdtrit(units - 1, 0.975) * np.sqrt(from_units)
    # The spread of the seeds' means holds `e` as well, so it comes out of the units' part.
    residuals = table - by_seed[:, None] - by_unit + table.mean()
    from_residuals = np.square(residuals).sum() / ((seeds - 1) * (units - 1) * table.size)
    from_units = max(from_units - from_residuals, 0.0)
    from_seeds = by_seed.var(ddof=1) / seeds
    if not (variance := from_seeds + from_units):
        return 0.0
    # A few seeds that happen to agree would shrink the variance and also raise Satterthwaite's
    # degrees of freedom. So there the seeds count for more, by a factor found in simulation.
    weighted = from_seeds * (1 + 8 / (seeds - 1) ** 2)
    share = weighted / (weighted + from_units)
    freedom = 1 / (share**2 / (seeds - 1) + (1 - share) ** 2 / (units - 1))
    return special.stdtrit(freedom, 0.975) * np.sqrt(variance)
