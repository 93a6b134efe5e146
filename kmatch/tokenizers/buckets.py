"""Training batches in a few fixed shapes, since XLA compiles once for each shape."""

import dataclasses
import itertools
import math
from collections.abc import Iterator

import numpy as np

MOST_SHAPES = 8
# A bucket ends two tokens short of a power of two, which leaves room for `[CLS]` and `[SEP]`.
_LIMITS = 2 ** np.arange(4, 32) - 2


@dataclasses.dataclass(frozen=True)
class Bucket:
    """Batches of one shape.

    Attributes:
        lengths: The most tokens in each text of a pair.
        size: The most pairs in a batch.
        rows: The rows of every batch, which is `size` or the next number that the replicas share.
    """

    lengths: tuple[int, int]
    size: int
    rows: int


class Buckets:
    """At most `MOST_SHAPES` buckets, which hold these pairs and any other pairing of their texts.

    A padded batch has at most `batch_tokens` tokens, unless a replica gets a single pair.
    """

    def __init__(
        self,
        lengths1: np.ndarray,
        lengths2: np.ndarray,
        batch_size: int,
        batch_tokens: int,
        replicas: int = 1,
    ) -> None:
        self._limits = _few_limits(lengths1, lengths2)
        self._buckets = []
        counts = np.bincount(self._numbers(lengths1, lengths2), minlength=len(self._limits))
        for (limit1, limit2), count in zip(self._limits.tolist(), counts.tolist(), strict=True):
            fitting = max(batch_tokens // replicas // (limit1 + limit2 + 4), 1) * replicas
            # Batches of even size leave few rows to fill.
            size = math.ceil(count / math.ceil(count / min(fitting, batch_size))) if count else 1
            rows = math.ceil(size / replicas) * replicas
            self._buckets.append(Bucket((limit1, limit2), size, rows))

    def plan(
        self, lengths1: np.ndarray, lengths2: np.ndarray, random: np.random.Generator
    ) -> list[tuple[np.ndarray, Bucket]]:
        """One shuffled pass over these pairs: the rows of each batch, and its bucket."""
        batches = list(self._batches(self._numbers(lengths1, lengths2), random))
        return [batches[index] for index in random.permutation(len(batches))]

    def _batches(
        self, numbers: np.ndarray, random: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, Bucket]]:
        for number, bucket in enumerate(self._buckets):
            rows = random.permutation(np.flatnonzero(numbers == number))
            if len(rows):
                parts = np.array_split(rows, math.ceil(len(rows) / bucket.size))
                yield from zip(parts, itertools.repeat(bucket))

    def _numbers(self, lengths1: np.ndarray, lengths2: np.ndarray) -> np.ndarray:
        """The narrowest bucket that holds each pair."""
        fits = (lengths1[:, None] <= self._limits[:, 0]) & (lengths2[:, None] <= self._limits[:, 1])
        return np.where(fits.any(axis=1), fits.argmax(axis=1), len(self._limits) - 1)


def _few_limits(lengths1: np.ndarray, lengths2: np.ndarray) -> np.ndarray:
    """`[buckets, 2]`, narrowest first: the widest, and in turn those that save the most padding."""
    needed = _LIMITS[np.searchsorted(_LIMITS, np.stack([lengths1, lengths2], axis=1))]
    kinds, counts = np.unique(needed, axis=0, return_counts=True)
    choices = np.array(list(itertools.product(*map(np.unique, kinds.T))))
    holds = (kinds <= choices[:, None]).all(axis=2)
    widths = np.where(holds, choices.sum(axis=1)[:, None], np.inf)
    chosen = [len(choices) - 1]
    while len(chosen) < MOST_SHAPES:
        now = widths[chosen].min(axis=0)
        savings = (now - np.minimum(now, widths)) @ counts
        if not savings.any():
            break
        chosen.append(int(savings.argmax()))
    return choices[sorted(chosen, key=lambda number: choices[number].sum())]
