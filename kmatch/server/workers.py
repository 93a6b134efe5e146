"""Runs the server in this process, or in several that share one port."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from kmatch import console
from kmatch.errors import KmatchError
from kmatch.server.app import make_server_app
from kmatch.server.catalogue import Catalogue
from kmatch.server.metrics import SHARED_FOLDER
from kmatch.server.running import Listener, serving
from kmatch.server.settings import ServerSettings

_CHECK_SECONDS = 0.5
_RETRY_SECONDS = 5


@contextlib.contextmanager
def in_this_process(
    paths: Sequence[Path], settings: ServerSettings, listener: Listener
) -> Iterator[threading.Event]:
    """Answers while the block runs. Yields an event that is set if the server ends by itself."""
    catalogue = Catalogue(paths)
    app = make_server_app(catalogue, settings)
    with catalogue.following_files(), serving(app, listener, settings.timeout) as ended:
        yield ended


@contextlib.contextmanager
def in_several_processes(
    paths: Sequence[Path], settings: ServerSettings, listener: Listener
) -> Iterator[threading.Event]:
    """The same, with a worker that dies replaced by a new one."""
    workers: list[_Worker] = []
    stopping = threading.Event()
    with _sharing_metrics():
        supervisor = threading.Thread(
            target=_replace_the_dead,
            args=(workers, lambda: _Worker(paths, settings, listener), stopping),
            daemon=True,
        )
        try:
            workers.extend(_Worker(paths, settings, listener) for _ in range(settings.workers))
            for worker in workers:
                worker.wait_until_ready()
            supervisor.start()
            yield stopping
        finally:
            stopping.set()
            if supervisor.is_alive():
                supervisor.join()
            listener.socket.close()  # So that new clients are refused, not left waiting.
            for worker in workers:
                worker.pipe.close()
            for worker in workers:
                worker.process.join()


class _Worker:
    """A process that answers until its pipe is closed, as also happens if this one is killed."""

    def __init__(self, paths: Sequence[Path], settings: ServerSettings, listener: Listener) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would copy other threads' locks.
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(paths, settings, listener, theirs))
        with theirs:
            self.process.start()

    def wait_until_ready(self) -> None:
        try:
            failure = self.pipe.recv()
        except (EOFError, OSError):
            failure = KmatchError("A worker ended before it was ready.")
        if failure:
            raise failure


def _work(
    paths: Sequence[Path], settings: ServerSettings, listener: Listener, pipe: Connection
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which stops all.
    with (
        contextlib.suppress(KeyboardInterrupt, ConnectionError),
        console.printing_notes(),
        console.unwinding_on_signals(),
    ):
        try:
            with in_this_process(paths, settings, listener) as ended:
                pipe.send(None)
                while not (pipe.poll(_CHECK_SECONDS) or ended.is_set()):
                    pass
        except KmatchError as error:
            pipe.send(error)


def _replace_the_dead(
    workers: list[_Worker], start: Callable[[], _Worker], stopping: threading.Event
) -> None:
    while not stopping.wait(_CHECK_SECONDS):
        for place, worker in enumerate(workers):
            if worker.process.is_alive() or stopping.is_set():
                continue
            console.caution(f"A worker ended with code {worker.process.exitcode}. Replacing it.")
            worker.pipe.close()
            try:
                workers[place] = start()
                workers[place].wait_until_ready()
            except (KmatchError, OSError) as error:
                console.caution(str(error))
                stopping.wait(_RETRY_SECONDS)


@contextlib.contextmanager
def _sharing_metrics() -> Iterator[None]:
    """Prometheus's library reads the variable as it is imported, so workers must start with it."""
    before = os.environ.get(SHARED_FOLDER)
    with tempfile.TemporaryDirectory(prefix="kmatch-metrics-") as folder:
        os.environ[SHARED_FOLDER] = folder
        try:
            yield
        finally:
            del os.environ[SHARED_FOLDER]
            if before is not None:
                os.environ[SHARED_FOLDER] = before
