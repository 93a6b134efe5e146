import itertools

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from kmatch.evaluation.ranking import rank_groups


def over_all_tie_orders(scores, relevant):
    found = []
    for order in itertools.permutations(range(len(scores))):
        if all(scores[a] >= scores[b] for a, b in itertools.pairwise(order)):
            ranks = [rank for rank, row in enumerate(order, 1) if relevant[row]]
            gain, ideal = (
                sum(1 / np.log2(r + 1) for r in rs) for rs in (ranks, range(1, len(ranks) + 1))
            )
            precision = np.mean([seen / rank for seen, rank in enumerate(ranks, 1)])
            found.append((precision, 1 / ranks[0], gain / ideal))
    return np.mean(found, axis=0)


def test_ties_count_as_the_mean_over_their_orders():
    random = np.random.default_rng(0)
    groups = random.permutation(np.repeat(np.arange(120), random.integers(1, 7, size=120)))
    scores, relevant = random.integers(3, size=len(groups)), random.random(len(groups)) < 0.4
    found = rank_groups(groups, scores, relevant)
    for group in range(120):
        rows = groups == group
        expected = [np.nan] * 3
        if relevant[rows].any():
            expected = over_all_tie_orders(scores[rows].tolist(), relevant[rows])
        np.testing.assert_allclose([found[key][group] for key in ("map", "mrr", "ndcg")], expected)


def test_a_huge_tie_matches_closed_forms():
    size = 50_000
    relevant = np.arange(size) == 0
    found = rank_groups(np.zeros(size, int), np.ones(size), relevant)
    harmonic = np.mean(1 / np.arange(1, size + 1))
    assert (found["map"][0], found["mrr"][0]) == pytest.approx((harmonic, harmonic))
    assert found["ndcg"][0] == pytest.approx(ndcg_score([relevant], [np.ones(size)]))
