"""Whether one model is clearly better or worse than another, on the same pairs."""

from typing import Any

import numpy as np

from kmatch.evaluation.differences import contributions, paired_difference
from kmatch.evaluation.intervals import largest_gain, outcome_of, widened
from kmatch.evaluation.metrics import Outcomes
from kmatch.evaluation.outcomes import SplitOutcomes


def head_to_head(
    new: SplitOutcomes, old: SplitOutcomes, metric: str, by_group: bool
) -> dict[str, Any]:
    """Both figures, and the `difference` with its 95% `interval` and `outcome`.

    `by_group` says whether groups, and not rows, are the independent units.
    """
    ours, theirs = (contributions(each, by_group)[metric] for each in (new, old))
    found = paired_difference(ours[None], theirs[None], largest_gain(metric))
    difference, (low, high) = found["difference"], found["interval"]
    if metric == "f1" and isinstance(new, Outcomes) and isinstance(old, Outcomes):
        # Only units with a true or predicted match are evidence, however many the rest.
        owners = new.groups if by_group else np.arange(len(new.rows))
        counts = np.sum([*new.match_counts(owners), *old.match_counts(owners)], axis=0)
        low, high = widened(low, high, difference, int(np.count_nonzero(counts)), -1)
    return {
        "metric": metric,
        "new": new.figures()[metric],
        "old": old.figures()[metric],
        "difference": difference,
        "interval": [low, high],
        "outcome": outcome_of(low, high),
    }
