"""Cuts long texts into passages, so that one paragraph on a topic is not lost among the others."""

import math
import re

# About 250 tokens, which is what sentence-embedding models read.
PASSAGE_CHARACTERS = 1200

_OVERLAP = 0.25
_REACH = 120
_SENTENCE_END = re.compile(r"[.!?؟।]\s+|[。！？]\s*|\n\s*")
_SPACE = re.compile(r"\s+")


def passage_spans(text: str) -> list[tuple[int, int]]:
    """Where each passage starts and ends. They overlap, and are of about one length."""
    if len(text) <= PASSAGE_CHARACTERS:
        return [(0, len(text))]
    count = math.ceil((len(text) / PASSAGE_CHARACTERS - _OVERLAP) / (1 - _OVERLAP))
    length = len(text) / (count - (count - 1) * _OVERLAP)
    starts = [number * length * (1 - _OVERLAP) for number in range(count)]
    return [(_break_near(text, start), _break_near(text, start + length)) for start in starts]


def _break_near(text: str, place: float) -> int:
    """The nearest start of a sentence or, failing that, of a word."""
    at = round(place)
    if not 0 < at < len(text):
        return min(at, len(text))
    for pattern in (_SENTENCE_END, _SPACE):
        if breaks := [found.end() for found in pattern.finditer(text, at - _REACH, at + _REACH)]:
            return min(breaks, key=lambda each: abs(each - at))
    return at
