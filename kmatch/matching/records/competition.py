"""In linking, a row's candidates compete: one good partner makes a second one less likely."""

import dataclasses

import numpy as np

from kmatch.matching.records.fields import Dataset

_ROUNDS = 20
_MOST_PARTNERED = 0.97
# The sure matches that teach the model are the easy ones, so it underrates the hard ones. This
# makes up for that.
_ALLOWANCE = 1.1


@dataclasses.dataclass(frozen=True)
class Partners:
    """How the rows of the left and the right table are partnered.

    Attributes:
        shares: For each table, the share of its records that have a partner.
        repeats: For each table, the chance that a record with a partner has one more.
        clearness: From 0 to 1, how far the links stand on their own evidence, and not merely on
            the lack of a better partner. It is low if the tables have nothing in common.
    """

    shares: tuple[float, float]
    repeats: tuple[float, float]
    clearness: float = 0.0

    @classmethod
    def count(
        cls, data: Dataset, pairs: np.ndarray, probabilities: np.ndarray, alone: np.ndarray
    ) -> "Partners":
        """Estimates them from the pairs' probabilities, in view of the others and `alone`."""
        links = probabilities.sum()
        shares, repeats = [], []
        for ends, size in zip(pairs.T, (data.left_size, len(data) - data.left_size), strict=True):
            partnered = np.minimum(np.bincount(ends, probabilities), 1).sum()
            shares.append(min((partnered + 1) / (size + 4), _MOST_PARTNERED))
            repeats.append((links - partnered + 0.05) / (links + 1))
        clear = np.minimum(alone, probabilities).sum() / (links + 5)
        clearness = float(np.interp(clear, (0.3, 0.65), (0, 1)))
        return cls((shares[0], shares[1]), (repeats[0], repeats[1]), clearness)

    def scores(self, data: Dataset, pairs: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each pair's log odds in view of all the others, by belief propagation."""
        unpartnered = 1 - np.array(self.shares)
        # `scores` hold for any two rows. These hold for two rows with no other partner.
        free = scores - np.log(unpartnered.prod()) + _ALLOWANCE * self.clearness
        odds = np.exp(np.clip(free, -40, 40))
        # A record that stands for several rows can take as many partners at no cost.
        again = [
            np.where(data.copies[ends] > 1, 1.0, repeat) * alone
            for ends, repeat, alone in zip(pairs.T, self.repeats, unpartnered, strict=True)
        ]
        from_right = np.ones(len(pairs))
        for _ in range(_ROUNDS):
            from_left = _room(pairs[:, 0], odds * from_right, again[0])
            from_right = _room(pairs[:, 1], odds * from_left, again[1])
        return free + np.log(from_left * from_right)


def _room(ends: np.ndarray, odds: np.ndarray, again: np.ndarray) -> np.ndarray:
    """The factor on each pair's odds: 1 if its end is free, down to `again` if that is taken."""
    growth = np.log1p(again * odds)
    others = np.clip(np.bincount(ends, growth)[ends] - growth, 0, 50)
    more = np.expm1(others)
    return (1 + more) / (1 + more / again)
