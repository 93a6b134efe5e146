"""Runs a function on the parts of a job: in threads, in processes, or on a cluster's workers.

How work is cut into parts depends on the data alone, so the result is the same wherever they run.
"""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from kmatch import console
from kmatch.errors import KmatchError

Part = TypeVar("Part")
Result = TypeVar("Result")

_STAGES = (
    "Reading",
    "Cleaning",
    "Finding candidates",
    "Comparing",
    "Learning",
    "Deciding",
    "Writing",
)
_ROWS_AT_ONCE = 16_384
# Fewer parts than this are done before processes have started, or a cluster has their data.
_WORTH_SENDING = 4


class Workers(Protocol):
    """Other machines."""

    def map(self, work: Callable[[Any], Result], parts: Sequence[Any]) -> Iterator[Result]:
        """`work(part)` for each part, in order. `work` is sent once, with the data it holds."""


_workers: ContextVar[Workers | None] = ContextVar("workers", default=None)
_count_part: ContextVar[Callable[[], None]] = ContextVar("count_part", default=lambda: None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)
_is_in_part = ContextVar("is_in_part", default=False)


@contextlib.contextmanager
def on(workers: Workers | None) -> Iterator[None]:
    """Sends the parts of the block's work to these workers. None is this machine."""
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)


@contextlib.contextmanager
def stage(title: str, shown: bool) -> Iterator[None]:
    """Shows which of the job's stages is under way, and how many of its parts are done."""
    numbered = f"Step {_STAGES.index(title) + 1} of {len(_STAGES)}: {title}"
    done = itertools.count(1)
    with console.progress(numbered, shown=shown) as advance:
        token = _count_part.set(lambda: advance(0, f"{console.counted(next(done), 'part')} done"))
        try:
            yield
        finally:
            _count_part.reset(token)


def one_blas_thread() -> contextlib.AbstractContextManager[Any]:
    """For small matrices, over which more threads only wait for each other."""
    return _thread_pools().limit(limits=1, user_api="blas")


_thread_pools = functools.cache(ThreadpoolController)


def cores() -> int:
    """Those that this process may use, or fewer if `OMP_NUM_THREADS` says so."""
    import joblib

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(joblib.cpu_count(), int(asked) if asked.isdecimal() and int(asked) else 1 << 30)


def map_parts(
    work: Callable[[Part], Result], parts: Sequence[Part], *, holds_lock: bool = False
) -> list[Result]:
    """`work(part)` for each part.

    Args:
        work: It must pickle: a function, a method, or a `partial` of one.
        holds_lock: Whether it is plain Python, which only processes can run side by side.
    """
    if len(parts) < 2 or _is_in_part.get():
        return list(map(work, parts))
    count_part, stop, results = _count_part.get(), _stop.get(), []
    with contextlib.closing(_results(functools.partial(_run, work), parts, holds_lock)) as coming:
        for result in coming:
            if stop and stop.is_set():
                raise CancelledError
            results.append(result)
            count_part()
    return results


def map_here(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """As `map_parts`, but always in threads: for work that is less than sending its data."""
    with on(None):
        return map_parts(work, parts)


def map_rows(work: Callable[[Any], Any], rows: Any, *, holds_lock: bool = False) -> Any:
    """`work(rows)`, done in parts, for work that treats each row of a list or an array alone."""
    parts = [rows[part] for part in slices(len(rows))]
    return joined(map_parts(work, parts, holds_lock=holds_lock))


def map_texts(work: Callable[[str], Any], texts: Sequence[str] | np.ndarray) -> list[Any]:
    """`work(text)` for each text."""
    return map_rows(functools.partial(_each, work), texts, holds_lock=True)


def overlapping(steps: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
    """The results of steps on so many rows. One step's parts fill the cores that another leaves."""
    if rows < _WORTH_SENDING * _ROWS_AT_ONCE or cores() == 1:
        return [step() for step in steps]
    stop, context = threading.Event(), copy_context()
    context.run(_stop.set, stop)
    with ThreadPoolExecutor(2) as threads:
        try:
            return list(threads.map(lambda step: context.copy().run(step), steps))
        finally:
            stop.set()  # After Ctrl-C or an error, the other steps end at their next part.


def slices(size: int, step: int | None = None) -> list[slice]:
    """Consecutive slices that cover `size` rows. There is at least one."""
    step = step or _ROWS_AT_ONCE
    return [slice(start, min(start + step, size)) for start in range(0, max(size, 1), step)]


def joined(parts: Sequence[Any]) -> Any:
    """Lists, arrays or sparse rows, one after another. Tuples of them are joined place by place."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if isinstance(first, tuple):
        return tuple(map(joined, zip(*parts, strict=True)))
    if isinstance(first, list):
        return list(itertools.chain.from_iterable(parts))
    return sparse.vstack(parts, "csr") if sparse.issparse(first) else np.concatenate(parts)


def _results(
    work: Callable[[Part], Result], parts: Sequence[Part], holds_lock: bool
) -> Generator[Result, None, None]:
    is_worth_sending, count = len(parts) >= _WORTH_SENDING, cores()
    if (workers := _workers.get()) and is_worth_sending:
        yield from workers.map(work, parts)
    elif count == 1 or (holds_lock and not (is_worth_sending and _pool_owner() == os.getpid())):
        yield from map(work, parts)
    elif holds_lock:
        yield from _in_processes(work, parts, count)
    else:
        with ThreadPoolExecutor(count) as threads:
            yield from threads.map(work, parts)


@functools.cache
def _pool_owner() -> int:
    """The process that started the pool. A forked child would wait for its parent's for ever."""
    return os.getpid()


def _in_processes(
    work: Callable[[Part], Result], parts: Sequence[Part], count: int
) -> Iterator[Result]:
    import joblib
    from joblib.externals.loky.process_executor import BrokenProcessPool

    pool = joblib.Parallel(count, "loky", return_as="generator", batch_size=1, max_nbytes=None)
    try:
        yield from pool(map(joblib.delayed(work), parts))
    except BrokenProcessPool:
        raise KmatchError(
            "A process of the job ended, perhaps short of memory. OMP_NUM_THREADS=1 starts none."
        ) from None


def _run(work: Callable[[Part], Result], part: Part) -> Result:
    """Every core is busy already, so a part's own parts run one by one."""
    token = _is_in_part.set(True)
    try:
        return work(part)
    finally:
        _is_in_part.reset(token)


def _each(work: Callable[[str], Result], texts: Iterable[str]) -> list[Result]:
    return list(map(work, texts))
