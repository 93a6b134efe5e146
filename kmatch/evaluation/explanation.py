"""Why a model decided as it did on one pair."""

import dataclasses
import functools
import math
import re
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from kmatch.data.words import UNSPACED, WORD

__all__ = ["Explanation", "Span", "explain"]

_WHOLE_WORD = re.compile(rf"(?:{WORD.pattern})(?:['’][a-zà-ÿ]+)*", re.IGNORECASE)
# Every trial has the model read the whole pair, so longer pairs get fewer trials a side.
_WORDS_READ = 100_000
_TRIALS = (24, 200)
_MAX_ALIGNED = 60
# Effects are drawn against the largest, but a pair where nothing matters should look so.
_MIN_SCALE = 0.5


class _Model(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...
    def predict(self, x: Any, *, verbose: int) -> np.ndarray: ...
    def decide(self, probabilities: np.ndarray) -> Sequence[str]: ...
    def align(self, text1: str, text2: str) -> tuple[list[str], list[str], np.ndarray]: ...


@dataclasses.dataclass(frozen=True)
class Span:
    """A piece of a text. `effect` is how far the decided label's log-odds fall without it.

    Spaces and punctuation between words are not `tested`.
    """

    text: str
    effect: float = 0.0
    tested: bool = False


@dataclasses.dataclass(frozen=True)
class Explanation:
    """What `explain` found. `dataclasses.asdict` makes it ready for JSON.

    Attributes:
        label: The decision.
        probabilities: Each class's probability.
        sides: For `"text1"` and `"text2"`, the spans that join to give the text.
        tokens1: The model's tokens of `text1`; the first ones only, if there are many.
        tokens2: Likewise for `text2`.
        alignment: For each of `tokens1`, its attention to each of `tokens2`.
        notes: What was coarsened or cropped.
    """

    label: str
    probabilities: dict[str, float]
    sides: dict[str, list[Span]]
    tokens1: list[str]
    tokens2: list[str]
    alignment: list[list[float]]
    notes: list[str]

    def strongest(self, count: int = 10) -> list[tuple[str, Span]]:
        """The spans that moved the decision most, either way, each with its side."""
        moved = [(side, span) for side, spans in self.sides.items() for span in spans]
        moved = [(side, span) for side, span in moved if abs(span.effect) >= 0.005]
        return sorted(moved, key=lambda item: -abs(item[1].effect))[:count]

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

    @functools.cached_property
    def _scale(self) -> float:
        return max([_MIN_SCALE, *(abs(span.effect) for _, span in self.strongest(1))])


def explain(model: _Model, text1: str, text2: str) -> Explanation:
    """Finds the words that drove a decision, by scoring the pair without each in turn.

    `effect = log_odds(label | pair) - log_odds(label | pair without the word)`

    Scripts with no spaces go by character. A long text goes by runs of words, so the cost is
    bounded, and `notes` says so.

    Args:
        model: A `kmatch.Matcher`.
        text1: The premise, question or title.
        text2: The other text.
    """
    texts = {"text1": text1, "text2": text2}
    words = {side: [m.span() for m in _WHOLE_WORD.finditer(text)] for side, text in texts.items()}
    trials = int(np.clip(_WORDS_READ // (sum(map(len, words.values())) + 1), *_TRIALS))
    notes, pieces = [], {}
    for side, found in words.items():
        size = max(math.ceil(len(found) / trials), 1)
        runs = (found[i : i + size] for i in range(0, len(found), size))
        pieces[side] = [(run[0][0], run[-1][1]) for run in runs]
        if size > 1:
            notes.append(f"{side} is long, so its words were left out {size:,} at a time.")

    without1, without2 = ([_without(texts[side], *p) for p in pieces[side]] for side in texts)
    batch = (
        [text1, *without1, *[text1] * len(without2)],
        [text2, *[text2] * len(without1), *without2],
    )
    probabilities = np.asarray(model.predict(batch, verbose=0))
    label = str(model.decide(probabilities[:1])[0])
    log_odds = _log_odds(probabilities, list(model.labels).index(label))
    effects = np.split(log_odds[0] - log_odds[1:], [len(without1)])

    tokens1, tokens2, weights = model.align(text1, text2)
    if max(len(tokens1), len(tokens2)) > _MAX_ALIGNED:
        notes.append(
            f"The alignment is of {len(tokens1):,} by {len(tokens2):,} tokens; "
            f"at most the first {_MAX_ALIGNED} of each text are shown."
        )
    return Explanation(
        label,
        dict(zip(model.labels, probabilities[0].tolist(), strict=True)),
        {
            side: _spans(texts[side], pieces[side], found.tolist())
            for side, found in zip(texts, effects, strict=True)
        },
        list(tokens1[:_MAX_ALIGNED]),
        list(tokens2[:_MAX_ALIGNED]),
        np.asarray(weights)[:_MAX_ALIGNED, :_MAX_ALIGNED].tolist(),
        notes,
    )


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    # A space keeps the neighbours apart, but would be foreign inside unspaced text.
    return before + ("" if UNSPACED.search(before[-1:] + after[:1]) else " ") + after


def _log_odds(probabilities: np.ndarray, column: int) -> np.ndarray:
    # The others' sum keeps its digits where 1 - p would round to zero.
    chances = probabilities.astype(np.float64) + np.finfo(np.float32).tiny
    return np.log(chances[:, column] / np.delete(chances, column, axis=1).sum(axis=1))


def _spans(text: str, pieces: list[tuple[int, int]], effects: list[float]) -> list[Span]:
    spans, done = [], 0
    for (start, end), effect in zip(pieces, effects, strict=True):
        spans += [Span(text[done:start]), Span(text[start:end], effect, tested=True)]
        done = end
    return [span for span in (*spans, Span(text[done:])) if span.text]
