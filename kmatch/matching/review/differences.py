"""Marks where two cells differ: the letters of a misspelt word, or else the whole word."""

import re

from rapidfuzz import process
from rapidfuzz.distance import Indel

Spans = list[tuple[str, bool]]
"""A text in pieces, each with whether it is marked."""

_WORD = re.compile(r"([^\W_]+)")
_SAME_WORD = 0.6


def marked(text: str, other: str) -> Spans:
    """`text`, with what `other` lacks marked. Letter case and the order of words do not count."""
    pieces = _WORD.split(text)
    own, others = ({word.lower() for word in _WORD.findall(each)} for each in (text, other))
    unmatched = sorted(others - own)
    spans: Spans = []
    for place, piece in enumerate(pieces):
        is_word = place % 2 == 1
        if is_word and piece.lower() not in others:
            spans += _marked_word(piece, unmatched)
        else:
            spans.append((piece, False))
    return [span for span in spans if span[0]]


def _marked_word(word: str, candidates: list[str]) -> Spans:
    nearest = process.extractOne(
        word.lower(), candidates, scorer=Indel.normalized_similarity, score_cutoff=_SAME_WORD
    )
    if nearest is None or len(word.lower()) != len(word):
        return [(word, True)]
    steps = Indel.opcodes(word.lower(), nearest[0])
    return [(word[step.src_start : step.src_end], step.tag != "equal") for step in steps]
