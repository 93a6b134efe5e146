"""A collection's different texts, so that a text that is there a thousand times is scored once."""

from collections.abc import Iterable

import numpy as np

from kmatch.text.words import text_key


class DistinctTexts:
    """Groups texts that differ at most in letter case and spacing. Empty ones are in no group.

    Attributes:
        texts: Each group's first text.
        groups: Each row's group, or -1.
        rows: The rows that have a text, group after group.
        starts: Where each group starts in `rows`, and last where they all end.
        counts: How many rows each group has.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        numbers = {"": -1}
        self.texts: list[str] = []
        groups = []
        for text in texts:
            groups.append(numbers.setdefault(text_key(text), len(self.texts)))
            if groups[-1] == len(self.texts):
                self.texts.append(text)
        self.groups = np.array(groups, np.int64)
        self.rows = np.argsort(self.groups, kind="stable")[groups.count(-1) :]
        self.counts = np.bincount(self.groups[self.rows])
        self.starts = np.concatenate([[0], self.counts.cumsum()])

    def row(self, groups: np.ndarray, copies: np.ndarray | int = 0) -> np.ndarray:
        """The first row of each of `groups`, or a later one."""
        return self.rows[self.starts[groups] + copies]
