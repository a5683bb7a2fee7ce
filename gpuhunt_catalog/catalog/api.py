"""This module holds `Catalog`, the class through which programs read a store."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import numpy as np

from ..model.errors import CatalogError, NotFoundError, NotPublishedError, UsageError
from ..model.offer import Offer
from ..model.times import EPOCH, iso, now, parse_duration, parse_time
from ..query.columns import Columns, Numbers
from ..query.conditions import Condition
from ..query.engine import PER_REQUEST, Sort, SortKey, parse_sort, passing, ranks, unrentable
from ..query.filters import Filters, Question, flag, moving_names, without_moving
from ..query.values import switch
from ..settings import data_path, load_settings, store_digest
from ..store.blobs.deadline import deadline
from ..store.blobs.open import open_blobs
from ..store.cache import CachedStore
from ..store.reports import SHARED_KEY, LaunchReport, Reports, Scope
from ..store.store import Store, no_catalog
from .reader.answers import ProviderResult, check_provider, consult, load
from .reader.frame import Frames, View
from .reader.points import Point
from .reader.reader import PRICED, Reader
from .reader.reported import new_report
from .reader.results import Offers, Source

if TYPE_CHECKING:
    import pandas as pd

    from ..ledger.timeline import Sighting
    from .history.changes import Changes
    from .history.queries import Selection
    from .history.versions import Version
    from .market.past import Past
    from .plan.plan import Plan
    from .reader.health import Health

Duration = str | float | timedelta
Time = str | datetime | timedelta
Size = str | float | None

# These are the seconds between two checks while a query waits for stock.
WAIT_STEPS = {"directory": 1.0, "remote": 15.0, "live": 30.0}
SHORTEST_PREFIX = 4


class Catalog(Reader):
    """A catalog reads one store, which is a directory or a URL. Threads may share a catalog.

    A provider is loaded when a question first needs it, and is then read again in the background every `refresh`. With
    `refresh=None`, only the method `refresh()` reads it again. `pin` maps providers to versions, and the catalog then
    holds only those versions. `reports` names a store in which replicas share their reports of failed launches, and
    `reports=False` ignores all reports.
    """

    def __init__(
        self,
        store: str | os.PathLike[str] | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        offline: bool = False,
        unsigned: bool = False,
        pin: Mapping[str, str] | None = None,
        refresh: Duration | None = "1m",
        timeout: Duration | None = None,
        reports: bool | str | os.PathLike[str] = True,
    ) -> None:
        if pin is not None and not (isinstance(pin, Mapping) and all(pin.values())):
            raise UsageError("A pin maps each provider to a version, as `Offers.pin` does.")
        settings = load_settings(store, config)
        if settings.watches:
            from ..query.watches import check_watches

            check_watches(settings)
        settings = replace(
            settings,
            cache_dir=os.fspath(cache_dir or settings.cache_dir),
            timeout=parse_duration(timeout or settings.timeout),
            s3=replace(settings.s3, unsigned=unsigned or settings.s3.unsigned),
        )
        opened = Store.open(settings, settings.timeout.total_seconds())
        if opened.blobs.remote:
            opened = CachedStore(opened.blobs, settings.cache_path(), offline=offline)
        if shared := (settings.reports if isinstance(reports, bool) else reports):
            file = Reports(open_blobs(shared, replace(settings.s3, unsigned=False)), SHARED_KEY)
        else:
            file = Reports(open_blobs(data_path("reports"), settings.s3), f"{store_digest(opened.url)}.json")
        self._open(settings, opened, file, offline=offline, pin=pin, refresh=refresh)
        self._heeds_reports = reports is not False and pin is None and not (offline and shared)

    @property
    def url(self) -> str:
        """Return the store's address, without any login."""
        return self._loader.store.url

    def at_list_prices(self) -> "Catalog":
        """Return this catalog without the team's own prices, for what others will read.

        A list that was imported with `--own` is left out too, unless a question names it as its provider.
        """
        public = copy(self)
        vars(public).update(_price_rules=[], _frames=Frames([]), _hides_own_lists=True)
        return public

    def query(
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
        """Return the offers that pass every filter, cheapest first, with the sold-out offers last.

        `at` answers as of a past time or version. `live` asks the providers again. `wait` returns the matches in stock
        as soon as there is one, or an empty result when the time is up. `as_of` works out ages and chances for an
        earlier answer's time, so that a pinned catalog repeats that answer in the same order.
        """
        question = self._question({**filters, "in_stock": True} if wait is not None else filters)
        if wait is not None:  # An offer that was in stock at a stale poll must not end the wait.
            question.conditions.append(Condition("leaving out stale offers", lambda view: view.fresh(live)))
        order = parse_sort(sort)
        _check_limit(limit)
        if live or wait is not None:
            self._check_present(at)
        give_up = time.monotonic() + parse_duration(wait or 0).total_seconds()
        while True:
            offers = self._answer(question, order, at, live, as_of)
            if offers or (left := give_up - time.monotonic()) <= 0:
                return offers if limit is None else offers[:limit]
            time.sleep(min(self.seconds_between_checks(live=live), left))
            self._loader.refresh(question.providers)

    def seconds_between_checks(self, *, live: bool = False) -> float:
        """Return how long a wait sleeps before it reads the store, or asks the providers, again."""
        return WAIT_STEPS["live" if live else "remote" if self._loader.store.blobs.remote else "directory"]

    def _answer(self, question: Question, sort: Sort, at: Point | None, live: bool, as_of: datetime | None) -> Offers:
        view, sources = self._view_and_sources(question, at, live, as_of)
        order = view.frame.order(sort.column)
        rows = order[passing(view, question.conditions)[order]]
        ordered = sort.then(view, rows)
        if sort is PER_REQUEST:
            per_request = view.columns.number("price") / _requests(question, view)
            ordered = rows[np.lexsort((per_request[rows], ranks(view.columns)[rows]))]
        return Offers(view, ordered, rows, question, sources)

    def plan(
        self,
        *,
        hours: float | str | timedelta,
        nodes: int | str = 1,
        replicas: int | str = 1,
        volume_size: Size = None,
        egress: Size = None,
        ingress: Size = None,
        data: str | None = None,
        term: str | None = None,
        measured_on: str | None = None,
        max_hours: float | str | timedelta | None = None,
        work: str | None = None,
        fallbacks: int | str | None = None,
        launchable: Callable[[Offer], bool] | None = None,
        sort: Literal["total", "price-per-request"] = "total",
        limit: int | None = None,
        at: Point | None = None,
        live: bool = False,
        **filters: Unpack[Filters],
    ) -> "Plan":
        """Return what a job costs in all on each offer that passes the filters, with the one to rent first.

        Sizes are GB, or text such as "2TB". `disk` is what each machine needs, while the volume and the traffic are
        for the whole job. Offers for which `launchable` is false rank after the others.
        """
        from .plan.job import read_hours, read_job, read_timing, whole_number
        from .plan.plan import Plan
        from .plan.pricing import Pricing

        job = read_job(hours, nodes, replicas, volume_size, egress, ingress, term)
        timing, deadline_hours = read_timing(measured_on, work), max_hours and read_hours(max_hours, "--max-hours")
        clouds = None if fallbacks is None else whole_number(fallbacks, "--fallbacks")
        question = self._question(
            {**filters, "network_volume": True} if job.volume else filters, job=True, advice=True, nodes=job.nodes
        )
        _check_limit(limit)
        if live:
            self._check_present(at)
        home = None
        if data is not None:
            from .plan.data_home import read_home

            home = read_home(data, self._offers_in)
        view, sources = self._view_and_sources(question, at, live)

        @cache
        def whole_catalog() -> Columns:
            with suppress(CatalogError):
                if question.providers is not None:
                    return self._view_and_sources(self._question({}), at, live=False)[0].columns
            return view.columns

        pricing = Pricing(view, job, question.disk_needed(view), timing, home, whole_catalog)
        needs = pricing.conditions(keeps_memory=not question.names_gpus, max_hours=float(deadline_hours or "inf"))
        if (order := str(sort).lower().replace("_", "-")) not in ("total", "price-per-request"):
            raise UsageError(f'A plan\'s --sort must be total or price-per-request, not "{sort}".')
        requests = None if order == "total" else _requests(question, view)
        return Plan(pricing, question, needs, sources, clouds, launchable, requests)[:limit]

    def _offers_in(self, provider: str, region: str) -> Sequence[Offer]:
        """Return a few of a provider's offers in a region, or with no region, so that their fees can be read."""
        offers: list[Offer] = []
        with suppress(CatalogError):
            offers += [offer for offer in self.query(provider=provider, limit=20) if offer.region is None]
            offers[:0] = self.query(provider=provider, region=region, limit=20)
        return offers

    def report(
        self,
        id: str,
        *,
        launched: bool,
        scope: Scope = "offer",
        duration: Duration | None = None,
        at: Time | None = None,
    ) -> None:
        """Count an offer, its region or its cloud as sold out after a failed launch, for `duration`.

        Without a duration, one offer's report lasts until a newer poll and any other lasts an hour. A launch that
        worked ends every report that covers the offer. A report dated `at` is for a back-test, and is not stored.
        """
        report = new_report(self.get(id), now() if at is None else parse_time(at), scope, duration)
        failed = not switch(launched, "launched")

        def changed(reports: Sequence[LaunchReport]) -> list[LaunchReport]:
            if failed:
                return [*reports, report]
            ended = {old for old in reports if old.covers(report.id, report.cloud or "", report.region)}
            return [replace(old, until=min(old.ends_by, report.at)) if old in ended else old for old in reports]

        if at is None:
            self._reports.change(changed)
        else:
            self._back_test_reports = changed(self._back_test_reports)

    def get(self, id: str) -> Offer:
        """Return the offer whose id is or begins with this text, even if the offer is retired."""
        prefix = str(id).strip().lower()
        if len(prefix) < SHORTEST_PREFIX:
            raise UsageError(f'"{id}" is too short for an id. Give at least {SHORTEST_PREFIX} characters of it.')
        with deadline(self._loader.timeout):
            for gpu in (None, 0):  # The larger CPU files are read only if need be.
                providers, view = self._present(question := self._question({"gpu": gpu}))
                rows = np.flatnonzero(view.columns.text("id").where(lambda known: known.startswith(prefix)))
                if not len(rows):
                    continue
                if len(rows) > 1:
                    raise UsageError(f'{len(rows)} offers have an id that begins with "{id}". Give more of it.')
                if self._policy and not question.conditions[0].test(view)[rows[0]]:
                    raise NotFoundError(f"The offer {prefix} is left out by {question.conditions[0].label}.")
                if not PRICED.test(view)[rows[0]]:
                    raise NotFoundError(f"The offer {prefix} has no price. `catalog availability` has its stock.")
                return view.offers(rows)[0]
        results = (ProviderResult.of(loaded, question.kinds) for loaded in providers)
        unread = (
            f" {result.provider} could not be read."
            for result in results
            if not (result.snapshot or result.unpublished)
        )
        raise NotFoundError(f'No offer has the id "{id}".{"".join(unread)}')

    def matches(self, offer: Offer, **filters: Unpack[Filters]) -> bool:
        """Return whether the offer, as the catalog has it now, passes the filters."""
        question = self._question(filters)
        if question.providers is not None and offer.provider not in question.providers:
            return False
        with deadline(self._loader.timeout):
            _, view = self._present(self._question({"provider": offer.provider, "gpu": "0.."}))
        question.check(view)
        return bool((view.columns.text("id").among({offer.id}) & passing(view, question.conditions)).any())

    def changes(
        self,
        since: Point | None = None,
        until: Point | None = None,
        *,
        id: str | None = None,
        **filters: Unpack[Filters],
    ) -> "Changes":
        """Return the changes after `since`, for one offer or for the offers that pass the filters.

        It reads the heads again first. Pass the result's `cursor` as the next `since` to miss none and repeat none.
        """
        from .history.queries import Selection, logged_changes

        with deadline(self._loader.timeout):
            named = self._question(filters).providers
            self._loader.refresh(named)
            removed = []
            if isinstance(since, Mapping) and self._loader.pin is None:
                stored = self._loader.names()
                removed = [name for name in since if name not in stored and (named is None or name in named)]
                if not (left := [name for name in named or stored if name not in removed]):
                    return logged_changes(Selection(self._loader, [], {}, {}, named=False), since, until, removed)
                filters = {**filters, "provider": left if named else None}
            return logged_changes(self._scope(id, filters), since, until, removed)

    def history(
        self,
        id: str | None = None,
        *,
        since: Point | None = None,
        until: Point | None = None,
        **filters: Unpack[Filters],
    ) -> "pd.DataFrame":
        """Return the result of `changes` as a DataFrame."""
        return self.changes(since, until, id=id, **filters).to_pandas()

    def diff(self, old: Point | None = None, new: Point | None = None, **filters: Unpack[Filters]) -> "Changes":
        """Return the net changes between two points, which default to each provider's last two versions."""
        from .history.queries import net_changes

        with deadline(self._loader.timeout):
            return net_changes(self._scope(None, filters), old, new)

    def timelines(
        self,
        id: str | None = None,
        *,
        since: Point | None = None,
        until: Point | None = None,
        **filters: Unpack[Filters],
    ) -> "dict[str, list[Sighting]]":
        """Return, for each provider, what each poll saw of one offer or of the offers that pass the filters."""
        from .history.queries import timelines

        if moving := moving_names(filters):
            raise UsageError(f"A timeline follows offers as their price and stock change. Leave out {flag(moving[0])}.")
        with deadline(self._loader.timeout):
            return timelines(self._scope(id, filters), since, until)

    def _scope(self, offer_id: str | None, filters: Mapping[str, Any]) -> "Selection":
        """Select the offers whose history is asked for, by the offers' present columns and including retired offers.

        The filters on price and stock do not select offers. They are applied to the offers' changes later.
        """
        from .history.queries import Selection

        self._question(filters)  # This refuses a wrong price or chance.
        question = self._question({**without_moving(filters), "include_retired": True}, past=True)
        given, named = question.given.keys() - {"include_retired"}, question.providers is not None
        limits = [own for own in (question.moving(filters), self._policy_limits) if not own.limits_nothing]
        alternatives = [alternative for own in limits for alternative in own.alternatives()]
        selection = partial(Selection, self._loader, named=named, limits=limits, price_rules=self._price_rules)

        def described(view: View) -> dict[Question, set[str]]:
            return {one: set(view.columns.text("id").take(np.flatnonzero(one.takes(view)))) for one in alternatives}

        if offer_id is not None:
            if given:
                raise UsageError("Give an offer's id or filters, not both.")
            offer = self.get(offer_id)
            everything = self._question({"provider": offer.provider, "gpu": "0..", "include_retired": True}, past=True)
            providers = self._loader.get([offer.provider], ())
            ids_of = described(self._present(everything)[1]) if alternatives else {}
            return selection(providers, {offer.provider: [offer.id]}, ids_of)
        if given <= {"provider"} and not self._policy:
            return selection(self._load(question), {}, {})
        providers, view = self._present(question)
        rows = np.flatnonzero(passing(view, question.conditions))
        ids: dict[str, list[str]] = {loaded.provider: [] for loaded in providers}
        for id, table in sorted(zip(view.columns.text("id").take(rows), view.columns.table_of_row[rows], strict=True)):
            ids[view.frame.snapshots[table].provider].append(id)
        return selection(providers, ids, described(view))

    def prices(
        self,
        *,
        since: Time = "30d",
        until: Time = "now",
        every: Duration = "1d",
        by: str | None = None,
        **filters: Unpack[Filters],
    ) -> "pd.DataFrame":
        """Return, for each period and GPU model, what the clouds ask for one GPU, and an index of like-for-like prices.

        With `by="cloud"` or `by="provider"`, each one's own `price` is given. `attrs` has `notes` and `errors`.
        """
        return self.past(since=since, until=until, **filters).prices(every=every, by=by)

    def availability(
        self,
        *,
        since: Time = "30d",
        until: Time = "now",
        every: Duration = "1d",
        timezone: str = "UTC",
        by: str | Sequence[str] | None = None,
        **filters: Unpack[Filters],
    ) -> "pd.DataFrame":
        """Return, for each period and group, the share of the observed time in which some matching offer was in stock.

        `every` may also be "hour-of-day" or "weekday". The table's `attrs` has `notes` and `errors`, and an
        `explanation` if the table is empty.
        """
        frame = self.past(since=since, until=until, **filters).availability(every=every, timezone=timezone, by=by)
        frame.attrs["explanation"] = "" if len(frame) else self._why_no_stock(filters)
        return frame

    def _why_no_stock(self, filters: Mapping[str, Any]) -> str:
        offers = self._every_offer(filters)
        if not offers:
            return offers.explain()
        if polled := [offer.checked_at for offer in offers if offer.stock != "unknown"]:
            return f"No stock was observed in that span. The last poll was at {iso(max(polled))}: give another --since."
        return (
            f"No provider of these offers tells its stock: {', '.join(sorted({offer.provider for offer in offers}))}."
        )

    def _every_offer(self, filters: Mapping[str, Any]) -> Offers:
        question = self._question({**without_moving(filters), "include_retired": True}, past=True)
        view, sources = self._view_and_sources(question, None, live=False)
        rows = np.flatnonzero(passing(view, question.conditions))
        return Offers(view, rows, rows, question, sources)

    def history_tables(
        self, *, since: Time | None = None, until: Time = "now", **filters: Unpack[Filters]
    ) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """Return a table of the matching offers, and one of the spans in which each kept its price and its stock."""
        past = self.past(since=since or EPOCH, until=until, advice=False, **filters)
        return self._every_offer(filters).to_pandas(), past.spans()

    def past(
        self, *, since: Time = "30d", until: Time = "now", advice: bool = True, **filters: Unpack[Filters]
    ) -> "Past":
        """Return the history of the matching offers, which gives several summaries from one read of the store.

        With `advice=False`, spot offers and slices count too, as they do in `query`.
        """
        from .market.past import Past
        from .market.spans import Spans, spans_of
        from .market.states import Asked

        if "min_chance" in moving_names(filters):
            raise UsageError("--min-chance is a forecast for now, and says nothing of the past. Use --in-stock.")
        if filters.get("include_retired"):
            raise UsageError("An offer counts until it is retired, and not after. Leave out --include-retired.")
        question = self._question(without_moving(filters), advice=advice, past=True)
        asked = Asked(question, question.moving(filters), self._policy_limits, self._price_rules)
        start, end = parse_time(since), min(parse_time(until), now())
        of_provider = partial(spans_of, asked=asked, since=start, until=end)

        def read() -> Spans:
            with deadline(self._loader.timeout):
                providers, view = self._present(question)
            # Each file of the history has a deadline of its own, since a year has many files.
            found, errors = consult(self._loader, providers, of_provider)
            spans = Spans.joined(found)
            return replace(spans, notes=[*question.remarks(view), *spans.notes], errors=errors)

        return Past(read, start, end)

    def versions(self, provider: str | Sequence[str] | None = None, *, limit: int | None = None) -> "list[Version]":
        """Return at most `limit` versions of each provider, newest first.

        A version stays readable after `prune`, because it can be rebuilt from the history.
        """
        from .history.versions import list_versions

        _check_limit(limit)
        with deadline(self._loader.timeout):
            providers = load(self._loader, self._question({"provider": provider}).providers, ("gpu",))
            return list_versions(self._loader, providers, limit)

    def gpus(self, **filters: Unpack[Filters]) -> "pd.DataFrame":
        """Return each GPU model with its lowest price per GPU, where that is, and how many offers are in stock."""
        from .market.overviews import gpus

        return gpus(self._advised(filters))

    def regions(self, **filters: Unpack[Filters]) -> "pd.DataFrame":
        """Return each GPU model in each region, with its stock and the region's volume support."""
        from .market.overviews import regions

        return regions(self._advised(filters))

    def _advised(self, filters: Mapping[str, Any]) -> Offers:
        """Return the rentable matches under the defaults of a plan, with the best price per GPU first."""
        question = self._question(filters, advice=True)
        question.conditions.append(
            Condition("leaving out what cannot be rented", lambda view: ~unrentable(view.columns))
        )
        view, sources = self._view_and_sources(question, None, live=False)
        order = view.frame.order("price_per_gpu")
        rows = order[passing(view, question.conditions)[order]]
        rows = rows[np.argsort(view.for_advice()[rows], kind="stable")]
        return Offers(view, rows, rows, question, sources)

    def providers(self) -> list[str]:
        """Return the names of the providers in the store, or in the pin."""
        with deadline(self._loader.timeout):
            return list(self._loader.names())

    def sources(self) -> dict[str, Source]:
        """Return a `Source` for every provider that has been read so far."""
        return {loaded.provider: ProviderResult.of(loaded).source(now()) for loaded in self._loader.loaded()}

    def status(self, provider: str | Sequence[str] | None = None) -> "list[Health]":
        """Read from the store how each provider's polls are going."""
        from .reader.health import read_health

        store, named = self._loader.store, self._question({"provider": provider}).providers
        with deadline(self._loader.timeout):
            if named is None:
                if (index := store.index()) is None:
                    raise NotPublishedError(no_catalog(store.url))
                return read_health(store, index.providers)
            healths = read_health(store, named)
            for health in healths:
                if not (health.version or health.attempted_at or health.unreadable):
                    check_provider(self._loader, health.provider)
            return healths

    def refresh(self, *, history: bool = False) -> None:
        """Read the heads again. Other threads keep answering from the last versions meanwhile.

        With `history`, a remote store's history is cached too, so that the past can be asked while the store is down.
        """
        self._loader.refresh()
        if history:
            self._loader.cache_history()

    def close(self) -> None:
        """Stop refreshing in the background."""
        self._loader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _requests(question: Question, view: View) -> Numbers:
    if question.model is None or question.model.task != "serve":
        raise UsageError("--sort price-per-request needs a model to serve. Give --model, and no other --task.")
    return question.model.requests(view.columns)


def _check_limit(limit: object) -> None:
    if limit is not None and (not isinstance(limit, int) or limit < 0):
        raise UsageError(f'The limit must be a whole number from 0 up, not "{limit}".')
