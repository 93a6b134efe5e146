"""Which pairs share a batch, and the arrays that describe a batch to each kind of graph."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from kmatch.inference.request import Pair

# The short graphs hold several scores for every two tokens of a batch at once.
SHORT_PRODUCT, SHORT_LENGTH = 2**20, 4096

Arrays = dict[str, Any]
_SIDES = -0.5, 0.5
_WINDOW = np.arange(SHORT_LENGTH)[:, None] + np.arange(-1, 2)


class Numbered(NamedTuple):
    """Some pairs' tokens, as one run of numbers. `starts` and `lengths` are `[pairs, 2]`."""

    numbers: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, pairs: Sequence[Pair], rows: Mapping[str, int] | None) -> "Numbered":
        """Words are numbered by their `rows` in the tables. Other tokens are numbers already."""
        texts = list(itertools.chain.from_iterable(pairs))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        tokens = itertools.chain.from_iterable(texts)
        numbers = np.fromiter(
            map(rows.__getitem__, tokens) if rows else tokens, np.int64, lengths.sum()
        )
        return cls(numbers, (lengths.cumsum() - lengths).reshape(-1, 2), lengths.reshape(-1, 2))

    def take(self, pairs: np.ndarray) -> "Numbered":
        return Numbered(self.numbers, self.starts[pairs], self.lengths[pairs])

    def swapped(self) -> "Numbered":
        return Numbered(self.numbers, self.starts[:, ::-1], self.lengths[:, ::-1])


def is_short(length1: Any, length2: Any) -> Any:
    """Whether the short graphs can read a pair. Takes numbers or arrays."""
    product = length1 * length2
    return (product > 0) & (product <= SHORT_PRODUCT) & (length1 + length2 <= SHORT_LENGTH)


def runs(lengths: np.ndarray, most_tokens: int, most_padding: float = math.inf) -> list[slice]:
    """Cuts pairs that are sorted by their `[pairs, 2]` lengths into batches.

    Args:
        most_tokens: The size of a batch of several pairs, with its padding.
        most_padding: A pair that would add more padding than this starts another batch.
    """
    starts: list[int] = []
    width1 = width2 = size = count = 0
    for row, (length1, length2) in enumerate(lengths.tolist()):
        width1 = length1 if length1 > width1 else width1
        width2 = length2 if length2 > width2 else width2
        larger = (width1 + width2) * (count + 1)
        if not row or larger > most_tokens or larger - size - length1 - length2 > most_padding:
            starts.append(row)
            width1, width2, larger, count = length1, length2, length1 + length2, 0
        size, count = larger, count + 1
    return list(itertools.starmap(slice, itertools.pairwise([*starts, len(lengths)])))


def alone(pair: Pair, rows: Mapping[str, int]) -> Arrays:
    """The short graph's inputs, for one pair."""
    words = np.fromiter(map(rows.__getitem__, pair[0] + pair[1]), np.int64)
    return {"words": words[None, None], **_layout(len(pair[0]), len(pair[1]))}


def padded(pairs: Numbered, batches: list[slice]) -> Iterator[Arrays]:
    """The same inputs for each batch of pairs. Word 0 is padding."""
    shapes = np.maximum.reduceat(pairs.lengths, [batch.start for batch in batches])
    sizes = [batch.stop - batch.start for batch in batches]
    widths, lengths = shapes.repeat(sizes, 0).ravel(), pairs.lengths.ravel()
    positions = _positions(widths)
    words = pairs.numbers.take(pairs.starts.ravel().repeat(widths) + positions, mode="clip")
    words *= positions < lengths.repeat(widths)
    places = _places(np.tile(_SIDES, len(pairs.lengths)), lengths, widths, positions)
    end = 0
    for size, (width1, width2) in zip(sizes, shapes.tolist(), strict=True):
        own = slice(end, end := end + size * (width1 + width2))
        batch = {"words": words[own].reshape(size, 1, -1), "places": places[own]}
        yield _layout(width1, width2) | batch


def as_lists(batches: list[Arrays]) -> Arrays:
    """The inputs of the graph that reads many batches in one call."""
    return {name: [batch[name] for batch in batches] for name in batches[0]}


def ragged(pairs: Numbered) -> Arrays:
    """The general graph's inputs."""
    arrays = {}
    for side, starts, lengths in zip("12", pairs.starts.T, pairs.lengths.T, strict=True):
        arrays[f"tokens{side}"] = pairs.numbers[starts.repeat(lengths) + _positions(lengths)]
        arrays[f"splits{side}"] = np.cumulative_sum(lengths, include_initial=True)
    return arrays


def _positions(lengths: np.ndarray) -> np.ndarray:
    """Each token's position in its text, for texts that stand end to end."""
    return np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)


@functools.lru_cache(512)
def _layout(length1: int, length2: int) -> Arrays:
    """Where the tokens of two joined texts stand.

    `places` has each token's side, earliness and text length. `window` has its left neighbour,
    itself and its right one, where -1 is none.
    """
    window = _WINDOW[: length1 + length2].copy()
    window[length1, 0] = window[length1 - 1, 2] = window[-1, 2] = -1
    places = np.concatenate([_text_places(_SIDES[0], length1), _text_places(_SIDES[1], length2)])
    return {"lengths": np.array([length1, length2]), "window": window, "places": places}


@functools.lru_cache(256)
def _text_places(side: float, length: int) -> np.ndarray:
    lengths = np.array([length])
    return _places(np.array([side]), lengths, lengths, np.arange(length))


def _places(
    sides: np.ndarray, lengths: np.ndarray, widths: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    of_texts = np.stack([sides, sides, np.log1p(lengths) / 2 - 1.3], 1, dtype=np.float32)
    places = of_texts.repeat(widths, 0)
    places[:, 1] = 3 / (3 + positions)
    return places
