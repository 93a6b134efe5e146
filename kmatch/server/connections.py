"""A deadline on connections. uvicorn would wait for ever for a request's headers."""

import asyncio
import json
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol


class TimedConnection(H11Protocol):
    """Closes a connection that for `timeout` to twice that has had no request under way.

    That is a client which does not finish its headers, or does not read its answer. The parser is
    h11 because it limits the size of headers, which httptools does not.
    """

    def __init__(self, *arguments: Any, timeout: float, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._timeout = timeout

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._timeout, self._check, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _check(self, answered_before: object) -> None:
        is_idle = self.cycle is None or self.cycle.response_complete
        if is_idle and self.cycle is answered_before:
            if self.conn.trailing_data[0] and not self.transport.is_closing():
                self.transport.write(self._too_slow())
            self.transport.abort()
        else:
            answered = self.cycle if is_idle else None
            self._timer = self.loop.call_later(self._timeout, self._check, answered)

    def _too_slow(self) -> bytes:
        body = json.dumps({"error": f"The headers did not arrive in {self._timeout:g} seconds."})
        return (
            "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()
