"""Clusters by average linkage, in which the pairs that a merge rests on are all scored."""

import numpy as np

from kmatch.matching.records.comparing import Measure
from kmatch.matching.records.pair_numbers import distinct_keys, pair_keys, pairs_of
from kmatch.matching.records.rules import Rules

# Between two large clusters, this many pairs stand for all, and this many mates for a record's.
_SAMPLE, _MATES = 64, 8
# A merge waits while either of its clusters has one in view that is better by this much.
_SLACK = 0.1
_PULL = 0.25
# A cluster of this many records takes in any number of small ones in a round.
_GIANT, _SMALL = 256, 32


class Linkage:
    """The mean probability between clusters. Any pair is scored on demand, and only once."""

    def __init__(self, pairs: np.ndarray, probabilities: np.ndarray, score: Measure) -> None:
        self.pairs, self.probabilities, self._score = pairs, probabilities, score
        self._keys, self._known = pair_keys(pairs), probabilities

    def between(self, clusters: np.ndarray, merges: np.ndarray) -> np.ndarray:
        """For `[n, 2]` pairs of clusters, their average probability, drawn toward their best.

        The average alone would split true clusters, in which many pairs share too few fields to
        be sure. The best pair alone would chain them all together.
        """
        owners, pairs = cross_pairs(clusters, merges)
        probabilities, best = self.of(pairs), np.zeros(len(merges))
        np.maximum.at(best, owners, probabilities)
        average = np.bincount(owners, probabilities, len(merges)) / np.bincount(owners)
        return average ** (1 - _PULL) * best**_PULL

    def of(self, pairs: np.ndarray) -> np.ndarray:
        """The probabilities of pairs of records."""
        keys = pair_keys(pairs)
        places = np.searchsorted(self._keys, keys)
        is_new = places == len(self._keys)
        is_new[~is_new] = self._keys[places[~is_new]] != keys[~is_new]
        if is_new.any():
            new = distinct_keys(keys[is_new])
            at = np.searchsorted(self._keys, new)
            self._keys = np.insert(self._keys, at, new)
            self._known = np.insert(self._known, at, self._score(pairs_of(new)))
            places = np.searchsorted(self._keys, keys)
        return self._known[places]


def cluster(linkage: Linkage, rules: Rules, threshold: float) -> np.ndarray:
    """Each record's cluster. Two merge if the mean probability between them is high enough."""
    clusters = rules.groups.copy()
    accepted = linkage.pairs[linkage.probabilities >= threshold]
    changed = np.ones(len(clusters), bool)
    while True:
        accepted = accepted[clusters[accepted[:, 0]] != clusters[accepted[:, 1]]]
        ends = clusters[accepted]
        merges = pairs_of(distinct_keys(pair_keys(ends[changed[ends].any(axis=1)])))
        merges = merges[rules.allow(clusters, merges)]
        means = linkage.between(clusters, merges)
        merges, means = merges[means >= threshold], means[means >= threshold]
        if not len(merges):
            return clusters
        changed[:] = False
        changed[merges] = True
        chosen = _chosen(merges, means, clusters, rules)
        renamed = np.arange(len(clusters))
        renamed[chosen[:, 1]] = chosen[:, 0]
        clusters = renamed[clusters]


def confidence(linkage: Linkage, clusters: np.ndarray) -> np.ndarray:
    """How surely each record belongs where it is: with the others of its cluster, or alone."""
    members, starts, sizes = members_of(clusters)
    counts = np.minimum(sizes[clusters] - 1, _MATES)
    records, turns = repeated(counts)
    own = clusters[records]
    steps = 1 + turns * (sizes[own] - 1) // counts[records]
    mates = members[starts[own] + (np.argsort(members)[records] - starts[own] + steps) % sizes[own]]
    together = np.bincount(records, linkage.of(np.c_[records, mates]), len(clusters))
    best = np.zeros(len(clusters))
    np.maximum.at(best, linkage.pairs.ravel(), linkage.probabilities.repeat(2))
    return np.where(counts > 0, together / np.maximum(counts, 1), 1 - best)


def cross_pairs(clusters: np.ndarray, merges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of records between each two clusters, or an even sample, and whose each is."""
    is_asked = np.zeros(len(clusters), bool)
    is_asked[merges] = True
    records = np.flatnonzero(is_asked[clusters])
    members, starts, sizes = members_of(clusters[records])
    members = records[members]
    size1, size2 = sizes[merges.T]
    counts = np.minimum(size1 * size2, _SAMPLE)
    owners, turns = repeated(counts)
    # Evenly through the first cluster, while going round the second.
    first = turns * size1[owners] // counts[owners]
    second = turns * np.maximum(size2 // _SAMPLE, 1)[owners] % size2[owners]
    return owners, members[starts[merges[owners]] + np.c_[first, second]]


def members_of(clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The records in order of cluster, and where each cluster starts among them, and its size."""
    sizes = np.bincount(clusters, minlength=len(clusters))
    return np.argsort(clusters, kind="stable"), np.cumsum(sizes) - sizes, sizes


def repeated(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each place as often as its count, and which of those times it is."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def _chosen(
    merges: np.ndarray, means: np.ndarray, clusters: np.ndarray, rules: Rules
) -> np.ndarray:
    """The merges of one round, each as the cluster that stays and the one that joins it."""
    sizes = np.bincount(clusters)
    best = np.zeros(len(sizes))
    np.maximum.at(best, merges.ravel(), means.repeat(2))
    order = np.argsort(-means, kind="stable")
    merges, means = merges[order], means[order]

    # One at a time, a giant cluster would take as many rounds as it has neighbours.
    is_turned = sizes[merges[:, 0]] < sizes[merges[:, 1]]
    larger, smaller = np.where(is_turned, merges.T[::-1], merges.T)
    is_intake = (sizes[larger] >= _GIANT) & (sizes[smaller] <= _SMALL)
    is_intake &= means >= best[smaller] - _SLACK
    intake = np.c_[larger, smaller][is_intake]
    intake = intake[rules.add_nothing(clusters, intake)]
    intake = intake[np.unique(intake[:, 1], return_index=True)[1]]

    ready = merges[means >= best[merges].max(axis=1) - _SLACK]
    return np.r_[intake, _disjoint(ready, set(intake.ravel().tolist()))]


def _disjoint(merges: np.ndarray, taken: set[int]) -> np.ndarray:
    """The first merges that share no cluster, with each other or with those `taken`."""
    chosen: list[int] = []
    for one, other in zip(*merges.T.tolist(), strict=True):
        if one not in taken and other not in taken:
            taken.update((one, other))
            chosen += one, other
    return np.array(chosen, np.int64).reshape(-1, 2)
