"""`kmatch.serve`."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from kmatch import console
from kmatch.errors import InputError, KmatchError
from kmatch.server import workers as processes
from kmatch.server.catalogue import named
from kmatch.server.running import Listener, wait_for
from kmatch.server.settings import KEY_VARIABLE, ServerSettings


def serve(
    paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    host: str = ServerSettings.host,
    port: int = ServerSettings.port,
    workers: int = ServerSettings.workers,
    max_body_bytes: int = ServerSettings.max_body_bytes,
    timeout: float = ServerSettings.timeout,
) -> None:
    """Serves ONNX exports and indexes over HTTP, until Ctrl-C or SIGTERM.

    Args:
        paths: Each is an export's folder or an index's file, and is served under that name.
        host: The address to listen on. Any but loopback needs `KMATCH_API_KEY` in the environment.
        port: 0 takes any free one.
        workers: How many processes answer, each with its own copy of everything. With more than
            one, a script must call this under `if __name__ == "__main__":`.
        max_body_bytes: A larger request is refused.
        timeout: The seconds that a client has to send a request's headers, and again its body.

    Example:
        >>> kmatch.serve(["exported/mine", "faq.index"], port=8501)
    """
    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    settings = ServerSettings(host, port, workers, max_body_bytes, timeout, key)
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    served = [Path(path).expanduser() for path in listed]
    if not served:
        raise InputError("Name an ONNX export or an index to serve.")
    names = ", ".join(named(served))
    start = processes.in_this_process if workers == 1 else processes.in_several_processes
    with (
        console.unwinding_on_signals(),
        Listener(port, host) as listener,
        start(served, settings, listener) as ended,
    ):
        with contextlib.suppress(KeyboardInterrupt):
            console.note(f"Serving {names} at {listener.url}")
            wait_for(ended)
            raise KmatchError("The server has stopped by itself.")
        console.note("Stopping, once the requests under way are answered.")
