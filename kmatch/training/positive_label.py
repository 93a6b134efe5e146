"""Tells from the texts which of two classes means a match, where their names do not."""

import numpy as np

from kmatch.data import Splits
from kmatch.data.labels import guess_positive_label
from kmatch.errors import InputError
from kmatch.text.words import WORD

_SAMPLE_PAIRS = 2000
_STANDARD_ERRORS = 3


def label_of_alike_pairs(data: Splits) -> str | None:
    """The class whose pairs clearly share more words. None if there is nothing to decide."""
    if len(data.labels) != 2 or guess_positive_label(data.labels):
        return None
    sample = data.train.take(np.random.default_rng(0).permutation(len(data.train))[:_SAMPLE_PAIRS])
    overlaps = np.array(list(map(_overlap, sample.texts1, sample.texts2)))
    first, second = (overlaps[sample.label_ids(data.labels) == place] for place in (0, 1))
    if min(len(first), len(second)) > 1:
        error = np.sqrt(first.var(ddof=1) / len(first) + second.var(ddof=1) / len(second))
        if abs(gap := first.mean() - second.mean()) > _STANDARD_ERRORS * error:
            return data.labels[0 if gap > 0 else 1]
    raise InputError(
        f'{data.train.source or "The data"}: either of the labels "{data.labels[0]}" and '
        f'"{data.labels[1]}" could mean a match. Say which with --positive-label.'
    )


def _overlap(text1: str, text2: str) -> float:
    """The Jaccard index of their words."""
    first, second = (set(WORD.findall(text.casefold())) for text in (text1, text2))
    return len(first & second) / max(len(first | second), 1)
