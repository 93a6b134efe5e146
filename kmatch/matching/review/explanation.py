"""Why two rows do or do not match: each field's evidence, which sums to their score."""

import dataclasses

import numpy as np
from scipy.special import expit

from kmatch.matching.records.model import PRIOR
from kmatch.matching.records.solution import Solution
from kmatch.matching.review.row_view import RowView


@dataclasses.dataclass(frozen=True)
class EvidenceStep:
    """One step of the waterfall.

    Attributes:
        name: A field, or another source of evidence such as `"prior"`.
        weight: In natural log odds. Above zero it speaks for a match.
        cells: For a field, what each row has in it.
        is_equal: Whether those are one value, however it is spelled.
    """

    name: str
    weight: float
    cells: tuple[str, str] | None = None
    is_equal: bool = False


@dataclasses.dataclass(frozen=True)
class RecordExplanation:
    """Why two rows of a table, or of two tables, do or do not match.

    Attributes:
        left_id: The first row.
        right_id: The second row.
        steps: The evidence: the prior, each field, and then the rest. Each step has a `name`, a
            `weight` in natural log odds, and for a field the two rows' `cells`.
        score: Their sum, which is the log odds that `link` or `dedupe` uses.
        probability: The same as a probability.
        is_match: Whether the result links the rows, or has them in one cluster.
        outcome: That in words, with the reason if it is not the probability.
        not_compared: What each row has in its other columns.
    """

    left_id: str
    right_id: str
    steps: list[EvidenceStep]
    score: float
    probability: float
    is_match: bool
    outcome: str
    not_compared: dict[str, tuple[str, str]]


def explain_rows(view: RowView, solution: Solution, row: int, other: int) -> RecordExplanation:
    """With two tables, `row` is the left one's."""
    weights, records = solution.explain(row, other), solution.data.record_of[[row, other]]
    cells = dict(
        zip(view.fields, zip(view.cells(row), view.cells(other), strict=True), strict=True)
    )
    codes = {field.name: field.codes[records].tolist() for field in solution.data.fields}
    equal = {name for name, (first, second) in codes.items() if first == second != 0}
    steps = [
        EvidenceStep(name, weights[name], cells.get(name), name in equal)
        for name in dict.fromkeys([PRIOR, *view.fields, *weights])
    ]
    score = sum(weights.values())
    is_match = bool(solution.are_together(np.array([[row, other]]))[0])
    ours, theirs = view.other_cells(row), view.other_cells(other)
    return RecordExplanation(
        left_id=view.ids[row],
        right_id=view.ids[other],
        steps=steps,
        score=score,
        probability=float(expit(score)),
        is_match=is_match,
        outcome=_outcome(solution, records, is_match, expit(score) >= solution.threshold),
        not_compared={name: (ours.get(name, ""), theirs.get(name, "")) for name in ours | theirs},
    )


def _outcome(solution: Solution, records: np.ndarray, is_match: bool, is_likely: bool) -> str:
    if not solution.data.has_two_tables:
        outcome = "In one cluster" if is_match else "In different clusters"
        reason = "the other rows of a cluster count too"
    else:
        outcome = "Linked" if is_match else "Not linked"
        pairs = solution.found.pairs
        is_candidate = records[1] in pairs[pairs[:, 0] == records[0], 1]
        reason = "one of them has another link" if is_candidate else "nearer rows were compared"
    return f"{outcome}." if is_match == is_likely else f"{outcome}, because {reason}."
