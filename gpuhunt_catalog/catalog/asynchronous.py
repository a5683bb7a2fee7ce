"""This module gives asyncio programs the methods of `Catalog`."""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from datetime import datetime
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from ..model.times import parse_duration
from ..query.engine import SortKey
from ..query.filters import Filters
from .api import Catalog, Duration
from .reader.points import Point
from .reader.results import Offers

if TYPE_CHECKING:
    from .history.changes import Changes

P = ParamSpec("P")
R = TypeVar("R")


def _in_a_thread(
    method: Callable[Concatenate[Catalog, P], R],
) -> Callable[Concatenate["AsyncCatalog", P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: "AsyncCatalog", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        result: R = await asyncio.to_thread(lambda: getattr(self.sync, method.__name__)(*arguments, **keywords))
        return result

    return call


class AsyncCatalog:
    """This class is a `Catalog` whose methods are coroutines, so that none blocks the event loop.

    It takes the arguments of `Catalog`, or a `Catalog` to wrap.
    """

    def __init__(self, store: Catalog | str | os.PathLike[str] | None = None, **options: Any) -> None:
        self._store, self._options, self._opening = store, options, threading.Lock()

    @property
    def sync(self) -> Catalog:
        """Return the `Catalog` underneath. It is opened on first use, since making a cloud's client takes a while."""
        with self._opening:
            if not isinstance(self._store, Catalog):
                self._store = Catalog(self._store, **self._options)
            return self._store

    @property
    def url(self) -> str:
        """Return where the store is, without any login."""
        return self.sync.url

    def at_list_prices(self) -> "AsyncCatalog":
        """Return this catalog without the configuration's discounts and prices."""
        return AsyncCatalog(self.sync.at_list_prices())

    async def query(
        self,
        *,
        sort: SortKey = "price",
        limit: int | None = None,
        at: Point | None = None,
        live: bool = False,
        wait: Duration | None = None,
        as_of: datetime | None = None,
        **filters: Unpack[Filters],
    ) -> Offers:
        """Return what `Catalog.query` does. Cancelling the task ends a `wait` at once."""
        give_up = time.monotonic() + parse_duration(wait or 0).total_seconds()
        no_wait = None if wait is None else 0
        while True:
            offers = await self._query(sort=sort, limit=limit, at=at, live=live, wait=no_wait, as_of=as_of, **filters)
            if offers.total or (left := give_up - time.monotonic()) <= 0:
                return offers
            await asyncio.sleep(min(self.sync.seconds_between_checks(live=live), left))
            await self.refresh()

    async def follow(self, since: Point | None = None, **filters: Unpack[Filters]) -> AsyncIterator["Changes"]:
        """Yield the changes as they are published, from `since` or from now. Each batch has the `cursor` to save."""
        cursor = (await self.query(limit=0, **filters)).pin if since is None else since
        errors: dict[str, str] = {}
        while True:
            changes = await self.changes(cursor, **filters)
            if changes or changes.gaps or changes.errors != errors:
                yield changes
            cursor, errors = changes.cursor, changes.errors
            await asyncio.sleep(self.sync.seconds_between_checks())

    _query = _in_a_thread(Catalog.query)
    availability = _in_a_thread(Catalog.availability)
    changes = _in_a_thread(Catalog.changes)
    close = _in_a_thread(Catalog.close)
    diff = _in_a_thread(Catalog.diff)
    get = _in_a_thread(Catalog.get)
    gpus = _in_a_thread(Catalog.gpus)
    history = _in_a_thread(Catalog.history)
    history_tables = _in_a_thread(Catalog.history_tables)
    matches = _in_a_thread(Catalog.matches)
    past = _in_a_thread(Catalog.past)
    plan = _in_a_thread(Catalog.plan)
    prices = _in_a_thread(Catalog.prices)
    providers = _in_a_thread(Catalog.providers)
    refresh = _in_a_thread(Catalog.refresh)
    regions = _in_a_thread(Catalog.regions)
    report = _in_a_thread(Catalog.report)
    sources = _in_a_thread(Catalog.sources)
    status = _in_a_thread(Catalog.status)
    timelines = _in_a_thread(Catalog.timelines)
    versions = _in_a_thread(Catalog.versions)

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(lambda: self.sync)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
