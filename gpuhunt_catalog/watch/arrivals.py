"""Which offers have begun to match a watch, and the message that tells of them."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from ..catalog.results import Offers
from ..model.offer import Offer, gpu_label, percent, place_label, record_of
from ..model.times import spoken, to_ms
from ..model.words import count, money
from .outbox import Message, State
from .text import plain

MOST_LINES = 6  # Discord takes 2,000 characters.


def arrivals(offers: Offers, seen: State, quiet: timedelta) -> list[Offer]:
    """`seen` holds each provider's matching ids, and when each offer was last told. It is brought up to date."""
    now, earlier = to_ms(offers.as_of), seen.get("matching", {})
    # A provider that cannot be read has neither lost its offers nor got new ones.
    unread = {name for name, source in offers.sources.items() if source.error}
    matches = [each for each in offers if each.stock != "sold_out" and not each.stale and each.provider not in unread]
    matching = {name: ids for name, ids in earlier.items() if name in unread}
    for offer in matches:
        matching.setdefault(offer.provider, []).append(offer.id)

    told = {each: at for each, at in seen.get("told", {}).items() if abs(now - at) < quiet.total_seconds() * 1000}
    known = {each for ids in earlier.values() for each in ids} | told.keys()
    arrived = [offer for offer in matches if offer.id not in known]
    seen["matching"] = {name: sorted(ids) for name, ids in sorted(matching.items())}
    seen["told"] = told | {offer.id: now for offer in arrived}
    return arrived


def message_of(name: str, offers: Sequence[Offer], among: Offers, command_for: Callable[[Offer], str]) -> Message:
    now = among.as_of
    lines = [f"{name}: {count(len(offers), 'offer')} now {'match' if offers[1:] else 'matches'}"]
    for offer in offers[:MOST_LINES]:
        stock = "stock unknown" if offer.chance is None else f"{percent(offer.chance)} chance"
        what = plain(f"{gpu_label(offer)}, {place_label(offer)}", 90)
        stock = stock.replace(">", "over ").replace("<", "under ")  # Those signs are markup in a chat.
        lines.append(f"{what}, {money(offer.price)}/h, {stock}, checked {spoken(now - offer.checked_at)} ago")
        lines.append(f"  {command_for(offer)}")
    if dearer := offers[MOST_LINES:]:
        lines.append(f"And {len(dearer):,} more, from {money(dearer[0].price)}/h.")
    if offers and any(source.sample for source in among.sources.values()):
        lines.append("Sample data: these offers are made up.")
    return {"watch": name, "offers": list(map(record_of, offers)), "text": "\n".join(lines)}
