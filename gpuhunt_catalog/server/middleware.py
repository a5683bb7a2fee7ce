"""This module holds the checks and the counters that every request goes through."""

import base64
import binascii
import re
import secrets
import time
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..site.page import message_html

OPEN_PATH = "/healthz"
_LOCAL_HOST = re.compile(r"(([\w-]+\.)*localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


def is_local(headers: Headers) -> bool:
    """Return whether a request calls the server by a name of loopback."""
    return bool(_LOCAL_HOST.fullmatch(headers.get("host", "localhost")))


@dataclass(frozen=True, repr=False)
class RequireToken:
    """This refuses a request without the token, which may come as a bearer token or as a browser's password."""

    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == OPEN_PATH or self._is_given(Headers(scope=scope)):
            await self.app(scope, receive, send)
            return
        error = 'This server needs its token: send "Authorization: Bearer TOKEN", or give it as the password.'
        challenge = {"WWW-Authenticate": 'Basic realm="gpuhunt-catalog", charset="UTF-8"'}
        response: Response = JSONResponse({"error": error}, 401, challenge)
        if scope["path"] == "/":  # A browser shows this when its user cancels the login.
            advice = "Reload the page. Give any name, and give the server's token as the password."
            response = HTMLResponse(message_html("This catalog needs a login", advice, retry=False), 401, challenge)
        await response(scope, receive, send)

    def _is_given(self, headers: Headers) -> bool:
        scheme, _, text = headers.get("authorization", "").partition(" ")
        given = text.strip().encode("latin-1")
        if scheme.lower() == "basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except binascii.Error:
                return False
        return scheme.lower() in ("basic", "bearer") and secrets.compare_digest(given, self.token.encode())


@dataclass(frozen=True)
class RequireLocalHost:
    """This refuses a request for another host's name.

    A web page can point its own name at 127.0.0.1, and the browser then lets it read what is served there.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or is_local(Headers(scope=scope)):
            await self.app(scope, receive, send)
            return
        error = "This server answers only as localhost. Behind a proxy, set CATALOG_SERVE_TOKEN or add --public."
        await JSONResponse({"error": error}, 403)(scope, receive, send)


class CountRequests:
    """This counts and times requests for Prometheus."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._count = Counter("catalog_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram("catalog_request_seconds", "Time to answer.", ["route"], registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                # Requests are counted by route and not by path, or anyone could fill the memory with labels.
                route = getattr(scope.get("route"), "path", "other")
                self._count.labels(route, status).inc()
                self._seconds.labels(route).observe(time.perf_counter() - began)
