"""The terms by which records find each other: trigrams, words, and pairs of values."""

import functools
import itertools

import numpy as np
from scipy import sparse

from kmatch.matching.records import parallel, terms
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.kinds import Kind
from kmatch.matching.records.terms import TermWeights

_MOST_COMBINED_FIELDS, _TRIGRAMS_OF_A_NAME = 6, 24

Shares = list[tuple[TermWeights, float]]
"""Kinds of terms, and how much each counts."""


class BlockingKeys:
    """Each record's weighted terms. Pairs of values stay rare, however large the table."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._exact: Shares = [(data.words, 1.0)]
        if len(data.main_fields) > 1:
            self._exact.append((TermWeights(_combined_values(data)), 0.5))
        self._all: Shares = [(data.trigrams, 1.0), *self._exact]
        long = [x for x in data.fields if x.kind == Kind.LONG_TEXT and x not in data.main_fields]
        if long:
            self._all.append((terms.of_records([(x.word_sets, x.codes) for x in long]), 0.3))

    def rare(self, fewest: int, most: int) -> sparse.csr_array:
        """The terms that `fewest` records have in all, and at most `most` in one of the tables."""
        counts = self._counts(self._all)
        is_rare = (counts.sum(axis=0) >= fewest) & (counts.min(axis=0) <= most)
        return self._keys(self._all, is_rare)

    def common(self, fewest: int) -> sparse.csr_array:
        """The words and pairs of values that `fewest` records of a table have.

        One typo may leave a short name with no common word, so there trigrams count too.
        """
        is_short = self._data.trigrams.sets.nnz <= _TRIGRAMS_OF_A_NAME * len(self._data)
        kinds = self._all if is_short else self._exact
        return self._keys(kinds, self._counts(kinds).max(axis=0) >= fewest)

    def _counts(self, kinds: Shares) -> np.ndarray:
        """`[tables, terms]`: how many records have each term."""

        def of_kind(sets: sparse.csr_array) -> list[np.ndarray]:
            sides = np.split(sets.indices, [sets.indptr[self._data.left_size]])
            return [
                terms.counts_of(x, sets.shape[1]) for x in sides[: 1 + self._data.has_two_tables]
            ]

        return np.hstack(parallel.map_here(of_kind, [kind.sets for kind, _ in kinds]))

    def _keys(self, kinds: Shares, is_kept: np.ndarray) -> sparse.csr_array:
        """`[records, kept terms]`. With the others, each row would be a unit vector."""
        columns = np.where(is_kept, np.cumsum(is_kept, dtype=np.int32) - 1, -1)
        rows = functools.partial(_unit_rows, kinds, columns, int(is_kept.sum()))
        return parallel.joined(parallel.map_here(rows, parallel.slices(len(self._data))))


def _unit_rows(kinds: Shares, columns: np.ndarray, width: int, rows: slice) -> sparse.csr_array:
    """`columns` has each term's new one, or -1 to drop it."""
    keys = sparse.hstack([kind.weights(rows) * share for kind, share in kinds], "csr")
    lengths = np.sqrt(keys.power(2).sum(axis=1))
    keys.data /= lengths.repeat(np.diff(keys.indptr))
    kept = np.flatnonzero(columns[keys.indices] >= 0)
    starts = np.searchsorted(kept, keys.indptr).astype(np.int32)
    arrays = keys.data[kept], columns[keys.indices[kept]], starts
    return sparse.csr_array(arrays, (len(lengths), width))


def _combined_values(data: Dataset) -> sparse.csr_array:
    """For each two of the most varied fields, a term for their values together."""
    fields = sorted(data.main_fields, key=lambda x: -len(x.values))[:_MOST_COMBINED_FIELDS]
    twos = list(itertools.combinations([field.codes for field in fields], 2))
    return sparse.hstack(parallel.map_here(_together, twos), "csr")


def _together(codes: tuple[np.ndarray, np.ndarray]) -> sparse.csr_array:
    is_filled = (codes[0] > 0) & (codes[1] > 0)
    distinct, columns = np.unique((codes[0] << 32 | codes[1])[is_filled], return_inverse=True)
    starts = np.cumulative_sum(is_filled, dtype=np.int32, include_initial=True)
    places = np.ones(len(columns), bool), columns.astype(np.int32), starts
    return sparse.csr_array(places, (len(is_filled), len(distinct)))
