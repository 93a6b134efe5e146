"""An application that takes and gives JSON, and whose errors are `{"error": message}`."""

import json
from collections.abc import Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from kmatch.errors import InputError, KmatchError
from kmatch.server.guards import SameOriginOnly

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class JsonAnswer(JSONResponse):
    """JSON in ASCII, which can hold any text that was read, even half of a surrogate pair."""

    def render(self, content: Any) -> bytes:
        return _encode(content).encode()


def make_app(
    routes: Sequence[BaseRoute], max_body_bytes: int | None, is_loopback: bool = True
) -> ASGIApp:
    """Guards `routes`. In them an `InputError` gives status 400, and another `KmatchError` 500."""
    handlers = dict.fromkeys((KmatchError, HTTPException), _error_answer)
    app = Starlette(routes=routes, exception_handlers=handlers, max_body_size=max_body_bytes)
    return SameOriginOnly(app, is_loopback)


async def read_object(request: Request) -> dict[str, Any]:
    """The JSON object in a request's body."""
    return parse_object(await request.body())


def parse_object(content: bytes | bytearray) -> dict[str, Any]:
    """The same, of a body that has been received."""
    try:
        body = json.loads(content)
    except RecursionError:
        raise InputError("The body is not valid JSON: it is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InputError("The body must be a JSON object.")
    return body


async def _error_answer(request: Request, error: Exception) -> JsonAnswer:
    if isinstance(error, HTTPException):
        return JsonAnswer({"error": error.detail}, error.status_code, error.headers)
    return JsonAnswer({"error": str(error)}, 400 if isinstance(error, InputError) else 500)
