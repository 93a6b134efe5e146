"""Runs a job's parts on the workers of a `dask.distributed` cluster."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

import kmatch
from kmatch import console
from kmatch.errors import InputError, KmatchError
from kmatch.runtime import NotInstalledError

if TYPE_CHECKING:
    import distributed

Scheduler: TypeAlias = "str | distributed.Client"

_PARTS_A_THREAD, _TRIES = 4, 3


class DaskWorkers:
    """A cluster's workers. They need no file: each gets a step's data once, and then its parts."""

    def __init__(self, client: "distributed.Client") -> None:
        self._client = client

    def map(self, work: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[Any]:
        """`work(part)` for each part, in order."""
        from distributed import KilledWorker

        done = 0
        # Dask runs a lost worker's parts again, but it cannot make the data again that was sent.
        for _ in range(_TRIES):
            try:
                for result in self._results(work, parts[done:]):
                    done += 1
                    yield result
                return
            except Exception as error:
                if self._client.status != "running":
                    raise KmatchError("The Dask scheduler is gone. Nothing was written.") from None
                if not isinstance(error, CancelledError | KilledWorker | OSError):
                    raise
                problem = str(error) or type(error).__name__
        raise KmatchError(
            f"The Dask cluster failed at one step {_TRIES} times, as it does if its workers are "
            f"gone or short of memory. The last error: {problem}"
        )

    def _results(self, work: Callable[[Any], Any], parts: Sequence[Any]) -> Iterator[Any]:
        (sent,) = self._client.scatter([work], hash=False)
        # The scheduler holds each part that is waiting, so it gets only enough to stay busy.
        most = _PARTS_A_THREAD * sum(self._client.nthreads().values())
        waiting: collections.deque[Any] = collections.deque()
        for part in parts:
            # Inside a `partial`, a list of texts is one object, and not a graph to look through.
            waiting.append(self._client.submit(functools.partial(_apply, part), sent, pure=False))
            if len(waiting) > most:
                yield waiting.popleft().result().value
        while waiting:
            yield waiting.popleft().result().value


def _apply(part: Any, work: Callable[[Any], Any]) -> SimpleNamespace:
    """Dask would send a bare list item by item, which takes longer than the work."""
    return SimpleNamespace(value=work(part))


@contextlib.contextmanager
def connected(scheduler: "Scheduler | None") -> Iterator[DaskWorkers | None]:
    """A cluster's workers, once they are known to have this kmatch."""
    with client_of(scheduler) as client:
        if client is not None:
            _check_workers(client)
        yield None if client is None else DaskWorkers(client)


@contextlib.contextmanager
def client_of(scheduler: "Scheduler | None") -> Iterator["distributed.Client | None"]:
    """A client for an address. One that is given is left open."""
    if scheduler is None:
        yield None
        return
    try:
        import distributed
    except ImportError:
        raise NotInstalledError("--scheduler needs an extra: pip install 'kmatch[dask]'.") from None
    with contextlib.ExitStack() as stack:
        client = (
            stack.enter_context(_client(scheduler)) if isinstance(scheduler, str) else scheduler
        )
        if not isinstance(client, distributed.Client) or client.status != "running":
            raise InputError(f"`scheduler` takes an address or an open client, not {client!r:.80}.")
        yield client


def _client(address: str) -> "distributed.Client":
    import distributed

    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("--scheduler takes an address, such as tcp://HOST:8786.")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error}).") from None


def _check_workers(client: "distributed.Client") -> None:
    # A lambda is sent whole, so even a worker that lacks kmatch can run it.
    versions = client.run(lambda: __import__("kmatch").__version__, on_error="return")
    if not versions:
        raise InputError(f"{client.scheduler.address}: this Dask scheduler has no workers.")
    for address, version in versions.items():
        if version != kmatch.__version__ and isinstance(version, str | ImportError):
            raise InputError(
                f"{address}: this Dask worker needs kmatch {kmatch.__version__} or its "
                f"kmatch-lite[tables], and has {version if isinstance(version, str) else 'none'}."
            )
    console.note(f"Using {console.counted(len(versions), 'Dask worker')}.")
