"""`kmatch.rank`."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import Any

from kmatch import console
from kmatch.api.scorers import open_scorer
from kmatch.data.candidates import read_candidates
from kmatch.data.labels import guess_positive_label, named_positive_label
from kmatch.errors import InputError, positive
from kmatch.evaluation.ranking import grades_of
from kmatch.tables.cell_values import is_number
from kmatch.tables.field_names import FieldNames
from kmatch.tables.formats.dataframe import is_frame
from kmatch.tables.record_text import record_text


@dataclasses.dataclass(frozen=True)
class RankedCandidate:
    """One result of `kmatch.rank`.

    Attributes:
        rank: Its place, from 1.
        score: The probability of the class that is ranked by, or else the score or expected grade.
        line: Its line in the file, or its place in the list or DataFrame, from 1.
        text: What the model read.
        truncated: Whether the pair was cut at a limit on length.
        is_match: Whether the model decides for that class; None if it ranks by no class.
        stage: As in `Prediction`.
    """

    rank: int
    score: float
    line: int
    text: str
    truncated: bool
    is_match: bool | None
    stage: int | None


def rank(
    model: Any,
    query: str | Mapping[str, Any],
    candidates: Any,
    *,
    top: int | None = None,
    positive_label: str | None = None,
    columns: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
) -> list[RankedCandidate]:
    """Orders candidates by how well they match a query. An ONNX export needs no TensorFlow.

    `encoding`, `separator` and `header` are as for `kmatch.data.read`.

    Args:
        model: As for `predict`.
        query: A text, or a record as a dict.
        candidates: A list of texts or records, a DataFrame, or a file: a table, or a text a line.
        top: How many to return. By default, all.
        positive_label: The class to rank by. By default, that of a match.
        columns: A table's fields, as in `"title+body"`. By default, those that the model reads.

    Example:
        >>> best = kmatch.rank("run", "Where do otters sleep?", ["Afloat.", "At nine."])[0]
        >>> best.text, best.score
    """
    if top is not None:
        positive("top", top)
    scorer = open_scorer(model)
    task, fields = scorer.task, scorer.fields
    if isinstance(candidates, str | os.PathLike) or is_frame(candidates):
        how = {"encoding": encoding, "separator": separator, "header": header, "fields": fields}
        texts = read_candidates(candidates, columns, **how)
        if not texts:
            raise InputError(f"{candidates}: is empty. Put one candidate on each line.")
    else:
        if columns:
            fields = FieldNames(fields.text1 if fields else (), tuple(columns.split("+")))
        texts = {place: text_of_side(each, fields, 1) for place, each in enumerate(candidates, 1)}
    query = text_of_side(query, scorer.fields, 0)
    label = _label_to_rank_by(task.labels, positive_label) or task.positive_label
    if task.positive is not None:
        console.note(f'The threshold for "{task.positive_label}" is {scorer.threshold:.1%}.')

    with console.progress("Scoring", len(texts)) as advance:
        scored = scorer.predictions(((query, text, ()) for text in texts.values()), advance)
        answers = {line: answer for line, (_, answer) in zip(texts, scored, strict=True)}
    scorer.warn_of_cuts([line for line in texts if answers[line].truncated], len(texts), "line")
    relevance = {line: task.relevance(vars(answers[line]), label) for line in texts}
    best_first = sorted(texts, key=relevance.__getitem__, reverse=True)
    return [
        RankedCandidate(
            rank=place,
            score=relevance[line][0],
            line=line,
            text=texts[line],
            truncated=answers[line].truncated,
            is_match=answers[line].label == label if label else None,
            stage=answers[line].stage,
        )
        for place, line in enumerate(best_first[:top], 1)
    ]


def text_of_side(given: Any, fields: FieldNames | None, side: int) -> str:
    """What a model reads as side 0 or 1 of a pair, given a text or a record."""
    if isinstance(given, str):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"{given!r:.80} is neither a text nor a record as a dict.")
    if fields and not fields.are_whole_texts:
        return fields.text_of(given, side)
    return record_text(list(given.values()))


def _label_to_rank_by(labels: Sequence[str], name: str | None) -> str | None:
    """The class that was named or that means a match. None leaves it to the model's task."""

    if name is not None and not labels:
        raise InputError("--positive-label names a class, and this model predicts scores.")
    if name is not None:
        return named_positive_label(labels, name)
    if len(labels) <= 2:
        return None
    if grades_of(labels) is not None:
        console.caution(
            f"Ranking by expected grade, from {', '.join(labels)}. If these are not grades, name a "
            "class with --positive-label."
        )
        return None
    # Among more than two classes, a 1 means nothing.
    words = [label for label in labels if not is_number(label)]
    matches = [label for label in words if guess_positive_label([label, "?"]) == label]
    if len(matches) != 1:
        raise InputError(
            f"The model's classes are {', '.join(labels)}. Say which to rank by with "
            "--positive-label NAME."
        )
    console.caution(
        f'Ranking by the probability of "{matches[0]}". --positive-label picks another.'
    )
    return matches[0]
