"""Runs requests so that a long one does not hold up short ones, and bounds how many may wait."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

T = TypeVar("T")

INSTANT_SECONDS = 0.002
"""A shorter job runs in the event loop: handing it to a thread would add a third to its time."""

_SHORT_SECONDS = 0.25
_MOST_SHORT, _MOST_LONG = 128, 16


@dataclasses.dataclass(slots=True)
class Work(Generic[T]):
    """A job, and about how long it will take."""

    run: Callable[[], T]
    seconds: float


def busy() -> HTTPException:
    """The refusal of a request that there is no room for."""
    return HTTPException(429, "The server is busy. Try again shortly.", {"Retry-After": "1"})


class _Queue:
    """One thread, and the jobs that wait for it."""

    def __init__(self, name: str, room: int) -> None:
        self._thread, self._turn = ThreadPoolExecutor(1, f"kmatch-{name}"), asyncio.Lock()
        self._room = room

    async def run(self, job: Work[T], has_left: Callable[[], Awaitable[bool]]) -> T:
        if not self._room:
            raise busy()
        self._room -= 1
        try:
            must_wait = self._turn.locked()
            async with self._turn:
                if must_wait and await has_left():
                    raise ClientDisconnect
                return await asyncio.get_running_loop().run_in_executor(self._thread, job.run)
        finally:
            self._room += 1


class Scheduler:
    """A queue for short jobs and a queue for long ones, which run side by side."""

    def __init__(self) -> None:
        self._short, self._long = _Queue("short", _MOST_SHORT), _Queue("long", _MOST_LONG)

    async def run(self, job: Work[T], has_left: Callable[[], Awaitable[bool]]) -> T:
        """The job's result. It is dropped if by its turn the client `has_left`."""
        if job.seconds < INSTANT_SECONDS:
            return job.run()
        queue = self._short if job.seconds < _SHORT_SECONDS else self._long
        return await queue.run(job, has_left)
