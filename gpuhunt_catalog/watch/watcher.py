"""This module runs every configured watch, and the operator's alerts, against the catalog."""

import json
import os
import shlex
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from ..catalog.api import Catalog
from ..launch.commands import best_launch
from ..model.errors import CatalogError, NotPublishedError, StoreError
from ..model.offer import Offer
from ..model.times import now
from ..settings import Settings, data_path, expanded, store_digest
from ..store.blobs.base import Blobs
from ..store.blobs.directory import DirectoryBlobs
from ..store.blobs.open import open_blobs
from ..threads import in_parallel, start
from .addresses import Address, SendError, addresses_of, request
from .alerts import Alerts
from .arrivals import Arrivals
from .delivery import Message, News, deliver, take_untold
from .memory import WatchMemory
from .names import matches_of
from .upgrade import upgrade

ALERTS = "_alerts"  # No watch's name begins with an underscore.


@dataclass
class WatchResult:
    """This class holds the result of one run of one watch, or of the alerts."""

    name: str  # "watch h100", or "alerts".
    text: str | None = None  # This describes what was new, if anything was.
    troubles: list[str] = field(default_factory=list)  # These describe the addresses that failed.
    error: CatalogError | None = None  # This error kept the watch from running, or from saving its state.
    notes: list[str] = field(default_factory=list)


