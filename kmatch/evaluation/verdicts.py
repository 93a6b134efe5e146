"""What a difference between two arms amounts to, and how many more seeds would settle it."""

from typing import Any

import numpy as np
from scipy import special

from kmatch.evaluation.differences import Noise
from kmatch.evaluation.intervals import outcome_of, widened

DEFAULT_MARGIN = 0.01


def confidence(look: int) -> float:
    """The level of the interval that a verdict rests on, the `look`th time that one is given.

    Each look at more seeds is another chance of a false verdict, so each is allowed a smaller one.
    """
    return 1 - 0.05 / look**2


def judged(
    table: np.ndarray, margin: float, look: int = 1, reach: float = 1, most_seeds: int = 100
) -> dict[str, Any]:
    """The `verdict` on a table of differences and, if it is `undecided`, about how many
    `more_seeds` would decide. That is None if more examples are needed, or one seed cannot tell.

    Args:
        table: `[seeds, units]`, one arm's `contributions` less the other's.
        margin: Arms that differ by less than this are `equivalent`.
        look: 1, plus the number of times that seeds were added after a verdict.
        reach: The largest difference that there could be.
        most_seeds: The largest number of seeds to advise.
    """
    seeds, units = table.shape
    if seeds == 1 or units == 1:
        return {"verdict": "undecided", "more_seeds": None}
    mean, noise = float(table.mean()), Noise.of(table)

    def verdict(noise: Noise, look: int) -> str:
        level = confidence(look)
        half, z = noise.half_width(level), special.ndtri((1 + level) / 2)
        low, high = widened(mean - half, mean + half, mean, units, -reach, reach, z)
        if (outcome := outcome_of(low, high)) != "unclear":
            return outcome
        return "equivalent" if -margin < low and high < margin else "undecided"

    if (found := verdict(noise, look)) != "undecided":
        return {"verdict": found, "more_seeds": None}
    totals = range(seeds + 1, most_seeds + 1)
    enough = (n for n in totals if verdict(noise.with_seeds(n), look + 1) != "undecided")
    return {"verdict": found, "more_seeds": next((total - seeds for total in enough), None)}
