"""The routes of `kmatch serve`, and what each request passes through."""

import functools
import hmac
import importlib.resources
import logging
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from kmatch.errors import InputError, KmatchError
from kmatch.inference.limits import OverLimitError
from kmatch.server import openapi, tf_serving
from kmatch.server.batching import Batcher, Scoring
from kmatch.server.bodies import Bodies
from kmatch.server.catalogue import Catalogue
from kmatch.server.jobs import INSTANT_SECONDS, Scheduler, Work
from kmatch.server.json_api import JsonAnswer, make_app, parse_object
from kmatch.server.metrics import Metrics
from kmatch.server.rerank import rerank
from kmatch.server.search import search
from kmatch.server.settings import KEY_VARIABLE, ServerSettings

Endpoint = Callable[[Request], Awaitable[Response]]
Reader = Callable[[Mapping[str, Any], dict[str, Any]], Work[Any] | Scoring]
"""From a path's parameters and a body to the job that answers them."""

_READING_SECONDS_PER_BYTE = 5e-7
_CLIENT_LEFT = 499  # As nginx logs it.
_PAGE = {"/": ("try.html", "text/html"), "/try.js": ("try.js", "text/javascript")}
_PAGE["/try.css"] = "try.css", "text/css"

_logger = logging.getLogger("kmatch")


def make_server_app(catalogue: Catalogue, settings: ServerSettings) -> ASGIApp:
    """The application that answers for `catalogue`."""
    # A page that reaches the server under a foreign name has no key, and a proxy needs such a name.
    checks_host = settings.api_key is None
    return make_app(Api(catalogue, settings).routes(), None, is_loopback=checks_host)


class Api:
    """Checks each request's key, receives its body, runs its job in turn, and counts it."""

    def __init__(self, catalogue: Catalogue, settings: ServerSettings) -> None:
        self._catalogue, self._settings = catalogue, settings
        self._bodies = Bodies(settings.max_body_bytes)
        self._scheduler, self._batcher, self._metrics = Scheduler(), Batcher(), Metrics(catalogue)

    def routes(self) -> list[Route]:
        """All routes, the busiest first. Only the health check and the page need no key."""
        catalogue, most = self._catalogue, self._settings.max_body_bytes
        model, version = "/v1/models/{name}", "/v1/models/{name}/versions/{version:int}"
        predict = functools.partial(tf_serving.predict, catalogue)
        status = functools.partial(tf_serving.status, catalogue)
        metadata = functools.partial(tf_serving.metadata, catalogue)
        return [
            self._post(f"{model}:predict", "predict", predict),
            self._post(f"{version}:predict", "predict", predict),
            self._post("/v2/rerank", "rerank", lambda _, body: rerank(catalogue, body, "2", most)),
            self._post("/v1/rerank", "rerank", lambda _, body: rerank(catalogue, body, "1", most)),
            self._post("/v1/indexes/{name}:search", "search", functools.partial(search, catalogue)),
            self._get(model, "status", status),
            self._get(version, "status", status),
            self._get(f"{model}/metadata", "metadata", metadata),
            self._get(f"{version}/metadata", "metadata", metadata),
            self._get("/v1/served", "served", lambda _: _served(catalogue)),
            self._get("/openapi.json", "openapi", lambda _: openapi.document(catalogue)),
            self._get("/metrics", "metrics", lambda _: self._metrics.answer()),
            Route("/health", _health),
            *(Route(path, _file(*file)) for path, file in _PAGE.items()),
        ]

    def _get(self, path: str, name: str, find: Callable[[Mapping[str, Any]], Any]) -> Route:
        async def endpoint(request: Request) -> Response:
            found = find(request.path_params)
            return found if isinstance(found, Response) else JsonAnswer(found)

        return Route(path, self._guarded(name, endpoint))

    def _post(self, path: str, name: str, read: Reader) -> Route:
        async def endpoint(request: Request) -> Response:
            body, run, has_left = bytearray(), self._scheduler.run, request.is_disconnected
            try:
                await self._bodies.receive(request, body)
                seconds = len(body) * _READING_SECONDS_PER_BYTE
                reading = Work(lambda: read(request.path_params, parse_object(body)), seconds)
                job = await run(reading, has_left)
                seconds = job.seconds
                if isinstance(job, Scoring) and seconds < INSTANT_SECONDS:
                    return JsonAnswer(await self._batcher.run(job))
                return await run(Work(lambda: JsonAnswer(job.run()), seconds), has_left)
            finally:
                self._bodies.release(body)

        return Route(path, self._guarded(name, endpoint), methods=["POST"])

    def _guarded(self, name: str, endpoint: Endpoint) -> Endpoint:
        async def guarded(request: Request) -> Response:
            start = time.perf_counter()
            try:
                self._check_key(request)
                answer = await endpoint(request)
            except Exception as error:
                status, message, headers = _refusal(error)
                # Cohere's clients read `message`.
                keys = ("error", "message") if name == "rerank" else ("error",)
                answer = JsonAnswer(dict.fromkeys(keys, message), status, headers)
                # Or else a refused request's memory waits for the collector of cycles.
                error.__traceback__ = None
            self._metrics.observe(name, answer.status_code, time.perf_counter() - start)
            return answer

        return guarded

    def _check_key(self, request: Request) -> None:
        if (key := self._settings.api_key) is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), key.encode())):
            message = f"Send the server's {KEY_VARIABLE} as `Authorization: Bearer KEY`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def _refusal(error: Exception) -> tuple[int, str, Mapping[str, str] | None]:
    """The status, message and headers for an error."""
    match error:
        case HTTPException():
            return error.status_code, error.detail, error.headers
        case ClientDisconnect():
            return _CLIENT_LEFT, "The client has left.", None
        case OverLimitError():
            return 413, str(error), None
        case InputError():
            return 400, str(error), None
    # An error's message may quote the request, so only its type and its place are logged.
    place = "".join(traceback.format_tb(error.__traceback__))
    _logger.error("A request failed with %s, at:\n%s", type(error).__name__, place)
    return 500, str(error) if isinstance(error, KmatchError) else "The server failed.", None


def _served(catalogue: Catalogue) -> dict[str, Any]:
    models = []
    for name, source in catalogue.models.items():
        version, served = source.current
        fields = served.model.fields
        sides = [fields.text1, fields.text2] if fields and fields.is_record else None
        labels = served.model.labels
        models.append({"name": name, "version": version.number, "labels": labels, "fields": sides})
    indexes = [{"name": x, "rows": len(catalogue.index(x).index)} for x in catalogue.indexes]
    return {"models": models, "indexes": indexes}


async def _health(request: Request) -> Response:
    return JsonAnswer({"status": "ok"})


def _file(name: str, media_type: str) -> Endpoint:
    content = (importlib.resources.files("kmatch.server") / "static" / name).read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint
