"""Starts and stops an HTTP server."""

import contextlib
import functools
import ipaddress
import math
import socket
import threading
from collections.abc import Iterator

import uvicorn
from starlette.types import ASGIApp

from kmatch.errors import InputError, KmatchError
from kmatch.server.connections import TimedConnection

LOOPBACK = "127.0.0.1"

_SECONDS_TO_FINISH = 25  # Kubernetes waits for 30.
_MOST_CONNECTIONS = 1000


class Listener:
    """A port that is taken at once, so that a busy one is refused before any slow work.

    Args:
        port: 0 takes any free one.
    """

    def __init__(self, port: int = 0, host: str = LOOPBACK) -> None:
        if not 0 <= port <= 65535:
            raise InputError(f"--port takes a number from 0 to 65535, not {port}.")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self.socket = socket.create_server((host, port), family=family)
        except OSError as error:
            reason = str(error.strerror).partition(" (while")[0]
            raise KmatchError(f"Cannot listen on port {port} of {host}: {reason}.") from None
        # Otherwise each small answer on a kept connection waits 40 ms for an acknowledgement.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, self.port = self.socket.getsockname()[:2]
        self.is_loopback = ipaddress.ip_address(address).is_loopback
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self.port}"

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()


@contextlib.contextmanager
def serving(app: ASGIApp, listener: Listener, timeout: float = 30) -> Iterator[threading.Event]:
    """Answers requests while the block runs, and finishes those under way when it ends.

    The server has a thread of its own, so signals reach the caller as usual, and a notebook's event
    loop is not in its way. Yields an event that is set if the server ends by itself.

    Args:
        timeout: The seconds that a client has for a request's headers, and again for its body.
    """
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=functools.partial(TimedConnection, timeout=timeout),  # type: ignore[arg-type]
        loop="asyncio",
        ws="none",
        limit_concurrency=_MOST_CONNECTIONS,
        # Its default of 5 seconds is also httpx's, which may then reuse a closing connection.
        timeout_keep_alive=math.ceil(timeout),
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server, ended = uvicorn.Server(config), threading.Event()

    def run() -> None:
        try:
            server.run([listener.socket])
        finally:
            ended.set()

    thread = threading.Thread(target=run, name="kmatch-server", daemon=True)
    thread.start()
    try:
        while not server.started:
            if ended.wait(0.01):
                raise KmatchError("The server could not start.")
        yield ended
    finally:
        server.should_exit = True
        thread.join()


def wait_for(event: threading.Event) -> None:
    """Waits in short turns, since on Windows Ctrl-C cannot interrupt one long wait."""
    while not event.wait(0.5):
        pass
