"""This module builds the messages of a watch, which list the offers that have begun to match its filters."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

from ..catalog.reader.results import Offers
from ..model.offer import Offer, can_be_rented, gpu_label, percent, place_label, record_of
from ..model.times import iso, spoken, to_ms
from ..model.words import count, money
from .delivery import Message, first_that_fits
from .memory import State
from .text import plain

MOST_LINES = 6  # The text of a message describes at most this many offers.
MOST_BYTES = 64_000  # This limits the offers in one POST. Common servers refuse a body of over 100 kB.


class Arrivals:
    """This class works out which of a watch's matching offers are new to an address, and writes their message.

    It implements `News`, with offers' ids as the keys. For each address it stores the ids that are known to be
    `matching`, by provider, and the time at which each id was last `told`.
    """

    def __init__(self, name: str, offers: Offers, quiet: timedelta, command_for: Callable[[Offer], str]) -> None:
        self._name, self._answer, self._quiet, self._command_for = name, offers, quiet, command_for
        # A provider that cannot be read has neither lost its offers nor got new ones.
        self._unread = {provider for provider, source in offers.sources.items() if source.error}
        self.offers = {
            offer.id: offer
            for offer in offers
            if can_be_rented(offer)
            and offer.stock != "sold_out"
            and not offer.stale
            and offer.provider not in self._unread
        }

    def untold(self, seen: State) -> list[str]:
        """Forget the offers that no longer match, and return the ids of the matches that are new to the address."""
        now, quiet = to_ms(self._answer.as_of), self._quiet / timedelta(milliseconds=1)
        seen["matching"] = {
            provider: [offer for offer in ids if provider in self._unread or offer in self.offers]
            for provider, ids in seen.get("matching", {}).items()
        }
        # An offer that comes back within its quiet time stays out of `matching`, so it is announced when that time
        # ends.
        seen["told"] = {offer: at for offer, at in seen.get("told", {}).items() if abs(now - at) < quiet}
        known = {offer for ids in seen["matching"].values() for offer in ids} | seen["told"].keys()
        return [offer for offer in self.offers if offer not in known]

    def mark_told(self, keys: Sequence[str], seen: State) -> None:
        """Record in `seen` that the address has been told of these offers."""
        for key in keys:
            seen["matching"].setdefault(self.offers[key].provider, []).append(key)
            seen["told"][key] = to_ms(self._answer.as_of)

    def batches(self, keys: Sequence[str], *, with_data: bool) -> Iterator[Sequence[str]]:
        """Split the offers into batches of at most `MOST_BYTES` of data. Text alone needs only one batch."""
        start = size = 0
        for number, key in enumerate(keys if with_data else ()):
            own = len(json.dumps(record_of(self.offers[key]), default=iso))
            if size + own > MOST_BYTES and number > start:
                yield keys[start:number]
                start, size = number, 0
            size += own
        yield keys[start:]

    def message(self, keys: Sequence[str], longest: int) -> Message:
        """Return the message for these offers, describing as many as fit in `longest` characters."""
        offers = [self.offers[key] for key in keys]
        described = [self._describe(offer) for offer in offers[:MOST_LINES]]
        texts = (self._text(offers, described[:shown]) for shown in range(len(described), -1, -1))
        return {"watch": self._name, "offers": list(map(record_of, offers)), "text": first_that_fits(texts, longest)}

    def _text(self, offers: Sequence[Offer], described: Sequence[str]) -> str:
        lines = [f"{self._name}: {count(len(offers), 'offer')} now {'matches' if len(offers) == 1 else 'match'}"]
        lines += described
        if rest := offers[len(described) :]:
            lowest = money(min(offer.price for offer in rest))
            lines.append(f"And {len(rest):,} more, from {lowest}/h." if described else f"From {lowest}/h.")
        if offers and any(source.sample for source in self._answer.sources.values()):
            lines.append("Sample data: these offers are made up.")
        return "\n".join(lines)

    def _describe(self, offer: Offer) -> str:
        stock = "stock unknown" if offer.chance is None else f"{percent(offer.chance)} chance"
        stock = stock.replace(">", "over ").replace("<", "under ")  # Those signs are markup in a chat.
        what = plain(f"{gpu_label(offer)}, {place_label(offer)}", 90)
        age = spoken(self._answer.as_of - offer.checked_at)
        return f"{what}, {money(offer.price)}/h, {stock}, checked {age} ago\n  {self._command_for(offer)}"
