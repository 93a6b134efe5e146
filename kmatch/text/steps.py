"""Applies stored text rules in plain Python, so no word depends on Python's Unicode tables."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

Step = Callable[[str], str]


class Steps:
    """Turns a stretch of text between spaces into words.

    Args:
        steps: Each has `folds` (what characters become), `marks` (the class by which each run of
            them is sorted), or a `pattern` and its `replacement`.
        plain: A pattern for stretches that are one word, and that the steps would only put in
            lower case.
        wrapped: A pattern for a plain word amid punctuation that does not bear on it, with a group
            for what stands before it, for the word, and for what follows.
    """

    def __init__(
        self, steps: Sequence[Mapping[str, Any]], plain: str, wrapped: str = "(?!)"
    ) -> None:
        self._steps = [_step(**step) for step in steps]
        self._is_plain = re.compile(plain).fullmatch
        self._unwrapped = re.compile(wrapped).fullmatch
        self._punctuation = functools.lru_cache(1024)(self._stepped)

    def words(self, stretch: str) -> list[str]:
        if self._is_plain(stretch):
            return [stretch.lower()]
        if parts := self._unwrapped(stretch):
            before, word, after = parts.groups()
            return [*self._punctuation(before), word.lower(), *self._punctuation(after)]
        return self._stepped(stretch)

    def _stepped(self, stretch: str) -> list[str]:
        for step in self._steps:
            stretch = step(stretch)
        return [word for word in stretch.split(" ") if word]


def _step(
    folds: Mapping[str, str] | None = None,
    marks: Mapping[str, int] | None = None,
    pattern: str = "",
    replacement: str = "",
) -> Step:
    if folds is not None:
        table = str.maketrans(dict(folds))
        return lambda text: text.translate(table)
    if marks is not None:
        runs = re.compile(f"[{''.join(marks)}]{{2,}}")

        def ordered(run: re.Match[str]) -> str:
            return "".join(sorted(run[0], key=marks.__getitem__))

        return lambda text: text if text.isascii() else runs.sub(ordered, text)
    # Before Python 3.12, `re` fills in a template several times as slowly as `format` does.
    fill = re.sub(r"\\([1-9])", lambda group: f"{{{int(group[1]) - 1}}}", replacement).format

    def filled(match: re.Match[str]) -> str:
        return fill(*match.groups(""))

    replace = re.compile(pattern, re.ASCII).sub
    if pattern.isascii():
        return functools.partial(replace, filled)
    replace_in_ascii = re.compile(_for_ascii(pattern), re.ASCII).sub
    return lambda text: (replace_in_ascii if text.isascii() else replace)(filled, text)


def _for_ascii(pattern: str) -> str:
    """A pattern that means the same in ASCII text, with one character for all the others.

    `re` compares a character with each of a class's ranges past U+FFFF, and there are hundreds.
    """
    return re.sub("(?:\x80-\x80)+", "\x80-\x80", re.sub("[^\0-\x7f]", "\x80", pattern))
