"""The pages of link and dedupe: a result's report, and a pair's explanation."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from kmatch.matching.records.field_comparing import LEVELS, MISSING
from kmatch.matching.records.solution import Linking, Solution
from kmatch.matching.records.summary import JobSummary
from kmatch.matching.review.differences import marked
from kmatch.matching.review.explanation import RecordExplanation
from kmatch.matching.review.groups import Groups
from kmatch.matching.review.row_view import RowView
from kmatch.report.pages import render

_LEAST_SURE = 20
_WEIGHED_PAIRS = 100_000
_SIZE_EDGES = (0, 1, 2, 3, 4, 5, 6, 11, 21, 51, 101, 1001)


def pair_html(template: str, explanation: RecordExplanation, **values: Any) -> str:
    """A template that shows a pair's waterfall."""
    totals = [0.0, *itertools.accumulate(step.weight for step in explanation.steps)]
    return render(template, pair=explanation, totals=totals, marked=marked, **values)


def result_page(
    view: RowView, solution: Solution, summary: JobSummary, cluster_ids: np.ndarray | None = None
) -> str:
    """The report. `cluster_ids` has each row's, as they were written."""
    groups = Groups(solution)
    if isinstance(solution, Linking):
        sizes = np.bincount(solution.links[:, 0], minlength=len(view.tables[0]))
    else:
        sizes = groups.sizes
    scores, edges = np.histogram(expit(solution.scores), bins=10, range=(0, 1))
    score_names = [f"{low * 100:.0f}–{low * 100 + 10:.0f}" for low in edges[:-1]]
    return render(
        "records_report.html",
        view=view,
        summary=summary,
        cluster_ids=cluster_ids,
        sizes=sizes,
        levels=LEVELS,
        weights=_field_weights(solution, view.fields),
        score_bars=dict(zip(score_names, scores.tolist(), strict=True)),
        size_bars=_size_bars(sizes),
        groups=[groups[number] for number in groups.least_sure()[:_LEAST_SURE]],
    )


def _field_weights(solution: Solution, fields: Sequence[str]) -> dict[str, list[float | None]]:
    """Each field's mean evidence among the candidates at each level, if there are any."""
    step = len(solution.found) // _WEIGHED_PAIRS + 1
    found = solution.found.take(np.arange(0, len(solution.found), step))
    evidence, weights = solution.model.evidence(found), {}
    for name in fields:
        levels = found.fields[name].level - MISSING
        counts = np.bincount(levels, minlength=len(LEVELS) + 1)[1:]
        sums = np.bincount(levels, evidence[name], len(LEVELS) + 1)[1:]
        weights[name] = [float(x / n) if n else None for x, n in zip(sums, counts, strict=True)]
    return weights


def _size_bars(sizes: np.ndarray) -> dict[str, int]:
    bars = {}
    for low, high in itertools.pairwise([*_SIZE_EDGES, np.inf]):
        if min(sizes.min(), 1) <= low <= sizes.max():
            name = f"{low}+" if high == np.inf else f"{low}–{high - 1}" if high > low + 1 else low
            bars[str(name)] = int(np.sum((sizes >= low) & (sizes < high)))
    return bars
