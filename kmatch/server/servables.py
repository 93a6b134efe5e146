"""A loaded model or index, which has been tried once and knows about how long its work takes."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import kmatch
from kmatch.api.ranking import text_of_side
from kmatch.errors import KmatchError
from kmatch.inference import model as lite
from kmatch.inference.limits import OverLimitError, tokens_of
from kmatch.model.tasks import task_for
from kmatch.server import values
from kmatch.server.jobs import INSTANT_SECONDS

_SAMPLE = "a man in a red shirt is reading a book by the river"
_CHARACTERS_PER_TOKEN = 5
# A search takes about twice as long for this many more characters, or results.
_QUERY_CHARACTERS, _RESULTS = 1000, 20


class ServedModel:
    """One version of an ONNX export. A request takes one core, and workers take the others."""

    def __init__(self, folder: Path) -> None:
        self.model = model = lite.opened(folder, threads=1)
        self.task = task_for(model.labels, model.positive_label, model.scale)
        self.answer([""], [""])  # Opens the graph that would otherwise keep a request waiting.
        sample = [text for text, _ in model.limits.untouched([(_SAMPLE, _SAMPLE)] * 4)]
        seconds = _cpu_seconds(lambda: model.rehearse(sample, sample))
        self._seconds_per_token = seconds / _tokens(sample, sample)

    def answer(self, texts1: list[str], texts2: list[str]) -> lite.Answer:
        """The model's predictions, and which pairs were cut."""
        answer = self.model.answer(texts1, texts2)
        if not np.isfinite(answer.predictions).all():
            raise KmatchError("A score is not a number. Train the model again.")
        return answer

    def seconds(self, texts1: Sequence[str], texts2: Sequence[str]) -> float:
        """About how long `answer` will take."""
        return self._seconds_per_token * _tokens(texts1, texts2)

    def check_count(self, pairs: int) -> None:
        """Refuses too many pairs before any of them is read."""
        if pairs > self.model.limits.max_request_pairs:
            raise OverLimitError(self.model.limits.refusal("max_request_pairs"))

    def text_of(self, value: Any, side: int, place: str) -> str:
        """Side 0 or 1 of a pair, from a request's text or record."""
        if type(value) is str and value.isascii():
            return value
        return text_of_side(values.a_text_or_record(value, place), self.model.fields, side)


class ServedIndex:
    """An index, in memory."""

    def __init__(self, file: Path) -> None:
        self.index = kmatch.load_index(file)
        self._seconds = _cpu_seconds(lambda: self.index.search(_SAMPLE))

    def seconds(self, characters: int, top: int) -> float:
        """About how long a search will take. It is never instant: that depends on what it finds."""
        scale = (1 + characters / _QUERY_CHARACTERS) * (1 + top / _RESULTS)
        return max(self._seconds, INSTANT_SECONDS) * scale


def _tokens(texts1: Sequence[str], texts2: Sequence[str]) -> int:
    return sum(map(tokens_of, map(_length, texts1), map(_length, texts2)))


def _length(text: str) -> int:
    # In a script without spaces, a character is a token of three bytes.
    return len(text.encode()) // _CHARACTERS_PER_TOKEN + 1


def _cpu_seconds(work: Callable[[], Any]) -> float:
    """The time of a second call, since the first fills caches."""
    work()
    # The clock runs on while other threads work, and on Windows CPU time ticks 64 times a second.
    start, cpu_start = time.perf_counter(), time.thread_time()
    work()
    return time.thread_time() - cpu_start or time.perf_counter() - start
