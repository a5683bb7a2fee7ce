"""This module gives a catalog in memory, for the tests of programs that use the library."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import wraps
from inspect import ismethod
from typing import Any, get_args

import pyarrow as pa

from .catalog.api import Catalog, Duration
from .catalog.plan.plan import Plan
from .catalog.reader.results import Offers
from .model.errors import UsageError
from .model.gpus import parse_gpu
from .model.listing import Listing, Stock, offer_id
from .model.poll import Part, Poll, listings_table
from .model.providers import provider_name
from .model.times import clock_set_to, now, parse_duration, parse_time
from .publish.submit import Mode, submit
from .query.gpu_spec import parse_gpu_spec
from .settings import Settings, load_settings
from .store.blobs.dry_run import DryRunBlobs
from .store.reports import SHARED_KEY, Reports
from .store.store import Store

__all__ = ["FakeCatalog"]


class FakeCatalog(Catalog):
    """This is a real `Catalog` over made-up offers, with a clock that stands still until the test moves it.

    Each offer is a dict such as `{"gpu": "H100:8", "price": 24}`, and may have a `provider` and any fields of a
    `Listing`.
    """

    def __init__(
        self,
        offers: Iterable[Mapping[str, Any]],
        *,
        start: str | datetime | None = None,
        config: str | os.PathLike[str] | None = None,
    ) -> None:
        self.now = parse_time(start) if start else now()
        self._listings: dict[str, tuple[str, Listing]] = {}
        self._store = Store(DryRunBlobs())
        settings = load_settings(config=config) if config else Settings()
        self._open(settings, self._store, Reports(self._store.blobs, SHARED_KEY))
        for number, offer in enumerate(offers, 1):
            provider, listing = _listing(number, offer)
            self._listings[offer_id(provider, listing)] = provider, listing
        self._publish(self._listings)

    def advance(self, duration: Duration, *, poll: bool = True) -> None:
        """Move the clock forward, and then poll every provider. With `poll=False` the offers grow old instead."""
        self.now += parse_duration(duration)
        if poll:
            self._publish(self._listings)

    def update(self, id: str, *, stock: Stock | None = None, price: float | None = None) -> None:
        """Publish an offer's new stock or price, as a poll of that offer alone would."""
        provider, listing = self._listings[id := self.get(id).id]
        changed = replace(listing, stock=stock or listing.stock, price=listing.price if price is None else price)
        self._listings[id] = provider, changed
        self._publish({id: (provider, changed)})

    def query(self, **arguments: Any) -> Offers:
        """Answer as `Catalog.query` does, but ask no cloud, and let a `wait` pass on the fake clock."""
        wait = arguments.get("wait")
        arguments.update(live=False, wait=None if wait is None else 0)
        offers = super().query(**arguments)
        if wait and not offers.total:
            self.advance(wait)
        return offers

    def plan(self, **arguments: Any) -> Plan:
        """Answer as `Catalog.plan` does, but ask no cloud."""
        arguments.update(live=False)
        return super().plan(**arguments)

    def seconds_between_checks(self, *, live: bool = False) -> float:
        """Return a short time, so that an `AsyncCatalog` sees an update at once."""
        return 0.01

    def _publish(self, listings: Mapping[str, tuple[str, Listing]]) -> None:
        """Publish these offers. Each is a part of its own, so that updating one offer leaves the others as they are."""
        self.now += timedelta(milliseconds=1)  # A poll must be newer than the last.
        for name in dict.fromkeys(provider for provider, _ in listings.values()):
            own = {id: listing for id, (provider, listing) in listings.items() if provider == name}
            table = pa.concat_tables(listings_table(name, id, [listing]) for id, listing in own.items())
            parts = {id: Part(stock_feed=listing.stock != "unknown") for id, listing in own.items()}
            with clock_set_to(self.now):
                outcome = submit(self._store, Poll(name, self.now, table, parts), self._settings, Mode(force=True))
            if outcome.error or outcome.skipped:
                raise UsageError(f"An offer of {name} is invalid: {outcome.error or outcome.skipped[0].reason}.")
        self.refresh()

    def __getattribute__(self, name: str) -> Any:
        """Run each public method on the fake clock."""
        found = super().__getattribute__(name)
        if name.startswith("_") or not ismethod(found):
            return found

        @wraps(found)
        def on_the_fake_clock(*arguments: Any, **keywords: Any) -> Any:
            with clock_set_to(self.now):
                return found(*arguments, **keywords)

        return on_the_fake_clock


def _listing(number: int, offer: Mapping[str, Any]) -> tuple[str, Listing]:
    fields = {"instance_name": f"machine-{number}", "stock": "in_stock", **offer}
    provider = provider_name(fields.pop("provider", "fake"))
    if fields["stock"] not in get_args(Stock):
        raise UsageError(f"The stock of offer {number} must be in_stock, sold_out or unknown.")
    if spec := fields.pop("gpu", None):
        choice = parse_gpu_spec(spec)[0]
        gpu = parse_gpu(choice.name or "", choice.memory and choice.memory.low, form=choice.variant or "")
        fields = {"gpu": gpu, "gpu_count": choice.count.low if choice.count else 1, **fields}
    try:
        return provider, Listing(**fields)
    except TypeError as error:
        raise UsageError(f"Offer {number} is invalid: {error}.") from None
