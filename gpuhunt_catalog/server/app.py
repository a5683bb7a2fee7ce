"""This module defines the HTTP routes."""

import json
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import anyio
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import HTMLResponse

from ..model.errors import CatalogError, NotFoundError, UsageError
from ..model.release import VERSION
from ..model.times import iso
from ..query.asking import AT, AVAILABILITY, JOB, PERIODS, SORT
from ..site.page import message_html
from . import replies
from .answers import Answers, Reply
from .middleware import OPEN_PATH, CountRequests, RequireLocalHost, RequireToken, is_local
from .monitor import Monitor
from .page import LAUNCH_PARAMETERS, ServedPage
from .parameters import LONGEST_TOKEN, Parameter, Parameters, declared, filters, limit, read, with_plus_signs

DEFAULT_ROWS, MOST_ROWS = 100, 1000
_LIGHT_ROWS = 200
_LIGHT_AT_ONCE = 8
# Python runs one thread at a time, so each further heavy request would slow every light one.
_HEAVY_AT_ONCE, _MOST_WAITING = 1, 16
_NOT_KEPT = {"Cache-Control": "no-store"}

_log = logging.getLogger(__name__)
_iso = lru_cache(4096)(iso)  # The offers of a reply share a few times.


@dataclass(frozen=True)
class Route:
    """A route is one path, with its parameters and the function that answers it."""

    path: str
    summary: str
    answer: Callable[..., Reply]
    reply: Any  # None for a route that only the web page uses, which /openapi.json leaves out.
    parameters: Parameters = field(default_factory=dict)
    heavy: bool = False

    def described(self) -> list[dict[str, Any]]:
        """Return the route's parameters as OpenAPI describes them."""
        return [
            {
                "name": name,
                "in": "path" if f"{{{name}}}" in self.path else "query",
                "description": parameter.help,
                "required": parameter.required,
                "schema": parameter.schema,
            }
            for name, parameter in self.parameters.items()
        ]


def _routes(answers: Answers, monitor: Monitor, served: ServedPage) -> dict[str, Route]:
    """Return the routes, by the names that a generated client gives them."""
    rows = limit(DEFAULT_ROWS, MOST_ROWS)
    page = Parameter("The `next` of the page before. Give the same filters again.", most=LONGEST_TOKEN)
    offer = {"id": Parameter("An offer's id, or the start of it.", required=True)}
    span = {
        "since": Parameter("The `cursor` of the last reply, or a time. Default: 1h ago.", most=LONGEST_TOKEN),
        "until": Parameter("A time. Default: now."),
        "id": Parameter("One offer's id, in place of filters."),
    }
    return {
        "offers": Route(
            "/v1/offers",
            "The offers that fit, cheapest first, with the sold-out ones after the rest.",
            partial(answers.offers, limit=DEFAULT_ROWS),
            replies.Offers,
            filters() | declared({"sort": SORT, "at": AT}) | rows | {"page": page},
        ),
        "offer": Route(
            "/v1/offers/{id}",
            "All that is known of one offer.",
            answers.offer,
            replies.Offer,
            offer,
        ),
        "plan": Route(
            "/v1/plan",
            "What a job costs in all on each offer.",
            partial(answers.plan, limit=DEFAULT_ROWS),
            replies.Plan,
            declared(JOB | {"at": AT}, required=["hours"]) | filters() | rows,
        ),
        "prices": Route(
            "/v1/prices",
            "What an hour of one GPU has cost, by the clouds' lowest prices.",
            answers.prices,
            replies.Prices,
            declared(PERIODS) | filters("min_chance", "include_retired"),
            heavy=True,
        ),
        "availability": Route(
            "/v1/availability",
            "For how much of each period some matching offer was in stock.",
            answers.availability,
            replies.AvailabilityReply,
            declared(AVAILABILITY) | filters("min_chance", "include_retired"),
            heavy=True,
        ),
        "changes": Route(
            "/v1/changes",
            "Every change since a cursor or a time.",
            answers.changes,
            replies.Changes,
            span | filters("include_retired"),
            heavy=True,
        ),
        "status": Route("/v1/status", "How each provider's polls are going.", monitor.status, replies.Status),
        "charts": Route("/page/charts", "", served.charts, None, filters() | {"span": Parameter("")}, heavy=True),
        "offer_prices": Route("/page/prices/{id}", "", served.offer_prices, None, offer, heavy=True),
        "launch": Route("/page/launch/{id}", "", served.launch, None, offer | LAUNCH_PARAMETERS),
    }


def _is_heavy(asked: Mapping[str, Any]) -> bool:
    """Return whether a request may replay the history, make a long reply, or search all ids for several names."""
    many_names = ",".join(asked.get("exclude", ())).count(",") > 3
    return bool(asked.keys() & {"at", "page"}) or asked.get("limit", 0) > _LIGHT_ROWS or many_names


