"""Blocking: finds the pairs that are worth comparing, in time linear in the number of records."""

import dataclasses

import numpy as np
from scipy import sparse

from kmatch.matching.records import parallel, terms
from kmatch.matching.records.blocking_keys import BlockingKeys
from kmatch.matching.records.clustering import repeated
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.pair_numbers import distinct_pairs, pair_keys

LINK_NEIGHBOURS, DEDUPE_NEIGHBOURS = 10, 15

# A record looks up its rarest terms, until they have led to this many others.
_LOOKUPS = 1500
# A large table makes do with fewer, if a sample of its records still finds nearly all close ones.
_LARGE, _FEWER_LOOKUPS, _SAMPLE, _CLOSE, _ENOUGH = 65_536, (200, 500), 4000, 0.6, 0.99
# A term of this many records also leads to a few typical ones, which count from this cosine.
_COMMON, _TYPICAL, _TYPICAL_COSINE, _TYPICAL_LOOKUPS = 50, 3, 0.2, 200
_LOOKUPS_AT_ONCE, _QUERIES_AT_ONCE = 1_500_000, 16_384


def candidates(data: Dataset) -> np.ndarray:
    """`[n, 2]` distinct pairs of records, the earlier first: each one with its nearest."""
    return distinct_pairs(np.concatenate(_found(data)))


def _found(data: Dataset) -> list[np.ndarray]:
    keys = BlockingKeys(data)
    # Most of a large table's terms are a single record's, and lead nowhere.
    rare = keys.rare(fewest=2 if len(data) > _LARGE else 1, most=_LOOKUPS)
    common = keys.common(fewest=_COMMON)
    del keys
    left, right = slice(0, data.left_size), slice(data.left_size, len(data))
    ways = [(left, right), (right, left)] if data.has_two_tables else [(left, left)]
    found = []
    for queries, among in ways:
        found += _nearest(data, rare, queries, among) + _typical(common, queries, among)
    return found


