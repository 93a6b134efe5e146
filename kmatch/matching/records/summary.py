"""What a job says of its result: what it compared, how sure it is, and where labels would help."""

import dataclasses

import numpy as np

from kmatch.matching.records import estimates, truth
from kmatch.matching.records.estimates import AccuracyEstimate, Figure
from kmatch.matching.records.job import Job
from kmatch.matching.records.lasting_ids import ClusterChanges
from kmatch.matching.records.rules import Labels
from kmatch.matching.records.solution import Solution
from kmatch.matching.records.truth import Accuracy


@dataclasses.dataclass(frozen=True)
class FieldSummary:
    """A field that was compared.

    Attributes:
        name: As `price`, or `name+brand/title` where two tables' columns differ.
        kind: What it was compared as, such as `"date"`.
        paired_by: How two tables' columns were paired: by `"name"` or by `"content"`.
    """

    name: str
    kind: str
    paired_by: str


@dataclasses.dataclass(frozen=True)
class JobSummary:
    """How a result of `link` or `dedupe` came about, and how good it is.

    Attributes:
        fields: What was compared.
        unpaired: The columns that the other table has nothing like.
        threshold: The lowest probability of a match.
        labels: How many pairs were labelled.
        estimate: The precision, recall and F1 to expect. None if too few pairs were accepted.
        accuracy: Against the truth, if that was given.
        baseline: The same for character TF-IDF, at its best threshold.
        changes: What became of the previous result's clusters, if that was given.
    """

    fields: list[FieldSummary]
    unpaired: list[str]
    threshold: float
    labels: int
    estimate: AccuracyEstimate | None
    accuracy: Accuracy | None = None
    baseline: Accuracy | None = None
    changes: ClusterChanges | None = None

    def lines(self) -> list[str]:
        """In words."""
        compared = ", ".join(
            f"{x.name} ({x.kind}{f', paired by {x.paired_by}' * (x.paired_by != 'name')})"
            for x in self.fields
        )
        found = [f"Compared {compared}."]
        if self.unpaired:
            found.append(f"Not compared, for want of a counterpart: {', '.join(self.unpaired)}.")
        found += self.changes.lines() if self.changes else []
        if self.accuracy and self.baseline:
            found.append(
                f"Against the truth: F1 {self.accuracy.f1:.1%}, precision "
                f"{self.accuracy.precision:.1%}, recall {self.accuracy.recall:.1%}. Character "
                f"TF-IDF at its best threshold has F1 {self.baseline.f1:.1%}."
            )
        elif self.estimate:
            found += _estimate_lines(self.estimate, self.labels)
        return found


def summarise(
    job: Job, solution: Solution, labels: Labels, entities: np.ndarray | None
) -> JobSummary:
    """`entities` is the truth, if it is known: a number for each row."""
    kinds = {field.name: str(field.kind) for field in solution.data.fields}
    used = [
        {name for pairing in job.pairings for name in pairing.left},
        {name for pairing in job.pairings for name in pairing.right},
    ]
    sides = zip(job.tables, used, strict=False)
    found = None
    if estimates.are_a_sample(labels):
        found = job.unlabelled.are_together(labels.matches)
    return JobSummary(
        fields=[FieldSummary(x.name, kinds[x.name], x.reason) for x in job.pairings],
        unpaired=[name for table, names in sides for name in table.fields if name not in names],
        threshold=job.threshold,
        labels=len(labels),
        estimate=estimates.estimate(solution, found),
        accuracy=None if entities is None else truth.accuracy(solution, entities),
        baseline=None if entities is None else truth.best_baseline(solution, entities),
    )


def _estimate_lines(estimate: AccuracyEstimate, labels: int) -> list[str]:
    def words(figure: Figure) -> str:
        return f"{figure.value:.0%} ({figure.low:.0%} to {figure.high:.0%})"

    basis = f"With {labels:,} labels" if labels else "With no labels to check it by"
    found = [
        f"{basis}, the model expects a precision of {words(estimate.precision)} and a recall of "
        f"{words(estimate.recall)}."
    ]
    if estimate.disputed_field:
        name, share = estimate.disputed_field
        found.append(
            f'In {share:.0%} of the matches, "{name}" differs outright. If those are different '
            "things, such as the people of one household, the precision is far lower: label a few."
        )
    if estimate.doubtful:
        found.append(
            f"Close calls, where labels would help: {estimate.doubtful:,}. kmatch review asks "
            "for them on a page, and --review FILE writes them to a file."
        )
    return found
