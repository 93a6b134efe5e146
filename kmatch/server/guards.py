"""Keeps other sites' pages from using a server through the user's browser."""

import re

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since an SSH tunnel may have another than the server's.
_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_RAW_SECURITY_HEADERS = Headers(_SECURITY_HEADERS).raw


class SameOriginOnly:
    """Refuses requests that another site's page makes, and adds security headers to pages.

    Args:
        is_loopback: Whether the server listens on loopback only. Any other name in `Host` then
            means that a site has pointed its own name at this machine (DNS rebinding).
    """

    def __init__(self, app: ASGIApp, is_loopback: bool = True) -> None:
        self._app, self._is_loopback = app, is_loopback

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_RAW_SECURITY_HEADERS]
            await send(message)

        refusal = self._refusal(dict(scope["headers"])) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal}, 403) if refusal else self._app
        # The answer to a POST is JSON that no browser stores or embeds, and headers take time.
        await app(scope, receive, send if scope.get("method") == "POST" else send_with_headers)

    def _refusal(self, headers: dict[bytes, bytes]) -> str | None:
        host, origin = headers.get(b"host", b""), headers.get(b"origin")
        if self._is_loopback and not _LOOPBACK_HOST.fullmatch(host):
            return "This server answers only as localhost or 127.0.0.1."
        has_foreign_origin = origin not in (None, b"http://" + host, b"https://" + host)
        # An image or a script is fetched with no `Origin`. Following a link here is harmless.
        is_embedded = (
            headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
            and headers.get(b"sec-fetch-dest") != b"document"
        )
        if has_foreign_origin or is_embedded:
            return "This server does not answer the pages of other sites."
        return None
