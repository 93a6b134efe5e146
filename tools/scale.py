"""Measures how time and peak memory grow with ten times the pairs, or ten times the words.

The text is real words from the built-in corpus, recombined. Each size runs in a new process.
"""

import concurrent.futures
import logging
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

import kmatch


def made_up(rows: int, words1: int, words2: int) -> kmatch.data.Pairs:
    """Distinct pairs, each text a stretch of the corpus with the given number of words."""
    corpus = " ".join(kmatch.data.load("docstrings").train.texts2).split()
    corpus = [word for word in corpus if word.isalpha()]
    corpus *= 1 + 2 * max(words1, words2) // len(corpus)
    random = np.random.default_rng(0)

    def texts(words: int) -> list[str]:
        # Two stretches, since the corpus has too few single ones for a million distinct texts.
        starts = random.integers(len(corpus) - words, size=(rows, 2)).tolist()
        return [
            " ".join(corpus[a : a + words // 2] + corpus[b : b + words // 2]) for a, b in starts
        ]

    return kmatch.data.Pairs(texts(words1), texts(words2), random.integers(2, size=rows))


def measure(rows: int, words1: int, words2: int, hidden: int, batch: int) -> tuple[float, ...]:
    """Seconds for an epoch, seconds to predict, and the peak in gigabytes, after a warm-up."""
    logging.getLogger("kmatch").setLevel(logging.WARNING)
    pairs = made_up(rows, words1, words2)
    encoder = kmatch.encoders.RE2.from_pairs(pairs, hidden=hidden, blocks=1, convs=hidden // 64 + 1)
    model = kmatch.Matcher(encoder, ["0", "1"])
    model.compile()
    works: list[Callable[[kmatch.data.Pairs], object]] = [
        lambda some: model.fit(some, batch_size=batch, verbose=0),
        lambda some: model.predict(some, verbose=0),
    ]
    seconds = []
    for work in works:
        work(kmatch.data.Pairs(["a b"], ["c"], ["1"]))
        start = time.perf_counter()
        work(pairs)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return *seconds, peak / (2**30 if sys.platform == "darwin" else 2**20)


def main() -> None:
    """Prints a Markdown table."""
    print("| pairs | words a side | train, s | predict, s | peak, GB |\n|---|---|---|---|---|")
    for rows, words1, words2, hidden, batch in (
        (100_000, 8, 8, 16, 512),
        (1_000_000, 8, 8, 16, 512),
        (6, 12, 5_000, 64, 1),
        (6, 12, 50_000, 64, 1),
        (1, 3_000, 3_000, 64, 1),
        (1, 30_000, 30_000, 64, 1),
    ):
        fresh = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, fresh) as process:
            train, predict, peak = process.submit(
                measure, rows, words1, words2, hidden, batch
            ).result()
        sizes = f"{rows:,} | {words1:,} and {words2:,}"
        print(f"| {sizes} | {train:.1f} | {predict:.2f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