class Watcher:
    """A watcher runs the configured watches and alerts, and sends their messages."""

    def __init__(
        self, catalog: Catalog, settings: Settings, config: str | None, *, shared: bool, address: str = ""
    ) -> None:
        """Set up the watches. With `shared`, their state is kept in the store, for machines with no lasting disk.

        Otherwise the state is kept in this user's data folder, separately for each store and configuration.
        """
        self._catalog, self._settings = catalog, settings
        path = expanded(config or os.environ.get("CATALOG_CONFIG", ""))
        # Resolve only the folder, because the file itself may be a link whose target changes at each edit.
        config = (path.parent.resolve() / path.name).as_uri()
        self._own = DirectoryBlobs(data_path("watching") / f"{store_digest(catalog.url)}-{store_digest(config)}")
        self._shared = open_blobs(settings.store, settings.s3) if shared else None
        self._names = [*settings.watches, *([ALERTS] if addresses_of(settings.alerts) else [])]
        self._addresses = {
            name: addresses_of(watch, json.dumps([name, watch.filters], sort_keys=True, default=str))
            for name, watch in settings.watches.items()
        } | {ALERTS: addresses_of(settings.alerts)}
        self._memories: dict[str, WatchMemory] = {}
        self._upgraded: set[str] = set()
        self._running: dict[str, Future[None]] = {}
        # These are the write errors of publishers in this process, by job. A store that cannot be written cannot record
        # them.
        self.store_faults: dict[str, str | None] = {}
        is_default = catalog.url == str(data_path("store"))
        self._store_option = "" if is_default else f" --store {shlex.quote(address or catalog.url)}"

    def check(self) -> list[WatchResult]:
        """Run all the watches in parallel, so that a dead address holds up no other."""
        self._catalog.refresh()
        return in_parallel(self._check, self._names)

    def begin_checks(self, on_result: Callable[[WatchResult], None]) -> None:
        """Start all the watches without waiting. A watch that is still sending from its last run is left out."""
        self._catalog.refresh()
        for name in self._names:
            if name not in self._running or self._running[name].done():
                if ended := self._running.pop(name, None):
                    ended.result()  # This raises the last run's exception, so that a bug is not hidden.
                self._running[name] = start(partial(lambda name: on_result(self._check(name)), name))

    def test(self) -> list[WatchResult]:
        """Send each address a sample, with the watch's best match if it has one. Nothing is remembered."""
        results = in_parallel(self._test, self._names)
        if self._settings.heartbeat:
            results.append(_test_heartbeat(self._settings.heartbeat))
        return results

    def _test(self, name: str) -> WatchResult:
        result = WatchResult(_title(name))
        try:
            message: Message = self._sample(name) | {"id": f"test-{uuid.uuid4().hex}", "test": True}
        except CatalogError as error:
            return WatchResult(result.name, error=error)
        if not self._addresses[name]:
            return WatchResult(result.name, troubles=['It has no address to test. Give it a "webhook" or "notify".'])
        taken = []
        for address in self._addresses[name]:
            try:
                address.send(message | {"text": message["text"][: address.longest_text()]})
                taken.append(address.label)
            except SendError as error:
                result.troubles.append(f"{address.label} failed: {error}")
        result.text = f"{result.name}: " + (
            f"a sample went to {', '.join(taken)}" if taken else "no address took a sample"
        )
        return result

    def _sample(self, name: str) -> Message:
        if name == ALERTS:
            text = "gpuhunt-catalog: this is a test\nNews of providers will come here."
            return {"alert": "providers", "events": [], "text": text}
        arrivals = self._arrivals(name, WatchResult(name))
        message = arrivals.message(list(arrivals.offers)[:1], 2000)
        lines = message["text"].splitlines()[1:] or ["No offer passes its filters now."]
        return message | {"text": "\n".join([f"{name}: this is a test", *lines])}

    def _check(self, name: str) -> WatchResult:
        result = WatchResult(_title(name))
        try:
            news: News = self._alerts(result) if name == ALERTS else self._arrivals(name, result)
        except CatalogError as error:
            return WatchResult(result.name, error=error)
        memories: dict[Address | None, WatchMemory] = {}
        for address in (None, *self._addresses[name]):  # None is the terminal, or the log.
            try:
                memories[address] = self._memory(name, address, store_is_there=result.error is None)
            except SendError as error:
                result.troubles.append(f"{address and address.label} failed: {error}")

        def tell(address: Address | None) -> None:
            try:
                if address is None:
                    take_untold(news, memories[None], partial(setattr, result, "text"))
                elif trouble := deliver(news, address, memories[address]):
                    result.troubles.append(trouble)
            except StoreError as error:
                result.error = result.error or error

        try:
            if name not in self._upgraded and not result.troubles and not result.error:
                upgrade(self._shared or self._own, name, memories)
                self._upgraded.add(name)
        except StoreError as error:
            result.error = error
        if name == ALERTS or not result.error:
            in_parallel(tell, list(memories))
        return result

    def _memory(self, name: str, address: Address | None, *, store_is_there: bool) -> WatchMemory:
        """Return the record of what an address has been told.

        Each set of filters and each address has a file of its own.
        """
        watch = self._settings.watches.get(name)
        printed = f"printed-{store_digest(f'://{watch.filters}' if watch else '://')}"
        key = f"watches/{name}.{address.mark if address else printed}.json.gz"
        # An alert must go out when the store is gone or full, so this machine's own data stands in for the store.
        places: list[Blobs] = [self._shared] if self._shared and store_is_there else []
        places += [self._own] if name == ALERTS or not places else []
        memory = self._memories.setdefault(key, WatchMemory(places, key))
        memory.places = places
        return memory

    def _alerts(self, result: WatchResult) -> Alerts:
        healths, fault = None, next(filter(None, self.store_faults.copy().values()), None)
        try:
            healths = self._catalog.status()
        except CatalogError as error:
            result.error = error
            fault = fault if isinstance(error, NotPublishedError) else str(error)
        return Alerts(healths, fault, now(), self._store_option)

    def _arrivals(self, name: str, result: WatchResult) -> Arrivals:
        watch = self._settings.watches[name]
        offers = matches_of(self._catalog, watch.filters)
        result.notes += [
            *offers.notes(),
            *([] if self._addresses[name] else ["It has no address, and is only printed."]),
        ]
        if self._shared and offers.sources and all(source.error for source in offers.sources.values()):
            # No offer can have arrived, and a write could land in the empty mount point of a disk that was unmounted.
            raise StoreError(next(iter(offers.sources.values())).error)
        return Arrivals(name, offers, watch.quiet, self._command_for)

    def _command_for(self, offer: Offer) -> str:
        return best_launch(offer).command + self._store_option


def _title(name: str) -> str:
    return "alerts" if name == ALERTS else f"watch {name}"


def _test_heartbeat(written: str) -> WatchResult:
    try:
        Address("heartbeat", written).url()
    except SendError as error:
        return WatchResult("heartbeat", troubles=[str(error)])
    return WatchResult("heartbeat", notes=["not called, since that would pass for a run that published"])


def beat(settings: Settings) -> str | None:
    """Call the heartbeat, if there is one, and return what went wrong."""
    try:
        if settings.heartbeat:
            request("GET", Address("heartbeat", settings.heartbeat).url())
    except SendError as error:
        return f"heartbeat failed: {error}"
    return None
