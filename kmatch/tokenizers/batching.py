"""Decides which rows share a batch."""

import numpy as np

# Training sorts this many batches' worth at a time: little padding, yet batches stay mixed.
_POOL = 25


def plan_batches(
    lengths1: np.ndarray,
    lengths2: np.ndarray,
    batch_size: int,
    batch_tokens: int,
    random: np.random.Generator | None = None,
    rounded: bool = False,
) -> list[np.ndarray]:
    """Groups rows of like length.

    A batch has at most `batch_size` rows and, unless it is a single row, at most `batch_tokens`
    tokens once padded. With `random`, rows and batches are shuffled. `rounded` is as in `cut`.
    """
    totals = lengths1 + lengths2
    limits = (lengths1, lengths2, batch_size, batch_tokens, rounded)
    if random is None:
        return cut(np.argsort(totals, kind="stable"), *limits)
    # Shuffling comes first because rows that share a text tend to lie together.
    order = random.permutation(len(totals))
    batches = []
    for start in range(0, len(order), _POOL * batch_size):
        pool = order[start : start + _POOL * batch_size]
        pool = pool[np.argsort(totals[pool], kind="stable")]
        batches += cut(pool, *limits)
    return [batches[index] for index in random.permutation(len(batches))]


def cut(
    order: np.ndarray,
    lengths1: np.ndarray,
    lengths2: np.ndarray,
    batch_size: int,
    batch_tokens: int,
    rounded: bool = False,
) -> list[np.ndarray]:
    """Cuts `order` into the longest runs that keep to both caps.

    With `rounded`, once the cap on tokens has cut a batch short, each batch is either full or has
    a power of two of rows, since XLA compiles once for each shape.
    """
    batches, is_capped = [], False
    while len(order):
        rows = order[:batch_size]
        widths = np.maximum.accumulate(lengths1[rows]) + np.maximum.accumulate(lengths2[rows])
        fitting = max(1, int(np.sum(widths * np.arange(1, len(rows) + 1) <= batch_tokens)))
        is_capped = is_capped or fitting < len(rows)
        if rounded and is_capped and fitting < min(batch_size, batch_tokens // widths[fitting - 1]):
            fitting = 2 ** (fitting.bit_length() - 1)
        batches.append(rows[:fitting])
        order = order[fitting:]
    return batches


def with_count(batches: list[np.ndarray], count: int, totals: np.ndarray) -> list[np.ndarray]:
    """Halves the largest batches, or merges the smallest, until there are `count`.

    Keras wants as many steps in every epoch, and the cap on tokens makes their number wobble.
    """
    batches = list(batches)
    while len(batches) < count:
        largest = int(np.argmax([len(rows) for rows in batches]))
        batches[largest : largest + 1] = np.array_split(batches[largest], 2)
    while len(batches) > count:
        # Going by the longest row merges short texts with short ones, which stay under the cap.
        costs = [(totals[rows].max(), len(rows)) for rows in batches]
        first, second = sorted(sorted(range(len(batches)), key=costs.__getitem__)[:2])
        batches[first] = np.concatenate([batches[first], batches.pop(second)])
    return batches
