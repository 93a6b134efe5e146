"""A job of linking or deduplicating. It is prepared once, and solved again as labels come in."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kmatch.errors import InputError
from kmatch.matching.records import blocking, parallel, screening
from kmatch.matching.records.comparing import Comparer, Comparisons, Measure, Neighbourhoods
from kmatch.matching.records.field_comparing import field_comparers
from kmatch.matching.records.fields import Dataset, make_dataset
from kmatch.matching.records.leads import with_leads
from kmatch.matching.records.learning import CERTAIN, Learner, Start, obeying
from kmatch.matching.records.pair_numbers import distinct_keys, distinct_pairs, pair_keys, pairs_of
from kmatch.matching.records.pairing import Pairing, pair_columns
from kmatch.matching.records.rules import Labels, Rules, connected
from kmatch.matching.records.solution import Clustering, Linking, Solution
from kmatch.tables.column_names import name_key
from kmatch.tables.records import Records

THRESHOLD = 0.5

_LARGE = 20_000


class Evidence(Protocol):
    """What a trained model adds to the fields' own evidence."""

    def prepare(self, data: Dataset, texts: list[str]) -> tuple[np.ndarray, dict[str, Measure]]:
        """More candidates among records with these texts, and more measures of any pair."""


@dataclasses.dataclass(frozen=True)
class Guidance:
    """What a trained run brings to a job.

    Attributes:
        start: Its weights.
        evidence: Its first stage and reranker, if they help.
        remembered: The labels that it was trained on, as far as their rows are in this job.
        classes: For each row, a number from 1 for the cluster that training had it in, or 0.
    """

    start: Start = dataclasses.field(default_factory=Start)
    evidence: Evidence | None = None
    remembered: Labels = dataclasses.field(default_factory=Labels)
    classes: np.ndarray | None = None


