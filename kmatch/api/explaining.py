"""`kmatch.explain`."""

import dataclasses
import os
import warnings
from pathlib import Path
from typing import Any

from kmatch import atomic, console
from kmatch.api.scorers import MatcherScorer
from kmatch.errors import InputError, KmatchWarning
from kmatch.evaluation import explanation
from kmatch.evaluation.explanation import Explanation
from kmatch.report.pages import explanation_page
from kmatch.training.own_files import check_file


def explain(
    model: Any, text1: str, text2: str, *, out: str | os.PathLike[str] | None = None
) -> Explanation:
    """Finds which words drove a decision, by scoring the pair without each, and how they align.

    Args:
        model: A run folder, a `.keras` file, an `hf://` reranker or a loaded model.
        text1: The premise, question or title.
        text2: The other text.
        out: An `.html` file, to write the explanation as a page too.

    Example:
        >>> found = kmatch.explain("run", "A dog runs.", "No dog runs.")
        >>> found.label, found.strongest(3)
    """
    page = None if out is None else Path(out).expanduser()
    if page:
        check_file(page)
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{out}: --out writes a web page, so end its name in .html.")
    scorer = MatcherScorer(model)
    ((_, prediction),) = scorer.predictions([(text1, text2, ())])
    # It would count every trial pair as cut, where the user gave one.
    with warnings.catch_warnings(action="ignore", category=KmatchWarning):
        found = explanation.explain(scorer.model, text1, text2)
    if prediction.truncated:
        notes = [*found.notes, f"The pair was cut at {scorer.limit}."]
        found = dataclasses.replace(found, notes=notes, truncated=True)
    if page:
        atomic.write_text(page, explanation_page(found))
        console.note(f"Wrote {out}.")
    return found
