"""Receives requests' bodies, within limits on each one's size and on their total."""

from starlette.exceptions import HTTPException
from starlette.requests import Request

from kmatch.server.jobs import busy

_FULL_BODIES_AT_ONCE = 16
# These are let in even when large ones have taken all the room.
_SMALL_BYTES = 16_384


class Bodies:
    """Counts a body as it arrives, and until `release`."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._room = _FULL_BODIES_AT_ONCE * max_bytes

    async def receive(self, request: Request, body: bytearray) -> None:
        """Fills `body`."""
        self._check_size(int(request.headers.get("content-length", 0)))
        async for chunk in request.stream():
            body += chunk
            self._room -= len(chunk)
            self._check_size(len(body))
            if self._room < 0 and len(body) > _SMALL_BYTES:
                raise busy()

    def release(self, body: bytearray) -> None:
        """Gives back the room that a body took, whether or not all of it arrived."""
        self._room += len(body)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise HTTPException(
                413,
                f"The body passes the limit of {self._max_bytes:,} bytes. Send it in parts, or "
                "start the server with a higher --max-body-bytes.",
            )
