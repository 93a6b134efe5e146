"""The reranker's pairs: known matches, and the wrong rows that the first stage puts nearest."""

import numpy as np

from kmatch.data import Pairs, Splits
from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.training.from_matches import simulations
from kmatch.training.from_matches.entities import DEV, TEST, TRAIN, Entities

_MOST_QUERIES = 4000
_MOST_MISSES = 6
_MATCHES_TO_DRAW_FROM = 5


def pairs_for_reranker(entities: Entities, vectors: np.ndarray, name: str, seed: int) -> Splits:
    """No held-out row is in a training pair."""
    rng = np.random.default_rng(seed)
    train, dev, test = (_pairs(entities, vectors, part, rng) for part in (TRAIN, DEV, TEST))
    return Splits(train, dev, test, (NO_MATCH, MATCH), name)


def _pairs(entities: Entities, vectors: np.ndarray, part: int, rng: np.random.Generator) -> Pairs:
    queries = rng.permutation(np.flatnonzero(entities.known_in(part)))[:_MOST_QUERIES]
    is_usable = np.isin(entities.parts, (TRAIN, part))
    misses = min(max(_MOST_QUERIES // entities.known_in(TRAIN).sum(), 1), _MOST_MISSES)

    def nearest(of_own_entity: bool, count: int, usable: np.ndarray) -> tuple[np.ndarray, ...]:
        def allowed(some: slice) -> np.ndarray:
            is_same = entities.numbers[queries[some], None] == entities.numbers
            return (
                simulations.is_searched(entities, queries[some])
                & (is_same == of_own_entity)
                & usable
            )

        return simulations.nearest_allowed(
            queries, lambda x: vectors[x] @ vectors.T, allowed, count
        )

    askers, partners, cosines = nearest(True, _MATCHES_TO_DRAW_FROM, is_usable)
    best = np.full(len(queries), -np.inf)
    np.maximum.at(best, askers, cosines)
    shuffled = rng.permutation(len(askers))
    drawn = shuffled[np.unique(askers[shuffled], return_index=True)[1]]
    missers, others, cosines = nearest(False, misses, is_usable)
    # A row that is nobody's known match, and nearer than the query's own, may be an unlisted one.
    is_doubtful = ~entities.is_known[others] & (cosines > best[missers])
    refuted = entities.non_matches[entities.parts[entities.non_matches].max(axis=1) == part]
    pairs = np.r_[
        np.c_[queries[askers[drawn]], partners[drawn]],
        np.c_[queries[missers], others][~is_doubtful],
        refuted,
    ]
    return entities.pairs(*np.unique(np.sort(pairs, axis=1), axis=0).T)
