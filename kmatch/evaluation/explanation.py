"""Why a model decided as it did on one pair."""

import dataclasses
import functools
import math
import re
from typing import Any, Protocol

import numpy as np

from kmatch.evaluation.calibration import Calibration
from kmatch.text.words import UNSPACED, WORD

_WHOLE_WORD = re.compile(rf"(?:{WORD.pattern})(?:['’][a-zà-ÿ]+)*", re.IGNORECASE)
# Every trial has the model read the whole pair, so longer pairs get fewer trials a side.
_WORDS_READ = 100_000
_TRIALS = (24, 200)
_MAX_ALIGNED = 60
# Effects are drawn against the largest, but a pair where nothing matters should look so.
_MIN_SCALE = 0.5
_MIN_SHARE_OF_SCORES = 0.1
# Alignment takes time for each pair of words. Past this many a side, only the start is tried.
_MAX_WORDS = 1000


class _Model(Protocol):
    @property
    def task(self) -> Any: ...
    @property
    def calibration(self) -> Calibration: ...
    def predict(self, x: Any, *, verbose: int) -> np.ndarray: ...
    def align(self, text1: str, text2: str) -> tuple[list[str], list[str], np.ndarray]: ...


@dataclasses.dataclass(frozen=True)
class Span:
    """A piece of a text. `effect` is how far the score, or the label's log-odds, fall without it.

    Spaces and punctuation between words are not `tested`.
    """

    text: str
    effect: float = 0.0
    tested: bool = False


@dataclasses.dataclass(frozen=True)
class Explanation:
    """What `explain` found. `dataclasses.asdict` makes it ready for JSON.

    Attributes:
        label: The decision, or the score as text.
        probabilities: Each class's probability; empty for a score.
        sides: For `"text1"` and `"text2"`, the spans that join to give the text.
        tokens1: The model's tokens of `text1`; the first ones only, if there are many.
        tokens2: Likewise for `text2`.
        alignment: For each of `tokens1`, its attention to each of `tokens2`.
        notes: What was coarsened or cropped.
        score: What a score model answered.
        scale: That model's lowest and highest score.
        truncated: Whether the pair was cut at the model's limit on length.
    """

    label: str
    probabilities: dict[str, float]
    sides: dict[str, list[Span]]
    tokens1: list[str]
    tokens2: list[str]
    alignment: list[list[float]]
    notes: list[str]
    score: float | None = None
    scale: tuple[float, float] | None = None
    truncated: bool = False

    def strongest(self, count: int = 10) -> list[tuple[str, Span]]:
        """The spans that moved the decision most, either way, each with its side."""
        moved = {
            (side, span.text.casefold()): (side, span)
            for side, spans in self.sides.items()
            for span in spans
            if abs(span.effect) >= self._least_scale / 100
        }
        return sorted(moved.values(), key=lambda item: -abs(item[1].effect))[:count]

    def strength(self, span: Span) -> float:
        """A span's effect on a scale from -1 to 1, for drawing."""
        return span.effect / self._scale

    def links(self, count: int = 8) -> list[tuple[str, str, float]]:
        """The most confident alignments, as (token of text1, token of text2, weight)."""
        if not self.tokens2:
            return []
        best: dict[tuple[str, str], float] = {}
        for token, row in zip(self.tokens1, self.alignment, strict=True):
            pair = token, self.tokens2[int(np.argmax(row))]
            best[pair] = max(best.get(pair, 0.0), *row)
        return [(*pair, best[pair]) for pair in sorted(best, key=lambda p: -best[p])[:count]]

    @property
    def _least_scale(self) -> float:
        return _MIN_SHARE_OF_SCORES * (self.scale[1] - self.scale[0]) if self.scale else _MIN_SCALE

    @functools.cached_property
    def _scale(self) -> float:
        return max([self._least_scale, *(abs(span.effect) for _, span in self.strongest(1))])


def explain(model: _Model, text1: str, text2: str) -> Explanation:
    """Finds the words that drove a decision, by scoring the pair without each in turn.

    `effect = log_odds(label | pair) - log_odds(label | pair without the word)`, or for a
    score model the fall of the score.

    A word's repeats in the same text are left out with it. Scripts with no spaces go by character.
    A long text goes by runs of words, so the cost is bounded, and `notes` says so."""
    texts = {"text1": text1, "text2": text2}
    words = {side: [m.span() for m in _WHOLE_WORD.finditer(text)] for side, text in texts.items()}
    notes, pieces, tried = [], {}, dict(texts)
    if is_cropped := math.prod(map(len, words.values())) > _MAX_WORDS**2:
        for side in (side for side in texts if len(words[side]) > _MAX_WORDS):
            words[side] = words[side][:_MAX_WORDS]
            tried[side] = texts[side][: words[side][-1][1]]
            notes.append(f"Effects are measured on the first {_MAX_WORDS:,} words of {side}.")
    trials = int(np.clip(_WORDS_READ // (sum(map(len, words.values())) + 1), *_TRIALS))
    for side, found in words.items():
        size = max(math.ceil(len(found) / trials), 1)
        runs = (found[i : i + size] for i in range(0, len(found), size))
        pieces[side] = [(run[0][0], run[-1][1]) for run in runs]
        if size > 1:
            notes.append(f"{side} is long, so its words were left out {size:,} at a time.")

    start1, start2 = tried.values()
    without1, without2 = (_without_each(tried[side], pieces[side]) for side in texts)
    rows = [(text1, text2)] * is_cropped + [(start1, start2)]
    rows += [(each, start2) for each in without1] + [(start1, each) for each in without2]
    predictions = np.asarray(model.predict(tuple(map(list, zip(*rows, strict=True))), verbose=0))
    answer, support = model.task.explained(predictions, model.calibration.threshold)
    whole, *others = support[int(is_cropped) :]
    effects = np.split(whole - np.array(others), [len(without1)])
    notes += answer.pop("notes", [])

    tokens1, tokens2, weights = model.align(start1, start2)
    if max(len(tokens1), len(tokens2)) > _MAX_ALIGNED:
        notes.append(
            f"The alignment is of {len(tokens1):,} by {len(tokens2):,} tokens; "
            f"at most the first {_MAX_ALIGNED} of each text are shown."
        )
    return Explanation(
        sides={
            side: _spans(texts[side], pieces[side], found.tolist())
            for side, found in zip(texts, effects, strict=True)
        },
        tokens1=list(tokens1[:_MAX_ALIGNED]),
        tokens2=list(tokens2[:_MAX_ALIGNED]),
        alignment=np.asarray(weights)[:_MAX_ALIGNED, :_MAX_ALIGNED].tolist(),
        notes=notes,
        **answer,
    )


def _without_each(text: str, pieces: list[tuple[int, int]]) -> list[str]:
    """The text without each piece. Its repeats go with it, or they would stand in for it."""
    keys = [text[start:end].casefold() for start, end in pieces]
    shortened = dict.fromkeys(keys, text)
    for key, piece in reversed(list(zip(keys, pieces, strict=True))):
        shortened[key] = _without(shortened[key], *piece)
    return [shortened[key] for key in keys]


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    # A space keeps the neighbours apart, but would be foreign inside unspaced text.
    return before + ("" if UNSPACED.search(before[-1:] + after[:1]) else " ") + after


def _spans(text: str, pieces: list[tuple[int, int]], effects: list[float]) -> list[Span]:
    spans, done = [], 0
    for (start, end), effect in zip(pieces, effects, strict=True):
        spans += [Span(text[done:start]), Span(text[start:end], effect, tested=True)]
        done = end
    return [span for span in (*spans, Span(text[done:])) if span.text]
