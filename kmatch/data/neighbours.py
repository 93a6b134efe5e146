"""Finds the texts that share most words with others, in time linear in their number."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kmatch.text.words import WORD

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_WORDS_PER_QUERY = 12
_QUERIES_AT_ONCE = 4096


class WordIndex:
    """A TF-IDF index of `texts`, in which a word leads to at most `texts_per_word` of them."""

    def __init__(self, texts: Iterable[str], texts_per_word: int) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

        self._words = HashingVectorizer(
            token_pattern=WORD.pattern,
            binary=True,
            norm=None,
            alternate_sign=False,
            dtype=np.float32,
        )
        counts = self._words.transform(texts)
        self._weights = TfidfTransformer().fit(counts)
        self._index = largest(self._weights.transform(counts, copy=False).T.tocsr(), texts_per_word)

    def search(self, queries: Sequence[str], count: int) -> Iterator[tuple[int, "csr_matrix"]]:
        """For each run of queries, where it starts and each one's `count` best texts' scores."""
        occurs = np.diff(self._index.indptr) > 0
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            words = self._words.transform(queries[start : start + _QUERIES_AT_ONCE])
            weights = self._weights.transform(words)
            weights.data *= occurs[weights.indices]
            yield start, largest(largest(weights, _WORDS_PER_QUERY) @ self._index, count)


def largest(matrix: "csr_matrix", count: int) -> "csr_matrix":
    """Keeps each row's `count` largest entries, in place."""
    for row in np.flatnonzero(np.diff(matrix.indptr) > count).tolist():
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[values.argpartition(-count)[:-count]] = 0
    matrix.eliminate_zeros()
    return matrix


def entry_rows(matrix: "csr_matrix") -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
