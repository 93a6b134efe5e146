"""The model that a command names, loaded only when it has to be."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from kmatch import console
from kmatch.data import Pairs
from kmatch.errors import KmatchError
from kmatch.model.saved import Saved

_CHUNK_ROWS, _CHUNK_CHARACTERS = 4096, 8_000_000
_LISTED = 5

Row = tuple[str, str, Sequence[str]]
"""Two texts, and the cells that travel with them."""


class Prediction(NamedTuple):
    """What a model says of one pair: its task's record, and whether the pair was cut."""

    record: dict[str, Any]
    truncated: bool


class StoredModel(Saved):
    """A saved model that scores rows as they stream by."""

    def predictions(
        self, rows: Iterable[Row], advance: Callable[[int], None] = lambda _: None
    ) -> Iterator[tuple[Row, Prediction]]:
        """Scores rows in order and in bounded memory."""
        model = self.model
        from kmatch.model import scoring

        for chunk in _chunks(rows):
            texts1, texts2, _ = zip(*chunk, strict=True)
            scored = scoring.score(model, Pairs(texts1, texts2))
            if not np.isfinite(scored.probabilities).all():
                raise KmatchError(f"{self.source}: a score is not a number. Train it again.")
            records = model.task.records(scored.probabilities, scored.predicted)
            yield from zip(chunk, map(Prediction, records, scored.truncated.tolist()), strict=True)
            advance(len(chunk))

    def warn_of_cuts(self, places: Sequence[int], total: int, unit: str) -> None:
        """Says which of `total` pairs were cut. `places` are their numbers, as a row or line."""
        if not places:
            return
        limit = f"the model's limit of {self.model.encoder.preprocessor.max_length:,} tokens"
        if total == 1:
            console.warn(f"The pair was cut at {limit}.")
            return
        listed = ", ".join(map(str, places[:_LISTED]))
        console.warn(
            f"Cut {len(places):,} of {total:,} pairs at {limit}: "
            f"{unit}{'s' * (len(places) > 1)} {listed}{' and more' * (len(places) > _LISTED)}."
        )


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += len(row[0]) + len(row[1]) + sum(map(len, row[2]))
        if len(chunk) == _CHUNK_ROWS or size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
