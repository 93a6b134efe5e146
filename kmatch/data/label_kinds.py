"""Decides whether labels are classes or scores, and refuses those that are neither."""

from collections import Counter

import numpy as np

from kmatch import console
from kmatch.data.labels import MATCH, NO_MATCH
from kmatch.data.pairs import Pairs
from kmatch.errors import InputError
from kmatch.tables.cell_values import is_number, number
from kmatch.tables.column_names import is_score_name, name_key

TASKS = ("classes", "score")
MOST_CLASSES, MOST_CLASSES_ASKED_FOR = 1000, 5000
NEEDS_CLASSES = "{} needs classes, and the labels are scores. Leave it out, or use --task classes."

_HIGHEST_GRADE, _HIGHEST_RATING = 10, 100


def choose_task(pairs: Pairs, column: str = "") -> str:
    """`"score"` if the labels, from the column of that name, clearly are scores."""
    counts = Counter(filter(None, pairs.labels or ()))
    numeric = [name for name in counts if is_number(name)]
    values, rows = set(map(number, numeric)), counts.total()
    # A few slips among scores are better named by line than taken for classes.
    if len(values) < 3 or sum(map(counts.__getitem__, numeric)) < 0.8 * rows:
        return "classes"
    lowest, highest, is_named = min(values), max(values), is_score_name(name_key(column))
    # Ids have no gaps, and classes have many rows each.
    are_ratings = 0 <= lowest < highest <= _HIGHEST_RATING
    are_ratings = are_ratings and max(5, rows / 2) < len(values) <= highest - lowest
    where = pairs.source or "The data"
    if not all(map(float.is_integer, values)) or (
        highest > _HIGHEST_GRADE and (is_named or are_ratings)
    ):
        console.caution(
            f"{where}: the labels are read as scores, from {lowest:g} to {highest:g}. If they "
            "name classes, use --task classes."
        )
        return "score"
    if highest <= _HIGHEST_RATING and (is_named or pairs.groups or len(values) > 3):
        console.caution(
            f"{where}: the labels {lowest:g} to {highest:g} are read as classes. If they are "
            "grades, --task score learns from their order."
        )
    return "classes"


def checked_classes(train: Pairs, is_asked_for: bool) -> tuple[str, ...]:
    """The names of the classes, if there is a sensible number of them."""
    where = train.source or "The data"
    if train.negatives:
        return NO_MATCH, MATCH
    names = tuple(train.label_counts())
    if len(names) < 2:
        raise InputError(
            f"{where}: training needs two classes or more, but the only label is "
            f'"{"".join(names)}". If every row is a match, name just the texts: '
            "--columns TEXT1,TEXT2."
        )
    most = min(max(20, len(train) // 2), MOST_CLASSES)
    most = MOST_CLASSES_ASKED_FOR if is_asked_for else most
    if len(names) > most:
        lifting = f" If they are classes, --task classes allows up to {MOST_CLASSES_ASKED_FOR:,}."
        raise InputError(
            f"{where}: the labels take {len(names):,} values ({', '.join(names[:3]):.80}, ...), "
            f"and the limit for this data is {most:,} classes. Is the column an id? Choose another "
            "with --columns TEXT1,TEXT2,LABEL, or if they are numbers to predict, use --task score."
            " If they are wrong answers, rename the columns to query, positive and negative."
            + ("" if is_asked_for else lifting)
        )
    return names


def check_scores(train: Pairs) -> None:
    """Refuses training data that has no range of scores to learn."""
    scores = train.scores()
    if len(np.unique(scores[~np.isnan(scores)])) < 2:
        raise InputError(
            f"{train.source or 'The data'}: --task score needs training rows with at least two "
            "different scores. Name their column with --columns TEXT1,TEXT2,LABEL."
        )
