"""One look at the catalog, for every configured watch and for the operator's alerts."""

import shlex
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from ..catalog.api import Catalog
from ..launch.commands import render_command
from ..model.errors import CatalogError
from ..model.offer import Offer
from ..model.times import now
from ..settings import Addresses, Settings, data_path, store_digest
from ..store.blobs import Blobs, open_blobs
from ..store.directory import DirectoryBlobs
from ..threads import side_by_side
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


class Watcher:
    def __init__(self, catalog: Catalog, settings: Settings, *, shared: bool) -> None:
        """With `shared`, it remembers in the store, for machines that keep nothing. Otherwise in this user's data."""
        self._catalog, self._settings = catalog, settings
        own = data_path("watching") / store_digest(catalog.url)
        self._blobs: Blobs = open_blobs(settings.store, settings.s3) if shared else DirectoryBlobs(own)

    def look(self) -> list[Look]:
        """Side by side, so that a dead address holds up no other."""
        self._catalog.refresh()
        looks: list[Callable[[], Look]] = [partial(self._watch, name) for name in self._settings.watches]
        if addresses_of(self._settings.alerts):
            looks.append(self._alert)
        return side_by_side(lambda look: look(), looks)

    def test(self) -> list[Look]:
        """Send each address a sample, with a watch's best match if it has one. Nothing is remembered."""

        def of_watch(name: str) -> tuple[str, Addresses, Message]:
            watch = self._settings.watches[name]
            offers = self._catalog.query(**watch.filters, limit=1)
            message = message_of(name, list(offers), offers.as_of, self._command_for)
            lines = message["text"].splitlines()[1:] or ["No offer passes its filters now."]
            return f"watch {name}", watch, message | {"text": "\n".join([f"{name}: this is a test", *lines])}

        def send(sample: tuple[str, Addresses, Message]) -> Look:
            title, section, message = sample
            taken, troubles = [], []
            for address in addresses_of(section):
                try:
                    address.send(message | {"id": f"test-{uuid.uuid4().hex}", "test": True})
                    taken.append(address.label)
                except SendError as error:
                    troubles.append(f"{address.label} failed: {error}")
            text = f"{title}: a sample went to {', '.join(taken)}" if taken else f"{title} has no address that works"
            return Look(title, text, troubles)

        samples = list(map(of_watch, self._settings.watches))
        if addresses_of(self._settings.alerts):
            text = "gpuhunt-catalog: this is a test\nNews of providers will come here."
            samples.append(("alerts", self._settings.alerts, {"alert": "providers", "events": [], "text": text}))
        return side_by_side(send, samples)

    def _watch(self, name: str) -> Look:
        watch = self._settings.watches[name]

        def read() -> Callable[[State], Message | None]:
            offers = self._catalog.query(**watch.filters)

            def look(seen: State) -> Message | None:
                arrived = arrivals(offers, seen, watch.quiet)
                return message_of(name, arrived, offers.as_of, self._command_for) if arrived else None

            return look

        return self._run(f"watch {name}", name, watch, read)

    def _alert(self) -> Look:
        def read() -> Callable[[State], Message | None]:
            return partial(alert_of, self._catalog.status(), now=now())

        return self._run("alerts", ALERTS, self._settings.alerts, read)

    def _run(
        self, title: str, name: str, section: Addresses, read: Callable[[], Callable[[State], Message | None]]
    ) -> Look:
        """What waits from earlier looks is sent even if this one fails."""
        outbox, result = Outbox(self._blobs, name, addresses_of(section)), Look(title)
        try:
            look = read()
        except CatalogError as error:
            look, result = (lambda seen: None), replace(result, error=error)
        try:
            message = outbox.record(look, now())
            result = replace(result, text=message["text"] if message else None)
            return replace(result, troubles=outbox.deliver(now()))
        except CatalogError as error:
            return replace(result, error=result.error or error)

    def _command_for(self, offer: Offer) -> str:
        is_default = self._catalog.url == str(data_path("store"))
        return render_command(offer) + ("" if is_default else f" --store {shlex.quote(self._catalog.url)}")


def beat(settings: Settings) -> str | None:
    """Call the heartbeat, if there is one. Gives what went wrong."""
    try:
        if settings.heartbeat:
            request("GET", Address("heartbeat", settings.heartbeat).url())
    except SendError as error:
        return f"heartbeat failed: {error}"
    return None
