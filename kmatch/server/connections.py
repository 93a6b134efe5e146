"""A deadline on connections. uvicorn would wait for ever for the rest of a request."""

import asyncio
import json
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

_CHECKS = 4


class TimedConnection(H11Protocol):
    """Closes a connection that has kept the server waiting for `timeout` seconds.

    That is a client which does not finish its headers or its body, or does not read its answer.
    The parser is h11 because it limits the size of headers, which httptools does not.
    """

    def __init__(self, *arguments: Any, timeout: float, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._timeout = timeout

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check(None, 0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _check(self, stage_before: object, repeats: int) -> None:
        """Looks now and then, which costs less than a timer for each request."""
        is_idle = self.cycle is None or self.cycle.response_complete
        is_receiving = not is_idle and self.cycle.more_body and not self.cycle.response_started
        stage = self.cycle, is_idle, is_receiving
        repeats = repeats + 1 if stage == stage_before and (is_idle or is_receiving) else 0
        if repeats < _CHECKS:
            self._timer = self.loop.call_later(self._timeout / _CHECKS, self._check, stage, repeats)
            return
        if (is_receiving or self.conn.trailing_data[0]) and not self.transport.is_closing():
            self.transport.write(self._too_slow())
        self.transport.abort()

    def _too_slow(self) -> bytes:
        body = json.dumps({"error": f"The request did not arrive in {self._timeout:g} seconds."})
        return (
            "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()
