"""Blocking: finds the pairs that are worth comparing, in time linear in the number of records."""

import itertools

import numpy as np
from scipy import sparse

from kmatch.matching.records import terms
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.kinds import Kind

LINK_NEIGHBOURS, DEDUPE_NEIGHBOURS = 10, 15

# A record looks up its rarest terms, until they have led to this many others.
_LOOKUPS = 1500
_LOOKUPS_AT_ONCE = 1_500_000
_MOST_COMBINED_FIELDS = 6


def candidates(data: Dataset) -> np.ndarray:
    """`[n, 2]` distinct pairs of records, the earlier first: each one with its nearest."""
    keys = _keys(data)
    if not data.has_two_tables:
        return distinct_pairs(nearest(keys, keys, DEDUPE_NEIGHBOURS + 1))
    left, right = keys[: data.left_size], keys[data.left_size :]
    forth = nearest(left, right, LINK_NEIGHBOURS)
    back = nearest(right, left, LINK_NEIGHBOURS)[:, ::-1]
    return distinct_pairs(np.r_[forth, back] + [0, data.left_size])


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Each pair of two different records once, sorted, the earlier record first."""
    return pairs_of(np.unique(pair_keys(pairs[pairs[:, 0] != pairs[:, 1]])))


def pair_keys(pairs: np.ndarray) -> np.ndarray:
    """One number for each of `[n, 2]` pairs, whichever way round it stands."""
    one, other = pairs.astype(np.int64).T
    return np.minimum(one, other) << 32 | np.maximum(one, other)


def pairs_of(keys: np.ndarray) -> np.ndarray:
    """The pairs that `pair_keys` numbered, the lower first."""
    return np.c_[keys >> 32, keys & 0xFFFFFFFF]


def nearest(queries: sparse.csr_array, records: sparse.csr_array, count: int) -> np.ndarray:
    """Pairs each query with the `count` records that share most of its rarest terms."""
    postings = records.T.tocsr()
    queries, costs = _rarest_terms(queries, np.diff(postings.indptr))
    found = [np.zeros((0, 2), np.int64)]
    for part in terms.parts(costs + _LOOKUPS // 4, _LOOKUPS_AT_ONCE):
        found.append(_best(queries[part] @ postings, count) + np.array([part.start, 0]))
    return np.concatenate(found)


def _keys(data: Dataset) -> sparse.csr_array:
    """Unit rows of trigrams, words, and pairs of values, which stay rare in a large table."""
    kinds = [data.trigrams.weights, data.words.weights]
    if len(combined := _combined_values(data)):
        kinds.append(terms.weighted(terms.union(combined)) * 0.5)
    long = [x for x in data.fields if x.kind == Kind.LONG_TEXT and x not in data.main_fields]
    if long:
        kinds.append(terms.weighted(terms.union([x.word_sets[x.codes] for x in long])) * 0.3)
    keys = sparse.hstack(kinds, "csr")
    used, columns = np.unique(keys.indices, return_inverse=True)
    lengths = np.sqrt((keys * keys).sum(axis=1)).repeat(np.diff(keys.indptr))
    weights = keys.data / lengths, columns.astype(np.int32), keys.indptr
    return sparse.csr_array(weights, (len(data), len(used)))


def _combined_values(data: Dataset) -> list[sparse.csr_array]:
    """For each two of the most varied fields, a term for their values together."""
    fields = sorted(data.main_fields, key=lambda x: -len(x.values))[:_MOST_COMBINED_FIELDS]
    sets = []
    for salt, (one, other) in enumerate(itertools.combinations(fields, 2)):
        rows = np.flatnonzero((one.codes > 0) & (other.codes > 0))
        both = (one.codes[rows] << 32 | other.codes[rows] << 4 | salt).astype(np.uint64)
        hashes = both * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(42)
        sets.append(terms.from_places(rows, hashes, len(data)))
    return sets


def _rarest_terms(
    queries: sparse.csr_array, frequencies: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """The queries with as many terms as `_LOOKUPS` allows, and what each then costs."""
    rows = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    costs = frequencies[queries.indices].astype(np.int64)
    order = np.argsort(rows << 32 | costs, kind="stable")
    spent = np.r_[0, np.cumsum(costs[order])]
    kept = order[spent[1:] - spent[queries.indptr[rows]] <= _LOOKUPS]
    places = rows[kept].astype(np.int32), queries.indices[kept]
    totals = np.bincount(rows[kept], costs[kept], queries.shape[0]).astype(np.int64)
    return sparse.csr_array((queries.data[kept], places), queries.shape), totals


def _best(scores: sparse.csr_array, count: int) -> np.ndarray:
    """The row and the column of each row's `count` highest scores."""
    lengths = np.diff(scores.indptr)
    padded = np.zeros((len(lengths), max(lengths.max(), count + 1)), np.float32)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = -scores.data
    best = np.argpartition(padded, count)[:, :count]
    rows, places = np.nonzero(best < lengths[:, None])
    return np.c_[rows, scores.indices[scores.indptr[rows] + best[rows, places]]]