class Job:
    """Deduplicates one table, or links two. Rows are counted through `left` and on through `right`.

    Attributes:
        tables: One or two.
        pairings: The columns that make each field.
        screens: Whether a large job drops its hopeless candidates before it compares their fields.
        is_large: Whether it takes long enough to show progress.
    """

    def __init__(
        self,
        left: Records,
        right: Records | None = None,
        *,
        one_to_one: bool = False,
        threshold: float | None = None,
        must_agree: Sequence[str] = (),
        guidance: Guidance | None = None,
        screens: bool = False,
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold takes a probability from 0 to 1, not {threshold!r}.")
        self.tables = [left] if right is None else [left, right]
        self.one_to_one, self.guidance = one_to_one, guidance or Guidance()
        self.threshold = THRESHOLD if threshold is None else threshold
        self.screens, self.is_large = screens, sum(map(len, self.tables)) > _LARGE
        self._must_agree = [self._named(name) for name in dict.fromkeys(must_agree)]
        self.pairings = self._paired()
        self._kept_apart: set[int] = set()
        self._prepared: tuple[Comparer, Comparisons] | None = None

    @property
    def ids(self) -> list[str]:
        """Each row's id."""
        return [each for table in self.tables for each in table.ids]

    @property
    def texts(self) -> list[str]:
        """Each row's fields, joined."""
        return [each for table in self.tables for each in table.texts]

    def solve(self, labels: Labels | None = None) -> Solution:
        """A `Clustering` or a `Linking`, in which each labelled pair of rows ends as labelled."""
        labels = labels or Labels()
        comparer, found = self._prepare(labels + self.guidance.remembered)
        data = comparer.data
        rules = self._rules(data, labels)
        new = distinct_keys(pair_keys(rules.labels.pairs))
        new = np.setdiff1d(new, pair_keys(found.pairs), assume_unique=True)
        if len(new):
            found = found.joined(comparer(pairs_of(new)))

        verdicts = rules.verdicts(found.pairs)
        learner = Learner(data, found, verdicts, _of_records(data, labels), self.guidance.start)
        with parallel.stage("Learning", self.is_large), parallel.one_blas_thread():
            if not data.has_two_tables:
                model = learner.to_dedupe(self._support(data, labels))
                scores = with_leads(found.pairs, model.scores(found), model.weights)
                scores = obeying(scores, verdicts)
                return Clustering(comparer, model, rules, self.threshold, found, scores)
            model, partners = learner.to_link(self.one_to_one)
        scores = partners.scores(data, found.pairs, obeying(model.scores(found), verdicts))
        scores = obeying(np.minimum(scores, CERTAIN - 1), verdicts)
        return Linking(comparer, model, rules, self.threshold, found, scores, self.one_to_one)

    def rules_of_rows(self, labels: Labels) -> Rules:
        """The rules on rows, without learning. Like `solve`, it refuses labels that clash."""
        return self._rules(self._rows_as_records, labels)

    @functools.cached_property
    def _rows_as_records(self) -> Dataset:
        data = self._prepared[0].data if self._prepared else self._dataset()
        fields = [dataclasses.replace(x, codes=x.codes[data.record_of]) for x in data.fields]
        return Dataset(fields, len(self.tables[0]), np.arange(len(data.record_of)))

    @functools.cached_property
    def unlabelled(self) -> Solution:
        """The solution with no labels but the run's own."""
        return self.solve()

    def _support(self, data: Dataset, labels: Labels) -> np.ndarray | float:
        if not len(labels.non_matches):
            return 0.0
        assert isinstance(self.unlabelled, Clustering)
        return self.unlabelled.support(data.first_rows[_of_records(data, labels).pairs])

    def _named(self, name: str) -> Pairing:
        """The columns of `--must-agree NAME`, or of `LEFT,RIGHT` if the two tables' differ."""
        is_whole = len(self.tables) == 1 or name in self.tables[0].columns
        names = [name] if is_whole else name.split(",")
        found = []
        for table, wanted in zip(self.tables, (names[0], names[-1]), strict=False):
            fits = [x for x in table.columns if x == wanted or name_key(x) == name_key(wanted)]
            if not fits:
                raise InputError(
                    f'{table.source}: has no column "{wanted}" for --must-agree. Its columns are '
                    f"{', '.join(table.columns)}."
                    + " Name one of each table as LEFT,RIGHT."
                    * (len(self.tables) > 1)
                )
            found.append((wanted if wanted in fits else fits[0],))
        return Pairing(found[0], found[-1], must_agree=True)

    def _paired(self) -> list[Pairing]:
        fixed = {x.left[0] for x in self._must_agree}, {x.right[0] for x in self._must_agree}
        if len(self.tables) == 1:
            names = (name for name in self.tables[0].fields if name not in fixed[0])
            return [*self._must_agree, *(Pairing((name,), (name,)) for name in names)]
        free = [
            {name: table.field(name) for name in table.fields if name not in taken}
            for table, taken in zip(self.tables, fixed, strict=True)
        ]
        return [*self._must_agree, *(pair_columns(*free) if all(free) else [])]

    def _prepare(self, labels: Labels) -> tuple[Comparer, Comparisons]:
        """Compares the candidates: once, unless a label parts rows that were taken as one."""
        data = self._prepared[0].data if self._prepared else self._dataset()
        parted = np.r_[_parted_copies(data, labels), _of_other_class(data, self.guidance.classes)]
        if len(parted):
            self._kept_apart.update(parted.tolist())
            self._prepared, data = None, self._dataset()
        if self._prepared is None:
            self._prepared = self._compared(data)
        return self._prepared

    def _compared(self, data: Dataset) -> tuple[Comparer, Comparisons]:
        measures: dict[str, Measure] = {}
        with parallel.stage("Finding candidates", self.is_large):
            steps = [functools.partial(x, data) for x in (blocking.candidates, field_comparers)]
            pairs, fields = parallel.overlapping(steps, len(data))
            if evidence := self.guidance.evidence:
                texts = np.array(self.texts, object)[data.first_rows].tolist()
                more, measures = evidence.prepare(data, texts)
                pairs = distinct_pairs(np.r_[pairs, more])
            cosines = data.trigrams.cosines(pairs)
        with parallel.stage("Comparing", self.is_large):
            around = Neighbourhoods.of(len(data), pairs, cosines)
            comparer = Comparer(data, fields, around, measures)
            if self.screens and len(pairs) > screening.MANY_CANDIDATES:
                model = self.guidance.start.model(data)
                is_kept = screening.worth_comparing(comparer, model, pairs, cosines, self.threshold)
                pairs = pairs[is_kept]
            return comparer, comparer(pairs)

    def _dataset(self) -> Dataset:
        with parallel.stage("Cleaning", self.is_large):
            return make_dataset(self.tables, self.pairings, self._kept_apart)

    def _rules(self, data: Dataset, labels: Labels) -> Rules:
        """Refuses labels that cannot all be obeyed. A run's own give way to the user's."""
        names = [pairing.name for pairing in self._must_agree]
        must_agree = [field.codes for field in data.fields if field.name in names]
        own = Rules(len(data), _of_records(data, labels), must_agree)
        for one, other in self._clashes(data, own)[:1].tolist():
            raise InputError(self._clash_message(data, own, one, other))

        remembered = _of_records(data, self.guidance.remembered)
        both = Rules(len(data), own.labels + remembered, must_agree)
        is_overruled = np.isin(both.groups, both.groups[self._clashes(data, both)])
        is_kept = ~is_overruled[remembered.pairs].any(axis=1)
        kept = Labels.of(remembered.pairs[is_kept], remembered.are_matches[is_kept])
        if self.guidance.classes is not None:
            must_agree = [*must_agree, self.guidance.classes[data.first_rows] * ~is_overruled]
        return Rules(len(data), own.labels + kept, must_agree)

    def _clashes(self, data: Dataset, rules: Rules) -> np.ndarray:
        """`[n, 2]` records that labelled matches connect, and that may not be together."""
        clashes = rules.broken_by_matches()
        for side in rules.labels.matches.T if self.one_to_one else ():
            ends = np.unique(side)
            ends = ends[np.argsort(rules.groups[ends], kind="stable")]
            neighbours = np.c_[ends[:-1], ends[1:]]
            clashes = np.r_[clashes, neighbours[np.equal(*rules.groups[neighbours.T])]]
        return clashes

    def _clash_message(self, data: Dataset, rules: Rules, one: int, other: int) -> str:
        ids = self.ids
        chain = " = ".join(f'"{ids[data.first_rows[at]]}"' for at in rules.chain(one, other))
        first, last = (f'"{ids[data.first_rows[at]]}"' for at in (one, other))
        names = [pairing.name for pairing in self._must_agree]
        differing = [
            field.name
            for field in data.fields
            if field.name in names and 0 != field.codes[one] != field.codes[other] != 0
        ]
        if pair_keys(np.array([[one, other]])) in pair_keys(rules.labels.non_matches):
            problem = f"{first} and {last} are labelled as different"
        elif differing:
            problem = f'{first} and {last} differ in "{differing[0]}", which --must-agree forbids'
        else:
            problem = f"with --one-to-one, {first} and {last} cannot share a partner"
        return f"The labels say that {chain}, but {problem}. Correct or remove a label."


def _of_records(data: Dataset, labels: Labels) -> Labels:
    """Labels on rows as labels on records. A match between two copies says nothing more."""
    return Labels(
        distinct_pairs(data.record_of[labels.matches]),
        distinct_pairs(data.record_of[labels.non_matches]),
    )


def _parted_copies(data: Dataset, labels: Labels) -> np.ndarray:
    """The labelled rows that need records of their own, if the labels are to be obeyed."""
    rows = np.unique(labels.pairs)
    rows = rows[data.copies[data.record_of[rows]] > 1]
    if data.has_two_tables:
        return rows
    groups = connected(len(data), data.record_of[labels.matches])[data.record_of]
    ends = groups[labels.non_matches]
    return rows[np.isin(groups[rows], ends[ends[:, 0] == ends[:, 1]])]


def _of_other_class(data: Dataset, classes: np.ndarray | None) -> np.ndarray:
    """The rows that training had in another cluster than the first of their copies."""
    if classes is None:
        return np.zeros(0, np.int64)
    return np.flatnonzero((classes > 0) & (classes != classes[data.first_rows[data.record_of]]))
