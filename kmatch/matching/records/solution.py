"""What a job found: clusters or links, with the model and the scores behind them."""

import dataclasses
import functools

import numpy as np
from scipy.special import expit, logit

from kmatch.matching.records import assignment, clustering
from kmatch.matching.records.clustering import Linkage
from kmatch.matching.records.comparing import Comparer, Comparisons
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.leads import has_leads
from kmatch.matching.records.learning import obeying
from kmatch.matching.records.model import MatchModel
from kmatch.matching.records.pair_numbers import distinct_keys, pair_keys, pairs_of
from kmatch.matching.records.rules import Rules

OTHER_CANDIDATES, RULE = "other candidates", "label, rule or copy"

# Between clusters whose best pair is below this, the others need not be scored.
_NEGLIGIBLE = 0.02


@dataclasses.dataclass(frozen=True)
class Decisions:
    """The choices that make up a result.

    Attributes:
        pairs: `[n, 2]` records, which stand for each choice.
        probabilities: That the records match.
        are_accepted: Whether the result has them together.
        sizes: How many pairs of rows hang on each.
    """

    pairs: np.ndarray
    probabilities: np.ndarray
    are_accepted: np.ndarray
    sizes: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """A solved job. Its rows are counted through the left table and on through the right.

    Attributes:
        found: The candidates, as pairs of records.
        scores: The log odds of each, as they were used.
    """

    comparer: Comparer
    model: MatchModel
    rules: Rules
    threshold: float
    found: Comparisons
    scores: np.ndarray

    @property
    def data(self) -> Dataset:
        """The records."""
        return self.comparer.data

    def are_together(self, rows: np.ndarray) -> np.ndarray:
        """Whether the result joins each of `[n, 2]` pairs of rows."""
        raise NotImplementedError

    def decisions(self) -> Decisions:
        """All that the result accepts, and what it refuses though that might be right."""
        raise NotImplementedError

    def chances(self, rows: np.ndarray) -> np.ndarray:
        """The probability that each of `[n, 2]` pairs of rows is a match."""
        pairs = np.sort(self.data.record_of[rows], axis=1)
        scores = obeying(self.model.scores(self.comparer(pairs)), self.rules.verdicts(pairs))
        keys, wanted = np.append(pair_keys(self.found.pairs), -1), pair_keys(pairs)
        places = np.searchsorted(keys[:-1], wanted)
        is_candidate = keys[places] == wanted
        scores[is_candidate] = self.scores[places[is_candidate]]
        return expit(scores)

    def explain(self, row: int, other: int) -> dict[str, float]:
        """Log odds for and against a pair of rows, by their source. They sum to its score."""
        pair = np.sort(self.data.record_of[[row, other]])[None]
        parts = {k: float(v[0]) for k, v in self.model.evidence(self.comparer(pair)).items()}
        places = np.flatnonzero(pair_keys(self.found.pairs) == pair_keys(pair))
        own, verdict = sum(parts.values()), self.rules.verdicts(pair)
        if verdict[0]:
            parts[RULE] = float(obeying(np.zeros(1), verdict)[0]) - own
        elif len(places) and (self.data.has_two_tables or has_leads(self.model.weights)):
            parts[OTHER_CANDIDATES] = float(self.scores[places[0]]) - own
        return parts


