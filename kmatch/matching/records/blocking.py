"""Blocking: finds the pairs that are worth comparing, in time linear in the number of records."""

import dataclasses
import functools
import itertools

import numpy as np
from scipy import sparse

from kmatch.matching.records import parallel, terms
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.kinds import Kind

LINK_NEIGHBOURS, DEDUPE_NEIGHBOURS = 10, 15

# A record looks up its rarest terms, until they have led to this many others.
_LOOKUPS = 1500
# A large table makes do with fewer, if a sample of its records still finds nearly all close ones.
_LARGE, _FEWER_LOOKUPS, _SAMPLE, _CLOSE, _ENOUGH = 65_536, (200, 500), 4000, 0.6, 0.99
# A record gets them all if fewer would reach less of its weight, as in a large group of duplicates.
_LEAST_WEIGHT = 0.3
_LOOKUPS_AT_ONCE, _QUERIES_AT_ONCE = 1_500_000, 16_384
_MOST_COMBINED_FIELDS = 6


def candidates(data: Dataset) -> np.ndarray:
    """`[n, 2]` distinct pairs of records, the earlier first: each one with its nearest."""
    keys = _keys(data)
    left, right = slice(0, data.left_size), slice(data.left_size, len(data))
    if not data.has_two_tables:
        return distinct_pairs(_nearest(data, keys, left, left, DEDUPE_NEIGHBOURS + 1))
    forth = _nearest(data, keys, left, right, LINK_NEIGHBOURS)
    return distinct_pairs(np.r_[forth, _nearest(data, keys, right, left, LINK_NEIGHBOURS)])


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of two different records once, sorted, the earlier record first."""
    return pairs_of(distinct_keys(pair_keys(pairs)[pairs[:, 0] != pairs[:, 1]]))


def distinct_keys(keys: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes, and takes many times as long for numbers of pairs."""
    keys = np.sort(keys)
    return keys[np.r_[True, keys[1:] != keys[:-1]][: len(keys)]]


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each of `[n, 2]` pairs, whichever way round it stands."""
    keys = np.minimum(*pairs.T).astype(np.int64, copy=False)
    keys <<= 32
    keys |= np.maximum(*pairs.T)
    return keys


def pairs_of(keys: np.ndarray) -> np.ndarray:
    """The pairs that `pair_keys` numbered, the lower first."""
    pairs = keys[:, None] >> np.array([32, 0])
    pairs &= 0xFFFFFFFF
    return pairs


@dataclasses.dataclass(frozen=True)
class _Search:
    """Pairs each query with the `count` records that share most of its rarest terms.

    Attributes:
        postings: For each term, the records that have it, counted from `first`.
    """

    postings: sparse.csr_array
    first: int
    count: int
    lookups: int

    def __call__(self, part: tuple[np.ndarray, sparse.csr_array]) -> np.ndarray:
        """`[n, 2]` records, from some records and their keys."""
        records, keys = part
        keys, costs = _rarest_terms(keys, self.postings.indptr, self.lookups)
        # Each product sets up arrays as long as the table, so it must do more work than that.
        budget = max(_LOOKUPS_AT_ONCE, 4 * self.postings.shape[1])
        found = [np.zeros((0, 2), np.int32)]
        for few in terms.parts(costs + self.lookups // 4, budget):
            queries, others = _best(keys[few] @ self.postings, self.count)
            found.append(np.stack([records[few][queries], others + self.first], 1, dtype=np.int32))
        return np.concatenate(found)


def _nearest(
    data: Dataset, keys: sparse.csr_array, queries: slice, among: slice, count: int
) -> np.ndarray:
    """`[n, 2]` records: each of `queries`, with each of its nearest `among` some records."""
    postings = (keys[among] if data.has_two_tables else keys).T.tocsr()
    search = _Search(postings, among.start, count, _LOOKUPS)
    records = np.arange(len(data))[queries]
    if len(records) > _LARGE:
        sample = records[:: len(records) // _SAMPLE]
        affordable = _LOOKUPS * _LARGE // len(records)
        search = _cheapest(search, affordable, (sample, keys[sample]), data.trigrams)
    slices = parallel.slices(len(records), max(_QUERIES_AT_ONCE, len(data) // 256))
    return np.concatenate(
        parallel.map_parts(search, [(records[x], keys[records[x]]) for x in slices])
    )


def _cheapest(
    search: _Search,
    least: int,
    sample: tuple[np.ndarray, sparse.csr_array],
    trigrams: terms.TermWeights,
) -> _Search:
    """The search with the fewest look-ups, from `least`, that finds a sample's best partners."""
    pairs = search(sample)
    cosines = trigrams.cosines(pairs) * np.not_equal(*pairs.T)
    best = np.zeros(pairs.max(initial=0) + 1, np.float32)
    np.maximum.at(best, pairs[:, 0], cosines)
    wanted = pair_keys(pairs[(cosines >= _CLOSE) & (cosines == best[pairs[:, 0]])])
    for lookups in _FEWER_LOOKUPS:
        cheaper = dataclasses.replace(search, lookups=max(lookups, least))
        found = np.isin(wanted, pair_keys(cheaper(sample))).sum()
        if found >= _ENOUGH * (len(wanted) + 1):
            return cheaper
    return search


