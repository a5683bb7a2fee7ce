"""This module builds the operator's alerts about the troubles of each provider and of the store itself."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from ..catalog.reader.health import Health
from ..model.times import spoken
from ..model.words import some
from .delivery import Message, first_that_fits
from .memory import State
from .text import plain

STORE = "the store"  # This replaces the provider's name in the store's own events. No provider's name has a space.

_VERBS = {
    "stale": "is stale",
    "failing": "is failing",
    "held": "is held",
    "implausible": "has implausible prices",
    "damaged": "has damaged files",
    "unreadable": "cannot be read",
    "recovered": "has recovered",
}


class Alerts:
    """This class works out which of the providers' troubles are new to an address, and writes their message.

    It implements `News`, with keys such as `stale runpod`. For each address it stores the troubles that were reported.
    """

    def __init__(self, healths: Sequence[Health] | None, store_fault: str | None, now: datetime, options: str) -> None:
        """Collect the troubles. `healths` is None if the store cannot be read. `options` ends any advised command."""
        self._troubles = {health.provider: _troubles(health, now) for health in healths or ()}
        self._troubles[STORE] = {"failing": _cause(store_fault)} if store_fault else {}
        self._all_read, self._options = healths is not None, options

    def untold(self, seen: State) -> list[str]:
        """Forget the troubles that have ended, and return the keys of new troubles and of recoveries."""
        for provider in seen.keys() - self._troubles.keys() if self._all_read else ():
            del seen[provider]  # The provider was removed from the store.
        keys = []
        for provider, troubles in self._troubles.items():
            told = seen.get(provider, [])
            keys += [f"{event} {provider}" for event in troubles if event not in told]
            if told and not troubles:
                keys.append(f"recovered {provider}")
            # A provider that cannot be read may still have the troubles that it had.
            elif "unreadable" not in troubles and (lasting := [event for event in told if event in troubles]):
                seen[provider] = lasting
        return keys

    def mark_told(self, keys: Sequence[str], seen: State) -> None:
        """Record in `seen` that the address has been told of these events."""
        for event, provider in (key.split(" ", 1) for key in keys):
            told = seen.pop(provider, [])
            if event != "recovered":
                seen[provider] = sorted({*told, event})

    def batches(self, keys: Sequence[str], *, with_data: bool) -> Iterator[Sequence[str]]:
        """Yield all the events as one batch, because they always go in one message."""
        yield keys

    def message(self, keys: Sequence[str], longest: int) -> Message:
        """Return the message for these events, with as much detail as fits in `longest` characters."""
        events = [
            {"provider": provider, "event": event, "detail": self._troubles[provider].get(event, "all is well again")}
            for event, provider in (key.split(" ", 1) for key in keys)
        ]
        texts = (self._text(events, detailed) for detailed in range(len(events), -2, -1))
        return {"alert": "providers", "events": events, "text": first_that_fits(texts, longest)}

    def _text(self, events: Sequence[Mapping[str, str]], detailed: int) -> str:
        """Return a text that describes the first `detailed` events, and only names the providers of the rest.

        If `detailed` is -1, the text names at most two providers for each kind of event.
        """
        lines = ["gpuhunt-catalog: news of providers"]
        lines += [f"{e['provider']} {_VERBS[e['event']]}: {e['detail']}" for e in events[: max(detailed, 0)]]
        others: dict[str, list[str]] = {}
        for event in events[max(detailed, 0) :]:
            others.setdefault(event["event"], []).append(event["provider"])
        lines += [f"{kind}: {some(names, 2 if detailed < 0 else len(names))}" for kind, names in others.items()]
        troubled = list(dict.fromkeys(event["provider"] for event in events if event["event"] != "recovered"))
        if troubled:
            named = [] if len(troubled) > 3 or STORE in troubled else troubled
            lines.append(f"For the way out: {' '.join(['catalog doctor', *named])}{self._options}")
        return "\n".join(lines)


def _cause(error: str | None) -> str:
    """Return an error without the command that it advises, because that command would lack the --store option."""
    return plain(re.split(r"[.;] [^.;`]*`", error or "")[0], 160)


def _troubles(health: Health, now: datetime) -> dict[str, str]:
    if health.unreadable:
        return {"unreadable": "its files in the store are damaged, or out of reach"}
    cause, troubles = _cause(health.error), {}
    because = f"; {cause}" if cause else ""
    # An imported list is never polled, so its age is not a trouble.
    if health.stale and health.checked_at and not health.imported:
        troubles["stale"] = f"last checked {spoken(now - health.checked_at)} ago{because}"
    elif health.parts_stale and health.failing_since:
        troubles["failing"] = f"some of its parts were last checked {spoken(now - health.failing_since)} ago{because}"
    elif health.error and not health.version and not health.held:
        troubles["failing"] = f"no poll has been published yet{because}"
    if health.held:
        troubles["held"] = cause or "a guard holds its polls"
    if health.implausible:
        troubles["implausible"] = f"set aside {plain(some(health.implausible, 3, '; ').replace('$', 'USD '), 300)}"
    if health.damage:
        troubles["damaged"] = "they cannot be rebuilt without you, and nothing of it is pruned until then"
    return troubles
