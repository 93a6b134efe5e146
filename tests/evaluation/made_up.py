"""Made-up pairs that match when they share words."""

import numpy as np

from kmatch.data import Pairs


def overlapping(rows, seed, words=None, space=" ", labels=("no", "yes")):
    random = np.random.default_rng(seed)
    words = words or [f"{number}w" for number in range(300)]
    drawn = [random.choice(words, 10, replace=False) for _ in range(rows)]
    return Pairs(
        [space.join(row[:5]) for row in drawn],
        [space.join(row[2:7] if i % 2 else row[5:]) for i, row in enumerate(drawn)],
        [labels[i % 2] for i in range(rows)],
    )


def graded(rows, seed):
    """Pairs whose score, from 1 to 5, is one more than the number of words that they share."""
    random = np.random.default_rng(seed)
    drawn = [[f"{n}w" for n in random.choice(300, 8, replace=False)] for _ in range(rows)]
    return Pairs(
        [" ".join(row[:4]) for row in drawn],
        [" ".join(row[4 - i % 5 :][:4]) for i, row in enumerate(drawn)],
        [1 + i % 5 for i in range(rows)],
    )
