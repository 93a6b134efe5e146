"""When a comparison gives verdicts, and how sure each must be."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from kmatch.evaluation.verdicts import DEFAULT_MARGIN, judged
from kmatch.store.runs import read_comparison


@dataclasses.dataclass(frozen=True)
class Rule:
    """Every look at the verdicts is a chance of a false one, so looks are few and are counted.

    Attributes:
        seeds: How many were asked for. Fewer give no verdict, as a user might stop at a lucky one.
        margin: Arms that differ by less than this are equivalent.
        earlier_looks: The numbers of seeds at which verdicts have been given before.
    """

    seeds: int
    margin: float = DEFAULT_MARGIN
    earlier_looks: tuple[int, ...] = ()

    @classmethod
    def of_folder(cls, out: Path, seeds: int, margin: float = DEFAULT_MARGIN) -> "Rule":
        """With the looks that a comparison's folder remembers."""
        return cls(seeds, margin, tuple(read_comparison(out).get("looks", ())))

    def looks(self, finished: int) -> list[int]:
        """The looks so far, once so many seeds have finished. One seed gives no verdict."""
        this = [self.seeds] if finished >= self.seeds else []
        return sorted({*self.earlier_looks, *this} - {1})

    @property
    def look(self) -> int:
        """Which look this is, from 1."""
        return max(len(self.looks(self.seeds)), 1)

    def verdict(self, table: np.ndarray, reach: float) -> dict[str, Any]:
        """As `judged` gives it, on a table of differences by seed and unit."""
        if len(table) < self.seeds:
            return {"verdict": "undecided", "more_seeds": None}
        return judged(table, self.margin, self.look, reach)