def _json(reply: Reply, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(reply, default=_iso, separators=(",", ":")), status, headers, "application/json")


class _Workers:
    """This runs requests on threads. Heavy requests run one at a time, in a queue of their own."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self._light, self._heavy = anyio.CapacityLimiter(_LIGHT_AT_ONCE), anyio.CapacityLimiter(_HEAVY_AT_ONCE)

    async def run(self, request: Request, work: Callable[[], Response], *, heavy: bool) -> Response:
        if heavy and self._heavy.statistics().tasks_waiting >= _MOST_WAITING:
            return _json({"error": "Too many heavy requests are waiting. Try again soon."}, 429, {"Retry-After": "5"})
        if not heavy:
            return await self._on_a_thread(work, self._light)
        response = Response(status_code=499)  # The client left before its turn came, and nobody reads this.
        async with anyio.create_task_group() as group:
            group.start_soon(_cancel_when_gone, request, group.cancel_scope)
            response = await self._on_a_thread(work, self._heavy)
            group.cancel_scope.cancel()
        return response

    async def _on_a_thread(self, work: Callable[[], Response], limiter: anyio.CapacityLimiter) -> Response:
        try:
            return await anyio.to_thread.run_sync(work, limiter=limiter)
        except Exception as error:
            return self.refusal(error)

    def refusal(self, error: Exception) -> Response:
        if not isinstance(error, CatalogError):
            _log.error("A request failed.", exc_info=error)
            return _json({"error": "This is a bug in gpuhunt-catalog. The server's log has more."}, 500)
        status = 400 if isinstance(error, UsageError) else 404 if isinstance(error, NotFoundError) else 503
        return _json({"error": self._answers.public(str(error))}, status)


async def _cancel_when_gone(request: Request, scope: anyio.CancelScope) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


def make_app(
    answers: Answers, monitor: Monitor, token: str | None, *, public: bool = False, on_loopback: bool = False
) -> FastAPI:
    """Return the web application. Only on loopback, and only to a local visitor, does the page name the store."""
    app = FastAPI(title="gpuhunt-catalog", version=VERSION, docs_url=None, redoc_url=None, redirect_slashes=False)
    workers, registry = _Workers(answers), CollectorRegistry()
    registry.register(monitor)
    ProcessCollector(registry=registry)
    served = ServedPage(answers, monitor)
    for name, route in _routes(answers, monitor, served).items():
        _add(app, name, route, workers)

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        names_store = on_loopback and not public and is_local(request.headers)

        def html() -> Response:
            try:
                return HTMLResponse(served.html(names_store=names_store), headers=_NOT_KEPT)
            except CatalogError as error:
                text = message_html("There is nothing to show yet", answers.public(str(error)), retry=True)
                return HTMLResponse(text, 503)

        return await workers.run(request, html, heavy=True)

    @app.get("/page/data", include_in_schema=False)
    async def page_data(request: Request) -> Response:
        def if_changed() -> Response:
            data = served.data()
            if request.query_params.get("held") == data.tag:
                return Response(status_code=204)
            return Response(data.text, headers=_NOT_KEPT, media_type="application/json")

        return await workers.run(request, if_changed, heavy=True)

    @app.head(OPEN_PATH, include_in_schema=False)
    @app.get(OPEN_PATH, operation_id="healthz", summary="Whether the server is running.")
    async def alive() -> replies.Alive:
        return replies.Alive(ok=True)

    @app.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        return _json({"error": f"{error.detail}. /openapi.json lists the routes."}, error.status_code, error.headers)

    # The last one added is the first to see a request.
    app.add_middleware(GZipMiddleware, compresslevel=1)
    if token:
        app.add_middleware(RequireToken, token=token)
        scheme = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi()["components"]["securitySchemes"], app.openapi()["security"] = scheme, [{"token": []}]
    elif not public:
        app.add_middleware(RequireLocalHost)
    app.add_middleware(CountRequests, registry=registry)
    return app


def _add(app: FastAPI, name: str, route: Route, workers: _Workers) -> None:
    async def endpoint(request: Request) -> Response:
        try:
            given = [*with_plus_signs(request.query_params.multi_items()), *request.path_params.items()]
            asked = read(given, route.parameters)
        except UsageError as error:
            return workers.refusal(error)
        return await workers.run(request, lambda: _json(route.answer(**asked)), heavy=route.heavy or _is_heavy(asked))

    refusals = {400: "A wrong parameter", 401: "No token", 404: "No such offer or time", 429: "Busy", 503: "No store"}
    app.get(
        route.path,
        operation_id=name,
        include_in_schema=route.reply is not None,
        summary=route.summary,
        response_model=route.reply,
        responses={status: {"model": replies.Error, "description": why} for status, why in refusals.items()},
        openapi_extra={"parameters": route.described()},
    )(endpoint)
