"""Makes new pairs of the training texts, for a teacher to score."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from kmatch.data.negatives import text_ids
from kmatch.data.neighbours import WordIndex, entry_rows
from kmatch.data.pairs import Pairs

_NEIGHBOURS = 32
_TEXTS_PER_WORD = 256
_RANDOM_EVERY = 8
_RANDOM_TRIES = 20
# With this share of a side's texts on the other side too, any text may stand on either.
_SHARED_TEXTS = 0.1


def mine(pairs: Pairs, count: int) -> Pairs:
    """Up to `count` unlabelled pairs that `pairs` lacks, most of them of texts that share words.

    They depend on the texts alone, and a larger `count` begins with those of a smaller one.
    """
    found = list(itertools.islice(_Miner(pairs).new_pairs(), count)) if count and pairs else []
    texts = pairs.texts1 + pairs.texts2
    return Pairs([texts[first] for first, _ in found], [texts[second] for _, second in found])


class _Miner:
    """Goes round the rows, and each time changes one side of each. Texts go by their numbers."""

    def __init__(self, pairs: Pairs) -> None:
        texts = pairs.texts1 + pairs.texts2
        ids1, ids2 = text_ids(pairs.texts1, pairs.texts2)
        self._rows = list(zip(ids1.tolist(), ids2.tolist(), strict=True))
        firsts, seconds, every = np.unique(ids1), np.unique(ids2), np.union1d(ids1, ids2)
        shared = len(firsts) + len(seconds) - len(every)
        self._swaps = shared >= _SHARED_TEXTS * min(len(firsts), len(seconds))
        self._seconds = every if self._swaps else seconds
        self._near2 = _nearest(texts, every, self._seconds)
        self._near1 = self._near2 if self._swaps else _nearest(texts, seconds, firsts)
        self._random = np.random.default_rng(0)

    def new_pairs(self) -> Iterator[tuple[int, int]]:
        seen = set(self._rows)
        order = self._random.permutation(len(self._rows)).tolist()
        for lap in itertools.count():
            known = len(seen)
            for turn, row in enumerate(order, start=lap):
                for pair in self._candidates(row, turn):
                    if pair[0] != pair[1] and pair not in seen:
                        seen.add(pair)
                        yield pair
                        break
            if len(seen) == known:
                return

    def _candidates(self, row: int, turn: int) -> Iterator[tuple[int, int]]:
        """New pairs for a row, best first. `turn` decides which way of making them leads."""
        first, second = self._rows[row]
        ways = [
            ((first, other) for other in self._near2[first].tolist() if other >= 0),
            ((other, second) for other in self._near1[second].tolist() if other >= 0),
            ((first, other) for other in self._near2[second].tolist() if other >= 0),
        ]
        if turn % _RANDOM_EVERY < _RANDOM_EVERY - 1:
            if self._swaps and turn % 2:
                yield second, first
            yield from itertools.chain(*ways[turn % 3 :], *ways[: turn % 3])
        for other in self._random.choice(self._seconds, _RANDOM_TRIES).tolist():
            yield first, other


def _nearest(texts: Sequence[str], queries: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each text in `queries`, its nearest in `among`, best first and padded with -1."""
    index = WordIndex((texts[number] for number in among), _TEXTS_PER_WORD)
    nearest = np.full((len(texts), _NEIGHBOURS), -1, np.int32)
    for start, scores in index.search([texts[number] for number in queries], _NEIGHBOURS):
        rows = entry_rows(scores)
        ranked = scores.indices[np.lexsort((scores.indices, -scores.data, rows))]
        nearest[queries[start + rows], np.arange(scores.nnz) - scores.indptr[rows]] = among[ranked]
    return nearest