@dataclasses.dataclass(frozen=True)
class _Search:
    """Pairs each query with the `count` records that share most of its rarest terms.

    Attributes:
        postings: For each term, the records that have it, counted from `first`.
        cutoff: The lowest score that counts.
    """

    postings: sparse.csr_array
    first: int
    count: int
    lookups: int
    cutoff: float = 0.0

    def of_all(self, keys: sparse.csr_array, queries: slice) -> list[np.ndarray]:
        """In parts, for these rows of `keys`."""
        records = np.arange(keys.shape[0])[queries]
        slices = parallel.slices(len(records), max(_QUERIES_AT_ONCE, keys.shape[0] // 256))
        return parallel.map_parts(self, [(records[x], keys[records[x]]) for x in slices])

    def __call__(self, part: tuple[np.ndarray, sparse.csr_array]) -> np.ndarray:
        """`[n, 2]` records, from some records and their keys."""
        records, keys = part
        keys, costs = _rarest_terms(keys, self.postings.indptr, self.lookups)
        # Each product sets up arrays as long as the table, so it must do more work than that.
        budget = max(_LOOKUPS_AT_ONCE, 4 * self.postings.shape[1])
        found = [np.zeros((0, 2), np.int32)]
        for few in terms.parts(costs + self.lookups // 4, budget):
            scores = keys[few] @ self.postings
            if self.cutoff:
                scores = scores * (scores >= self.cutoff)
            queries, others = _best(scores, self.count)
            found.append(np.stack([records[few][queries], others + self.first], 1, dtype=np.int32))
        return np.concatenate(found)


def _nearest(
    data: Dataset, keys: sparse.csr_array, queries: slice, among: slice
) -> list[np.ndarray]:
    """`[n, 2]` records: each of `queries`, with each of its nearest `among` some records."""
    postings = (keys[among] if data.has_two_tables else keys).T.tocsr()
    count = LINK_NEIGHBOURS if data.has_two_tables else DEDUPE_NEIGHBOURS + 1
    search = _Search(postings, among.start, count, _LOOKUPS)
    records = np.arange(len(data))[queries]
    if len(records) > _LARGE:
        sample = records[:: len(records) // _SAMPLE]
        affordable = _LOOKUPS * _LARGE // len(records)
        search = _cheapest(search, affordable, (sample, keys[sample]), data.trigrams)
    return search.of_all(keys, queries)


def _typical(keys: sparse.csr_array, queries: slice, among: slice) -> list[np.ndarray]:
    """More pairs, by common terms. Each term leads only to its few most typical records.

    In a large group of duplicates, what the records share is common, and a record's rare terms are
    its errors. This way they all still meet, at the same few.
    """
    has = keys[among].sign()
    typicality = has @ np.log1p(has.sum(axis=0))  # It has many common terms, and the commonest.
    order = np.argsort(-typicality, kind="stable").astype(np.int32)
    ranked = keys[among.start + order].T.tocsr()
    owners, turns = repeated(np.minimum(np.diff(ranked.indptr), _TYPICAL))
    firsts = ranked.indptr[owners] + turns
    places = owners.astype(np.int32), order[ranked.indices[firsts]]
    postings = sparse.csr_array((ranked.data[firsts], places), ranked.shape)
    search = _Search(postings, among.start, _TYPICAL, _TYPICAL_LOOKUPS, cutoff=_TYPICAL_COSINE)
    return search.of_all(keys, queries)


def _cheapest(
    search: _Search,
    affordable: int,
    sample: tuple[np.ndarray, sparse.csr_array],
    trigrams: terms.TermWeights,
) -> _Search:
    """The search with the fewest look-ups, from `affordable` up, that serves a sample well."""
    pairs = search(sample)
    cosines = trigrams.cosines(pairs) * np.not_equal(*pairs.T)
    best = np.zeros(pairs.max(initial=0) + 1, np.float32)
    np.maximum.at(best, pairs[:, 0], cosines)
    wanted = pair_keys(pairs[(cosines >= _CLOSE) & (cosines == best[pairs[:, 0]])])
    for lookups in sorted({max(each, affordable) for each in _FEWER_LOOKUPS}):
        cheaper = dataclasses.replace(search, lookups=lookups)
        found = np.isin(wanted, pair_keys(cheaper(sample))).sum()
        if found >= _ENOUGH * (len(wanted) + 1):
            return cheaper
    return search


def _rarest_terms(
    queries: sparse.csr_array, starts: np.ndarray, lookups: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The queries with as many terms as `lookups` allows, and what each then costs.

    `starts` says where each term's postings start.
    """
    rows = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    costs = (starts[queries.indices + 1] - starts[queries.indices]).astype(np.int64)
    cheap = np.flatnonzero(costs <= lookups)
    order = cheap[np.argsort(rows[cheap] << 32 | costs[cheap], kind="stable")]
    spent = np.r_[0, np.cumsum(costs[order])]
    before = spent[np.searchsorted(cheap, queries.indptr)]
    kept = order[spent[1:] - before[rows[order]] <= lookups]
    places = rows[kept].astype(np.int32), queries.indices[kept]
    totals = np.bincount(rows[kept], costs[kept], queries.shape[0]).astype(np.int64)
    return sparse.csr_array((queries.data[kept], places), queries.shape), totals


def _best(scores: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each row's `count` highest scores, all of which are positive."""
    lengths = np.diff(scores.indptr)
    padded = np.zeros((len(lengths), max(lengths.max(), count)), scores.dtype)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = scores.data
    padded.partition(-count)
    lowest = padded[:, -count]
    bars = lowest.repeat(lengths)
    higher, ties = np.flatnonzero(scores.data > bars), np.flatnonzero(scores.data == bars)
    # Of equal scores the first win, where `argpartition` would choose by the kind of processor.
    starts = np.searchsorted(ties, scores.indptr)
    room = np.minimum((padded[:, -count:] == lowest[:, None]).sum(axis=1), np.diff(starts))
    rows, turns = repeated(room)
    best = np.r_[higher, ties[starts[rows] + turns]]
    return np.digitize(best, scores.indptr) - 1, scores.indices[best]
