"""One look at the catalog, for every configured watch and for the operator's alerts."""

import os
import shlex
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ..catalog.api import Catalog
from ..catalog.results import Offers
from ..launch.commands import render_command
from ..model.errors import CatalogError, UsageError
from ..model.offer import Offer
from ..model.times import now
from ..settings import Addresses, Settings, data_path, expanded, store_digest
from ..store.blobs import open_blobs
from ..store.directory import DirectoryBlobs
from ..threads import side_by_side, start
from .addresses import Address, SendError, addresses_of, request
from .alerts import alert_of
from .arrivals import arrivals, message_of
from .outbox import Message, Outbox, State

ALERTS = "_alerts"  # No watch's name begins so.


@dataclass(frozen=True)
class Look:
    name: str  # "watch h100", or "alerts".
    text: str | None = None  # What it had to tell.
    troubles: list[str] = field(default_factory=list)
    error: CatalogError | None = None  # Why it could not look.
    notes: list[str] = field(default_factory=list)


class Watcher:
    def __init__(self, catalog: Catalog, settings: Settings, config: str | None, *, shared: bool) -> None:
        """With `shared`, it remembers in the store, for machines that keep nothing.

        Otherwise it does so in this user's data, apart for each store and configuration.
        """
        self._catalog, self._settings = catalog, settings
        path = expanded(config or os.environ.get("CATALOG_CONFIG", ""))
        # The file itself may be a link that is pointed anew at each edit.
        config = (path.parent.resolve() / path.name).as_uri()
        own = data_path("watching") / f"{store_digest(catalog.url)}-{store_digest(config)}"
        blobs = open_blobs(settings.store, settings.s3) if shared else DirectoryBlobs(own)
        sections: dict[str, Addresses] = {**settings.watches}
        if addresses_of(settings.alerts):
            sections[ALERTS] = settings.alerts
        self._outboxes = {name: Outbox(blobs, name, addresses_of(section)) for name, section in sections.items()}
        self._running: dict[str, Future[None]] = {}
        is_default = catalog.url == str(data_path("store"))
        self._store_option = "" if is_default else f" --store {shlex.quote(catalog.url)}"

    def look(self) -> list[Look]:
        """Side by side, so that a dead address holds up no other."""
        self._catalog.refresh()
        return side_by_side(self._look, list(self._outboxes))

    def begin_looking(self, on_look: Callable[[Look], None]) -> None:
        """Without waiting. A watch that is still sending from its last look sits this one out."""
        self._catalog.refresh()
        for name in self._outboxes:
            if name not in self._running or self._running[name].done():
                if ended := self._running.pop(name, None):
                    ended.result()  # A bug must not pass in silence.
                self._running[name] = start(partial(lambda name: on_look(self._look(name)), name))

    def test(self) -> list[Look]:
        """Send each address a sample, with a watch's best match if it has one. Nothing is remembered."""
        looks = side_by_side(self._test, list(self._outboxes))
        if self._settings.heartbeat:
            looks.append(_test_heartbeat(self._settings.heartbeat))
        return looks

    def _test(self, name: str) -> Look:
        try:
            message = self._sample(name) | {"id": f"test-{uuid.uuid4().hex}", "test": True}
        except CatalogError as error:
            return Look(_title(name), error=error)
        addresses = addresses_of(self._settings.watches.get(name, self._settings.alerts))
        if not addresses:
            return Look(_title(name), troubles=['It has no address to test. Give it a "webhook" or "notify".'])
        taken, troubles = [], []
        for address in addresses:
            try:
                address.send(message)
                taken.append(address.label)
            except SendError as error:
                troubles.append(f"{address.label} failed: {error}")
        text = f"a sample went to {', '.join(taken)}" if taken else "no address took a sample"
        return Look(_title(name), f"{_title(name)}: {text}", troubles)

    def _sample(self, name: str) -> Message:
        if name == ALERTS:
            text = "gpuhunt-catalog: this is a test\nNews of providers will come here."
            return {"alert": "providers", "events": [], "text": text}
        offers = self._matches(name)
        message = message_of(name, list(offers[:1]), offers, self._command_for)
        lines = message["text"].splitlines()[1:] or ["No offer passes its filters now."]
        return message | {"text": "\n".join([f"{name}: this is a test", *lines])}

    def _look(self, name: str) -> Look:
        """What waits from earlier looks is sent even if this one fails."""
        outbox, result = self._outboxes[name], Look(_title(name))
        look: Callable[[State], Message | None] = lambda seen: None  # noqa: E731
        try:
            if name == ALERTS:
                look = partial(alert_of, self._catalog.status(), now=now(), options=self._store_option)
            else:
                offers = self._matches(name)
                look = partial(self._arrived, name, offers)
                unheard = (
                    [] if addresses_of(self._settings.watches[name]) else ["It has no address, and is only printed."]
                )
                result = replace(result, notes=[*offers.notes(), *unheard])
        except CatalogError as error:
            result = replace(result, error=error)
        try:
            message = outbox.record(look, now())
            result = replace(result, text=message["text"] if message else None)
            return replace(result, troubles=outbox.deliver(now()))
        except CatalogError as error:
            return replace(result, error=result.error or error)

    def _matches(self, name: str) -> Offers:
        filters = self._settings.watches[name].filters
        for alternative in filters.get("any_of", ()):
            self._checked(alternative)
        return self._checked(filters)

    def _checked(self, filters: Mapping[str, Any]) -> Offers:
        """A query only notes a cloud or an instance that it lacks. Here a near miss would never fire."""
        offers = self._catalog.query(**filters)
        for note in offers.notes() if not offers else ():
            if note.startswith("No offer here runs on") and "Did you mean" in note:
                raise UsageError(note)
            if note.startswith("No instance here") and "Did you mean" in note:
                raise UsageError(f"{note} To wait for a name that is yet to come, end it with *.")
        return offers

    def _arrived(self, name: str, offers: Offers, seen: State) -> Message | None:
        arrived = arrivals(offers, seen, self._settings.watches[name].quiet)
        return message_of(name, arrived, offers, self._command_for) if arrived else None

    def _command_for(self, offer: Offer) -> str:
        return render_command(offer) + self._store_option


def _title(name: str) -> str:
    return "alerts" if name == ALERTS else f"watch {name}"


def _test_heartbeat(written: str) -> Look:
    try:
        Address("heartbeat", written).url()
    except SendError as error:
        return Look("heartbeat", troubles=[str(error)])
    return Look("heartbeat", notes=["not called, since that would pass for a run that published"])


def beat(settings: Settings) -> str | None:
    """Call the heartbeat, if there is one. Gives what went wrong."""
    try:
        if settings.heartbeat:
            request("GET", Address("heartbeat", settings.heartbeat).url())
    except SendError as error:
        return f"heartbeat failed: {error}"
    return None
