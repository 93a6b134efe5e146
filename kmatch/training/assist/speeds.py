"""What each share of a second stage gives on dev, and how fast it runs."""

import time

import numpy as np

from kmatch.data import Pairs
from kmatch.model.matcher import Matcher
from kmatch.model.scoring import score
from kmatch.training.assist.joining import JoinedFit

_SHARES = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
_SMALL_CHARACTERS, _ASSISTANT_CHARACTERS = 200_000, 8_000


def seconds_per_pair(small: Matcher, assistant: Matcher, pairs: Pairs) -> tuple[float, float]:
    """Each model's time in bulk, on this machine."""
    orders = 2 if small.symmetric and not assistant.symmetric else 1
    own = _timed(small, pairs, _SMALL_CHARACTERS)
    return own, orders * _timed(assistant, pairs, _ASSISTANT_CHARACTERS)


def curve(fit: JoinedFit, chosen: float, seconds: tuple[float, float]) -> list[dict[str, float]]:
    """A point for each of some shares, the `chosen` one among them."""
    return [
        {
            "share": share,
            "figure": fit.figure(share),
            "pairs_per_second": 1 / (seconds[0] + share * seconds[1]),
        }
        for share in sorted({*_SHARES, chosen})
    ]


def _timed(model: Matcher, pairs: Pairs, characters: int) -> float:
    """Times pairs of like length, as bulk batches are, and scales that to the mean length."""
    sizes = np.array([len(a) + len(b) + 1 for a, b in zip(pairs.texts1, pairs.texts2, strict=True)])
    typical = np.argsort(np.abs(sizes - sizes.mean()))[: int(characters / sizes.mean()) + 1]
    score(model, pairs.take(typical[:1]))  # Traces it.
    start = time.perf_counter()
    score(model, pairs.take(typical))
    return float((time.perf_counter() - start) / sizes[typical].sum() * sizes.mean())
