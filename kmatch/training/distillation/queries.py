"""Makes up queries for the candidates of ranking data, for a teacher to score.

A few thousand queries cannot show a student what each kind of question wants, such as a year for
"when". So each subject is asked about in other queries' ways.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from kmatch.data.pairs import Pairs
from kmatch.text.words import UNSPACED, WORD

# A word in this share of the queries, and in two at least, can be part of an opening.
_COMMON = 0.008
_CANDIDATES = 4
_MOST_BORROWED_WORDS = 3
_MOST_FRUITLESS_QUERIES = 500


def with_made_up_queries(pairs: Pairs, count: int) -> Pairs:
    """Up to `count` unlabelled pairs, each of a new query and a candidate of the one it came from.

    They depend on the texts alone, and a larger `count` begins with those of a smaller one.
    """
    found = list(itertools.islice(_new_pairs(pairs), count))
    return Pairs([query for query, _ in found], [candidate for _, candidate in found])


def _new_pairs(pairs: Pairs) -> Iterator[tuple[str, str]]:
    rows = list(zip(pairs.texts1, pairs.texts2, strict=True))
    by_query: dict[str, list[str]] = {}
    for query, candidate in rows:
        by_query.setdefault(query, []).append(candidate)
    groups = list(by_query.values())
    openings, subjects = _cut_in_two(list(by_query))
    random, seen = np.random.default_rng(0), set(rows)
    fruitless = 0
    while groups and fruitless < _MOST_FRUITLESS_QUERIES:
        for group in random.permutation(len(groups)).tolist():
            chosen = [
                groups[group][n] for n in random.permutation(len(groups[group]))[:_CANDIDATES]
            ]
            subject = subjects[group]
            if random.random() < 0.5:
                subject = subject[: random.integers(1, 4)] + _stretch(chosen[0], random)
            query = _joined(openings[random.integers(len(openings))] + subject)
            fruitless += 1
            for pair in zip(itertools.repeat(query), chosen):
                if query and pair not in seen:
                    seen.add(pair)
                    fruitless = 0
                    yield pair


def _cut_in_two(queries: Sequence[str]) -> tuple[list[list[str]], list[list[str]]]:
    """Each query's opening of common words, such as "how many", and the rest, its subject."""
    worded = [WORD.findall(query) for query in queries]
    counts = Counter(word for words in worded for word in {each.lower() for each in words})
    least = max(_COMMON * len(queries), 2)
    openings = [
        list(itertools.takewhile(lambda word: counts[word.lower()] >= least, words[:-1]))
        for words in worded
    ]
    return openings, [words[len(start) :] for words, start in zip(worded, openings, strict=True)]


def _stretch(text: str, random: np.random.Generator) -> list[str]:
    """A few words in a row, from anywhere in the text."""
    words, length = WORD.findall(text), int(random.integers(1, _MOST_BORROWED_WORDS + 1))
    start = random.integers(max(len(words) - length, 0) + 1)
    return words[start : start + length]


def _joined(words: Sequence[str]) -> str:
    """The words with spaces between them, except within scripts that are written without."""
    runs = itertools.groupby(words, lambda word: bool(UNSPACED.match(word)))
    return " ".join(("" if is_unspaced else " ").join(run) for is_unspaced, run in runs)
