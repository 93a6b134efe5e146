"""`kmatch.explain`."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any

from kmatch.api.page_files import check_page, write_page
from kmatch.api.record_jobs import JobOptions, Location, model_and_either, open_job, read_labels
from kmatch.api.scorers import MatcherScorer
from kmatch.errors import InputError, KmatchWarning
from kmatch.evaluation import explanation
from kmatch.evaluation.explanation import Explanation
from kmatch.inference.gate import FIRST_STAGE, SECOND_STAGE
from kmatch.matching.review.explanation import RecordExplanation, explain_rows
from kmatch.matching.review.pages import pair_html
from kmatch.matching.review.row_view import RowView
from kmatch.report.pages import explanation_page
from kmatch.tables.records import Fields

_STAGE_NOTES = {
    FIRST_STAGE: "Stage 1 gave this answer: the small model was sure enough.",
    SECOND_STAGE: "Stage 2 gave this answer. The alignment is the small model's.",
}


def explain(
    *sources: Any,
    ids: Sequence[str | int] | None = None,
    out: Location | None = None,
    labels: Any = None,
    must_agree: str | Sequence[str] | None = None,
    threshold: float | None = None,
    one_to_one: bool = False,
    columns: str | Sequence[Fields] | None = None,
    skip_bad_rows: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> Explanation | RecordExplanation:
    """Says why two texts, or two rows of a job, do or do not match.

    For texts, it scores the pair without each word, and shows how the words align. For rows, it
    gives each field's evidence. The keywords after `out` are for rows: give the same as to `link`
    or `dedupe`, and the score is the one that they use.

    Args:
        *sources: `model, text1, text2`. With `ids`, what `link` or `dedupe` takes: one table or
            two, after any model.
        ids: The ids of two rows. With two tables, the left one's comes first.
        out: An `.html` file, to write the explanation as a page too.

    Returns:
        A `RecordExplanation` with `ids`, and otherwise an `Explanation`.

    Example:
        >>> kmatch.explain("run", "A dog runs.", "No dog runs.").strongest(3)
        >>> kmatch.explain("customers.csv", ids=("C001", "C003")).steps
    """
    options = JobOptions.given_in(locals() | {"out": None})  # `out` is not the job's here.
    if out is not None:
        check_page(out, "--out")
    if ids is not None:
        return _explain_rows(sources, ids, options, out)
    if len(sources) != 3 or labels is not None or options != JobOptions():
        raise InputError(
            "To explain two texts, give a run and the texts, and no option of link or dedupe. "
            "To explain two rows, give their tables, and their ids with --ids."
        )
    return _explain_texts(*sources, out=out)


def _explain_rows(
    sources: Sequence[Any], ids: Sequence[str | int], options: JobOptions, out: Location | None
) -> RecordExplanation:
    if isinstance(ids, str) or len(ids) != 2:
        raise InputError(f"--ids takes the ids of two rows, not {ids!r}.")
    model, tables = model_and_either(sources, None)
    job = open_job(tables, dataclasses.replace(options, model=model))
    view = RowView(job)
    rows = view.find_pair(str(ids[0]), str(ids[1]))
    solution = job.solve(read_labels(job, options.label_sources, options.skip_bad_rows))
    found = explain_rows(view, solution, *rows)
    if out is not None:
        write_page(out, pair_html("records_explanation.html", found))
    return found


def _explain_texts(model: Any, text1: str, text2: str, *, out: Location | None) -> Explanation:
    scorer = MatcherScorer(model)
    ((_, prediction),) = scorer.predictions([(text1, text2, ())])
    # It would count every trial pair as cut, where the user gave one.
    with warnings.catch_warnings(action="ignore", category=KmatchWarning):
        found = explanation.explain(scorer.model, text1, text2)
    if prediction.stage:
        found = dataclasses.replace(found, notes=[*found.notes, _STAGE_NOTES[prediction.stage]])
    if prediction.truncated:
        notes = [*found.notes, f"The pair was cut at {scorer.limit}."]
        found = dataclasses.replace(found, notes=notes, truncated=True)
    if out is not None:
        write_page(out, explanation_page(found))
    return found