def _keys(data: Dataset) -> sparse.csr_array:
    """Unit rows of trigrams, words, and pairs of values, which stay rare in a large table.

    A term that would never lead to another record is left out.
    """
    kinds = [(data.trigrams, 1.0), (data.words, 1.0)]
    if len(data.main_fields) > 1:
        kinds.append((terms.TermWeights(_combined_values(data)), 0.5))
    long = [x for x in data.fields if x.kind == Kind.LONG_TEXT and x not in data.main_fields]
    if long:
        kinds.append((terms.of_records([(x.word_sets, x.codes) for x in long]), 0.3))
    sets = [kind.sets for kind, _ in kinds]
    is_kept = np.concatenate(parallel.map_here(functools.partial(_are_of_use, data), sets))
    unit_rows = functools.partial(_unit_rows, kinds, is_kept)
    return parallel.joined(parallel.map_here(unit_rows, parallel.slices(len(data))))


def _are_of_use(data: Dataset, sets: sparse.csr_array) -> np.ndarray:
    """Whether each term is rare enough to be looked up, in either table."""
    sides = np.split(sets.indices, [sets.indptr[data.left_size]])[: 1 + data.has_two_tables]
    counts = [terms.counts_of(side, sets.shape[1]) for side in sides]
    # Most of a large table's terms are a single record's, and lead nowhere.
    return (np.min(counts, axis=0) <= _LOOKUPS) & (sum(counts) > (len(data) > _LARGE))


def _unit_rows(
    kinds: list[tuple[terms.TermWeights, float]], is_kept: np.ndarray, rows: slice
) -> sparse.csr_array:
    keys = sparse.hstack([kind.weights(rows) * share for kind, share in kinds], "csr")
    lengths = np.sqrt(keys.power(2).sum(axis=1)).repeat(np.diff(keys.indptr))
    keys.data *= is_kept[keys.indices]
    keys.data /= lengths
    keys.eliminate_zeros()
    return keys.copy()  # Without the room that the zeros took.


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


def _rarest_terms(
    queries: sparse.csr_array, starts: np.ndarray, lookups: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The queries with as many terms as `lookups` allows, and what each then costs.

    `starts` says where each term's postings start.
    """
    rows = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    costs = (starts[queries.indices + 1] - starts[queries.indices]).astype(np.int64)
    weights = queries.data**2
    within, whole = (
        np.bincount(rows, x, queries.shape[0]) for x in (weights * (costs <= lookups), weights)
    )
    limits = np.where(within < _LEAST_WEIGHT * whole, _LOOKUPS, lookups)[rows]
    cheap = np.flatnonzero(costs <= limits)
    order = cheap[np.argsort(rows[cheap] << 32 | costs[cheap], kind="stable")]
    spent = np.r_[0, np.cumsum(costs[order])]
    before = spent[np.searchsorted(cheap, queries.indptr)]
    kept = order[spent[1:] - before[rows[order]] <= limits[order]]
    places = rows[kept].astype(np.int32), queries.indices[kept]
    totals = np.bincount(rows[kept], costs[kept], queries.shape[0]).astype(np.int64)
    return sparse.csr_array((queries.data[kept], places), queries.shape), totals


def _best(scores: sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each row's `count` highest scores. Of equals, the first win."""
    lengths = np.diff(scores.indptr)
    rows = np.arange(len(lengths)).repeat(lengths)
    # A positive float's bits sort as it does, so one plain sort orders each row's scores.
    keys = rows << 32 | scores.data.view(np.int32)
    lowest = np.sort(keys)[(scores.indptr[1:] - np.minimum(lengths, count))[lengths > 0]]
    best = np.flatnonzero(keys >= lowest.repeat(lengths[lengths > 0]))
    best = best[np.argsort(keys[best] ^ 0xFFFFFFFF, kind="stable")]
    firsts = np.searchsorted(rows[best], np.arange(len(lengths)))
    best = best[np.arange(len(best)) - firsts[rows[best]] < count]
    return rows[best], scores.indices[best]
