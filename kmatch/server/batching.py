"""Scores small requests that arrive together in one call. None waits for others to arrive."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Callable
from typing import Any

from kmatch.inference.model import Answer
from kmatch.server.servables import ServedModel


@dataclasses.dataclass(slots=True)
class Scoring:
    """A request's pairs, and how to `reply` from the model's answer to them."""

    served: ServedModel
    texts1: list[str]
    texts2: list[str]
    reply: Callable[[Answer], Any]

    @property
    def seconds(self) -> float:
        return self.served.seconds(self.texts1, self.texts2)

    def run(self) -> Any:
        """The reply, from a call of its own."""
        return self.reply(self.served.answer(self.texts1, self.texts2))


@dataclasses.dataclass(slots=True)
class _Batch:
    """One turn of the event loop's pairs for one model."""

    texts1: list[str]
    texts2: list[str]
    answer: Answer | None = None


class Batcher:
    """Use it from the event loop."""

    def __init__(self) -> None:
        self._open: dict[ServedModel, _Batch] = {}

    async def run(self, job: Scoring) -> Any:
        """The job's reply."""
        batch = self._open.setdefault(job.served, _Batch([], []))
        own = slice(len(batch.texts1), len(batch.texts1) + len(job.texts1))
        batch.texts1 += job.texts1
        batch.texts2 += job.texts2
        await asyncio.sleep(0)  # Requests that have already arrived join the batch meanwhile.
        if self._open.get(job.served) is batch:
            del self._open[job.served]
            # After a failure each is scored alone, so that only the one at fault gets the error.
            with contextlib.suppress(Exception):
                batch.answer = job.served.answer(batch.texts1, batch.texts2)
        if batch.answer is None:
            return job.run()
        return job.reply(batch.answer.take(own))