class Clustering(Solution):
    """The clusters of one table."""

    @functools.cached_property
    def clusters(self) -> np.ndarray:
        """Each row's cluster, numbered from 1 in the order in which they first appear."""
        of_rows = self._of_records[self.data.record_of]
        _, firsts, places = np.unique(of_rows, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[places] + 1

    @functools.cached_property
    def confidence(self) -> np.ndarray:
        """How surely each row belongs in its cluster, or alone."""
        is_alone = np.bincount(self._of_records)[self._of_records] == 1
        found = np.where(is_alone & (self.data.copies > 1), 1.0, self._belonging)
        return found[self.data.record_of]

    def are_together(self, rows: np.ndarray) -> np.ndarray:
        return np.equal(*self.clusters[rows.T])

    def support(self, rows: np.ndarray) -> np.ndarray:
        """The log odds that their clusters add to each of `[n, 2]` pairs of rows, or take away."""
        pairs = np.sort(self.data.record_of[rows], axis=1)
        own, ends = self._linkage.of(pairs), self._of_records[pairs]
        belonging = np.maximum(own, self.confidence[rows].min(axis=1))
        between = self._linkage.between(self._of_records, ends)
        in_clusters = np.where(np.equal(*ends.T), belonging, between)
        return np.subtract(*logit(np.clip([in_clusters, own], 1e-4, 1 - 1e-4)))

    def decisions(self) -> Decisions:
        """One for each record that joined others, and for each two clusters that stayed apart."""
        clusters, pairs, probabilities = self._of_records, self.found.pairs, expit(self.scores)
        rows = np.bincount(clusters, self.data.copies, len(clusters))
        is_inside = np.equal(*clusters[pairs.T])

        # A record's best tie to its cluster is surer than its mean, which gaps in others lower.
        inside = np.flatnonzero(is_inside).repeat(2)
        ends = pairs[is_inside].ravel()
        ties = inside[_best_of_each(ends, probabilities[inside])]
        members = distinct_keys(ends)
        mean = self._belonging[members]
        belongs = np.maximum(mean, np.minimum(probabilities[ties], expit(2 * logit(mean))))
        mates = (rows[clusters[members]] - self.data.copies[members]) * self.data.copies[members]

        near = np.flatnonzero(~is_inside & (probabilities > _NEGLIGIBLE))
        keys = pair_keys(clusters[pairs[near]])
        merges = pairs_of(distinct_keys(keys))
        bridges = near[_best_of_each(keys, probabilities[near])]
        between = self._linkage.between(clusters, merges) * self.rules.allow(clusters, merges)
        return Decisions(
            pairs[np.r_[ties, bridges]],
            np.r_[belongs, between],
            np.arange(len(ties) + len(bridges)) < len(ties),
            np.r_[mates / 2, rows[merges].prod(axis=1)],
        )

    @functools.cached_property
    def _belonging(self) -> np.ndarray:
        return clustering.confidence(self._linkage, self._of_records)

    @functools.cached_property
    def _of_records(self) -> np.ndarray:
        return clustering.cluster(self._linkage, self.rules, self.threshold)

    @functools.cached_property
    def _linkage(self) -> Linkage:
        def probabilities(pairs: np.ndarray) -> np.ndarray:
            scores = self.model.scores(self.comparer(pairs))
            return expit(obeying(scores, self.rules.verdicts(pairs)))

        return Linkage(self.found.pairs, expit(self.scores), probabilities)


@dataclasses.dataclass(frozen=True, eq=False)
class Linking(Solution):
    """The links between two tables."""

    one_to_one: bool

    @property
    def links(self) -> np.ndarray:
        """`[n, 2]` rows, in the order of the left table, and then the likeliest first."""
        return self._links[0]

    @property
    def probabilities(self) -> np.ndarray:
        """That each link is right."""
        return expit(self.scores[self._links[1]])

    def are_together(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(pair_keys(rows), pair_keys(self.links))

    def decisions(self) -> Decisions:
        """One for each candidate."""
        links = np.bincount(self._links[1], minlength=len(self.found))
        kept = np.flatnonzero((links > 0) | (expit(self.scores) > _NEGLIGIBLE))
        sizes = np.maximum(links[kept], 1)
        return Decisions(self.found.pairs[kept], expit(self.scores[kept]), links[kept] > 0, sizes)

    @functools.cached_property
    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        """The links, and each one's place among the candidates."""
        is_allowed = self.rules.verdicts(self.found.pairs) >= 0
        accepted = np.flatnonzero((expit(self.scores) >= self.threshold) & is_allowed)
        pairs, scores = self.found.pairs[accepted], self.scores[accepted]
        if self.one_to_one:
            links, owners = assignment.one_to_one(self.data, pairs, scores)
        else:
            links, owners = assignment.all_links(self.data, pairs)
        order = np.lexsort((links[:, 1], -scores[owners], links[:, 0]))
        return links[order], accepted[owners[order]]


def _best_of_each(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The place of each group's highest value, in the order of the groups."""
    order = np.lexsort((-values, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
