"""Writes an explanation as a page."""

import os

from kmatch import atomic
from kmatch.evaluation.explanation import Explanation
from kmatch.report.pages import explanation_page


def write_explanation(explanation: Explanation, path: str | os.PathLike[str]) -> None:
    """Writes the explanation as one self-contained HTML page, atomically."""
    atomic.write_text(path, explanation_page(explanation))
