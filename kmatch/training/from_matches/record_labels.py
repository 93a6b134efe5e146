"""Known matches as the labels of a link or dedupe job, and a result's errors by them."""

import dataclasses
import functools
import itertools

import numpy as np

from kmatch.data.known_matches import KnownMatches
from kmatch.errors import InputError
from kmatch.matching.records import memory
from kmatch.matching.records.fields import Dataset
from kmatch.matching.records.job import Guidance, Job
from kmatch.matching.records.pair_numbers import pair_keys
from kmatch.matching.records.rules import Labels, Rules, connected
from kmatch.matching.records.solution import Solution
from kmatch.matching.records.truth import Partnered
from kmatch.store.labels import StoredLabels
from kmatch.tables.cells import Cells
from kmatch.tables.records import Records

_LARGE_CLUSTER = 10


@dataclasses.dataclass(frozen=True)
class RowCounts:
    """How a result did, as a number of partners for each row.

    Attributes:
        found: Its known matches that the result has.
        missed: Those that it lacks.
        wrong: The partners that the labels rule out.
        given: All its partners, of which the labels may say nothing.
    """

    found: np.ndarray
    missed: np.ndarray
    wrong: np.ndarray
    given: np.ndarray

    def where(self, chosen: np.ndarray, other: "RowCounts") -> "RowCounts":
        """These counts for the `chosen` rows, and the other's for the rest."""
        both = zip(vars(self).values(), vars(other).values(), strict=True)
        return RowCounts(*(np.where(chosen, mine, theirs) for mine, theirs in both))


@dataclasses.dataclass(frozen=True, eq=False)
class LabelledTables:
    """One or two tables. Rows are counted through the first and on through the second.

    Attributes:
        entities: A number for each row, which the rows that known matches connect share.
        labels: The pairs of rows that the user listed.
        has_cluster: Whether the user gave each row a cluster. Such rows match no other cluster's.
    """

    tables: list[Records]
    entities: np.ndarray
    labels: Labels
    has_cluster: np.ndarray

    @classmethod
    def of(cls, known: KnownMatches) -> "LabelledTables":
        """Refuses labels that contradict each other."""
        tables = [known.left] if known.right is None else [known.left, known.right]
        offset = np.array([0, len(known.left) * (len(tables) - 1)])
        ids = [f'"{each}"' for table in tables for each in table.ids]
        rules = Rules(len(ids), Labels(known.matches + offset, known.non_matches + offset))
        for one, other in rules.broken_by_matches()[:1].tolist():
            chain = " = ".join(ids[row] for row in rules.chain(one, other))
            raise InputError(
                f"{known.source}: the labels say that {chain}, but {ids[one]} and {ids[other]} "
                "are labelled as different. Correct or remove a label."
            )
        has_cluster = np.isin(np.arange(len(ids)), known.clustered_rows)
        return cls(tables, rules.groups, rules.labels, has_cluster)

    def __len__(self) -> int:
        return len(self.entities)

    @property
    def kind(self) -> str:
        """The job that the tables are for."""
        return "dedupe" if len(self.tables) == 1 else "link"

    @property
    def texts(self) -> list[str]:
        """Each row's fields, joined."""
        return [text for table in self.tables for text in table.texts]

    @property
    def non_matches(self) -> np.ndarray:
        """`[n, 2]` rows that were labelled as different."""
        return self.labels.non_matches

    @property
    def is_right(self) -> np.ndarray:
        """Whether each row is in the second table."""
        return np.arange(len(self)) >= len(self.tables[0])

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        """How many rows each row's entity has."""
        return np.bincount(self.entities)[self.entities]

    @property
    def is_labelled(self) -> np.ndarray:
        """Whether any label speaks of each row."""
        return (self.sizes > 1) | self.has_cluster | np.isin(np.arange(len(self)), self.non_matches)

    @property
    def is_one_to_one(self) -> bool:
        """Whether nearly all rows with a known match have just one, in the other table."""
        return self.kind == "link" and bool(np.mean(self.sizes[self.sizes > 1] == 2) >= 0.9)

    @functools.cached_property
    def units(self) -> np.ndarray:
        """What errs independently: an entity, or in a large one each row."""
        return np.where(self.sizes < _LARGE_CLUSTER, self.entities, np.arange(len(self)))

    def job(self, guidance: Guidance) -> Job:
        """The job on these tables, which is told no label."""
        return Job(*self.tables, one_to_one=self.is_one_to_one, guidance=guidance)

    def to_stored(self) -> StoredLabels:
        """What a run remembers of them."""
        return memory.remember(self.tables, self.labels, (self.entities + 1) * self.has_cluster)

    def has_matches_among(self, chosen: np.ndarray) -> bool:
        """Whether two of the `chosen` rows are known to match, in a link across the tables."""
        if self.kind == "dedupe":
            return len(np.unique(self.entities[chosen])) < chosen.sum()
        sides = (self.entities[chosen & side] for side in (self.is_right, ~self.is_right))
        return len(np.intersect1d(*sides)) > 0

    def said_of(self, data: Dataset, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the labels make each pair of records a match, and whether a non-match."""
        groups = connected(len(data), np.c_[data.record_of, data.record_of[self.entities]])
        are_matches = np.equal(*groups[pairs.T])
        refuted = pair_keys(groups[data.record_of[self.non_matches]])
        are_refuted = np.isin(pair_keys(groups[pairs]), refuted)
        are_refuted |= self.has_cluster[data.first_rows[pairs]].all(axis=1)
        return are_matches, are_refuted & ~are_matches

    def take(self, chosen: np.ndarray) -> "LabelledTables":
        """The rows for which `chosen` is true."""
        sides = np.split(chosen, [len(self.tables[0])])
        tables = [
            dataclasses.replace(
                table,
                ids=[table.ids[row] for row in np.flatnonzero(side)],
                cells=Cells(itertools.compress(table.cells, side)),
            )
            for table, side in zip(self.tables, sides, strict=False)
        ]
        _, firsts, places = np.unique(self.entities[chosen], return_index=True, return_inverse=True)
        is_kept = chosen[self.labels.pairs].all(axis=1)
        pairs = (np.cumsum(chosen) - 1)[self.labels.pairs[is_kept]]
        labels = Labels.of(pairs, self.labels.are_matches[is_kept])
        return LabelledTables(tables, firsts[places], labels, self.has_cluster[chosen])

    def counts(self, solution: Solution) -> RowCounts:
        """Checks a result against the labels."""
        result = Partnered.of(solution)
        found, given, due = result.counts(self.entities, self.is_right)
        is_joined = solution.are_together(self.non_matches)
        wrong = np.bincount(self.non_matches[is_joined].ravel(), minlength=len(self))
        if result.groups is not None and self.has_cluster.any():
            rows = np.flatnonzero(self.has_cluster)
            among = Partnered(result.groups[rows]).counts(self.entities[rows], self.is_right[rows])
            wrong[rows] = among[1] - among[0]
        return RowCounts(found, due - found, wrong, given)
