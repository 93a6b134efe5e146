"""TF-IDF and word-overlap features for the baselines."""

import collections
import itertools
import zlib
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from kmatch.words import WORD

# Terms are hashed, so that a name seen only at test time still matches itself.
_WIDTH = 2**21
_STEM_LETTERS = 4


class Lexicon:
    """Term statistics of training text, and the features of any pairs under them.

    Args:
        texts: Training texts of both sides.
        max_words: How many of the commonest words get a feature of their own.
    """

    def __init__(self, texts: Sequence[str], max_words: int) -> None:
        distinct = list(dict.fromkeys(texts))
        counts = [np.bincount(bag.indices, minlength=_WIDTH) for bag in _bags(distinct)]
        self._idfs = [np.log((len(distinct) + 1) / (n + 1)).astype(np.float32) + 1 for n in counts]
        seen = np.flatnonzero(counts[0])
        commonest = seen[np.argsort(-counts[0][seen], kind="stable")[:max_words]]
        self._words = np.sort(commonest) if len(seen) else np.zeros(1, int)

    def features(
        self, texts1: Sequence[str], texts2: Sequence[str]
    ) -> tuple[np.ndarray, dict[str, sparse.csr_array]]:
        """Overlap measures, and word vectors: `text1`, `text2`, and `pair` (shared and not)."""
        sides = list(zip(_bags(texts1), _bags(texts2), strict=True))
        overlap = [_overlap(*bags, idf) for bags, idf in zip(sides, self._idfs, strict=True)]
        first, second = (bag[:, self._words].sign() for bag in sides[0])
        shared = first * second
        parts = [normalize(part) for part in (shared, first - shared, second - shared)]
        return np.hstack(overlap), {
            "pair": sparse.hstack(parts, format="csr"),
            "text1": normalize(_weigh(first, self._idfs[0][self._words])),
            "text2": normalize(_weigh(second, self._idfs[0][self._words])),
        }


def _overlap(first: sparse.csr_array, second: sparse.csr_array, idf: np.ndarray) -> np.ndarray:
    cosine = (normalize(_weigh(first, idf)) * normalize(_weigh(second, idf))).sum(axis=1)
    first, second = first.sign(), second.sign()
    shared = first * second
    columns = [cosine, np.sqrt(cosine), np.log1p(shared @ idf)]
    for side in first, second:
        size, matched = side.sum(axis=1), shared.sum(axis=1)
        columns += [
            matched / np.maximum(size, 1),
            (shared @ idf) / np.maximum(side @ idf, 1),
            np.log1p(size),
            np.log1p(size - matched),
        ]
    return np.stack(columns, axis=1)


def _weigh(bag: sparse.csr_array, idf: np.ndarray) -> sparse.csr_array:
    weights = (1 + np.log(bag.data)) * idf[bag.indices]
    return sparse.csr_array((weights, bag.indices, bag.indptr), bag.shape)


def _bags(texts: Sequence[str]) -> list[sparse.csr_array]:
    """Counts of each text's words, of their first letters, and of neighbouring words."""
    distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    vocabulary: dict[str, int] = collections.defaultdict(itertools.count().__next__)
    ids = [
        np.fromiter(map(vocabulary.__getitem__, WORD.findall(text.casefold())), np.int32)
        for text in distinct
    ]
    rows = np.repeat(np.arange(len(ids), dtype=np.int32), [len(row) for row in ids])
    flat = np.concatenate(ids)
    words, stems = (
        np.array([zlib.crc32(word[:end].encode()) for word in vocabulary], np.int64)[flat]
        for end in (None, _STEM_LETTERS)
    )
    inside = rows[1:] == rows[:-1]
    bigrams = (words[:-1] * 1_000_003 + words[1:])[inside]
    order = np.array([distinct[text] for text in texts])
    return [
        sparse.csr_array(
            (np.ones(len(at), np.float32), (at, (terms % _WIDTH).astype(np.int32))),
            (len(ids), _WIDTH),
        )[order]
        for at, terms in ((rows, words), (rows, stems), (rows[1:][inside], bigrams))
    ]
