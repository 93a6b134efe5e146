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
    """

    def __init__(self, steps: Sequence[Mapping[str, Any]], plain: str) -> None:
        self._steps = [_step(**step) for step in steps]
        self._is_plain = re.compile(plain).fullmatch

    def words(self, stretch: str) -> list[str]:
        if self._is_plain(stretch):
            return [stretch.lower()]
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
    return functools.partial(re.compile(pattern, re.ASCII).sub, lambda m: fill(*m.groups("")))
