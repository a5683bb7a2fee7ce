"""This module describes an offer's fields and fees in words, for `catalog show` and the web page."""

import json
import math
from collections.abc import Iterator, Mapping
from datetime import datetime

from ..model.fees import FEE_COLUMNS, FROM_API, FeeDetail
from ..model.gpu_speed import card_speeds
from ..model.offer import Offer, percent
from ..model.times import iso
from ..model.words import money
from .plan.formulas import hours_to_pay_off
from .reader.fields import FIELDS

_FEE_OF_COLUMN = {column: fee for fee, column in FEE_COLUMNS.items()}
_FOLLOWED_BY = {"gpu_memory": ["speed"], "chance": ["back within 6 h"]}
DESCRIBED = tuple(name for field in FIELDS if field != "fee_details" for name in (field, *_FOLLOWED_BY.get(field, ())))
_UNITS = {"gpu_memory": " GB", "memory": " GB", "disk_size": " GB", "fabric_gbps": " Gbit/s"}
# For these fields, null means something other than "unknown".
_NULL_MEANS = {
    "disk_size": "chosen at launch, or unknown",
    "last_in_stock": "never seen",
    "terms": "none known",
    "fabric": "none known",
}
_LEFT_OUT_IF_NULL = {
    "cloud",
    "native_key",
    "zone",
    "tier",
    "continent",
    "gpu_variant",
    "price_per_gpu",
    "fabric_gbps",
    "interruption",
    "reported",
    "fit",
}


def describe(offer: Offer, name: str) -> list[str]:
    """Return the lines that describe one of `DESCRIBED`. There is no line where the field does not apply."""
    if name == "speed":
        return [_speed(offer)] if offer.gpu_count else []
    if name == "back within 6 h":
        back = offer.chance_within("6h") if offer.stock == "sold_out" else None
        return [] if back is None else [percent(back)]
    value, fee = getattr(offer, name), _FEE_OF_COLUMN.get(name)
    if fee and (value is not None or (fee == "billing" and fee in (offer.fee_details or {}))):
        return list(_fee_lines(offer, fee))
    return [] if value is None and name in _LEFT_OUT_IF_NULL else [_text(offer, name)]


def depends_on(name: str) -> tuple[str, ...]:
    """Return the fields that decide a description, so that offers that agree in those fields can share it."""
    if name == "speed":
        return "gpu_name", "gpu_variant", "gpu_memory", "gpu_count"
    if name in _FEE_OF_COLUMN:
        return name, "fee_details", "spot", "checked_at", *(["price"] if name == "terms" else [])
    return (name,)


def _strip(week: str) -> str:
    def mark(hours: str) -> str:
        free, seen = hours.count("y"), len(hours) - hours.count(".")
        return "·" if not seen else "_" if not free else "▂▄▆█"[(4 * free - 1) // seen]

    return "".join(mark(week[start : start + 12]) for start in range(0, len(week), 12))


def _speed(offer: Offer) -> str:
    cards = card_speeds(offer.gpu_name, offer.gpu_variant, offer.gpu_memory, offer.gpu_count)
    if not cards:
        return "unknown"
    bandwidth = f" and {cards[0].bandwidth:,g} GB/s" if cards[0].bandwidth else ""
    return f"{'at least ' if len(cards) > 1 else ''}{cards[0].tflops:,g} TFLOPS{bandwidth} for a whole card, on paper"


def _text(offer: Offer, name: str) -> str:
    value = getattr(offer, name)
    if value is None:
        return _NULL_MEANS.get(name, "unknown")
    if name in ("price", "price_per_gpu", "list_price"):
        return f"{money(value)} an hour"
    if name == "chance":
        return percent(value)
    if name == "week":
        return f"{_strip(value)} (each mark is 12 hours: a bar is in stock, _ is sold out, and a dot is not seen)"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    if isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False) if value else "none"
    return f"{value}{_UNITS.get(name, '')}"


def _fee_lines(offer: Offer, fee: str) -> Iterator[str]:
    """Yield lines with the fee's figure and its rules. The last line names the source."""
    detail = (offer.fee_details or {}).get(fee, FeeDetail())
    if fee == "terms":
        yield from (_term(months, price, offer.price) for months, price in (offer.terms or {}).items())
    else:
        yield "; ".join(_figures(offer, fee, getattr(offer, FEE_COLUMNS[fee]), detail))
    if "estimate" in detail:
        yield f"an estimate: {detail['estimate']}"
    source = detail.get("source", "the imported list")
    # What has no date of its own came with the offer.
    day = f"{offer.checked_at:%Y-%m-%d}" if source == FROM_API or "source" not in detail else "undated"
    yield f"from {source}, {detail.get('date', day)}"


def _term(months: int, price: float, on_demand: float) -> str:
    hours = hours_to_pay_off(months, price, on_demand)
    pays = "never pays" if hours is None else f"pays from {math.ceil(round(hours, 6)):,} hours of use"
    return f"{months}mo: {money(price)} an hour, which {pays}"


def _figures(offer: Offer, fee: str, figure: float | None, detail: FeeDetail) -> Iterator[str]:
    if fee == "billing":
        if figure is not None:
            yield f"{figure:,g} s"
    elif figure is not None:
        yield f"{money(figure)} a GB" + (" a month" if fee in ("disk", "volume") else "") if figure else "free"
    for start, price in detail.get("tiers", ()):
        yield f"{money(price)} from {start:,g} GB"
    if "free" in detail:
        yield f"{detail['free']:,g} GB a month are free for an account"
    if "included" in detail:
        yield f"{detail['included']:,g} GB a month are included, by the hour"
    if "minimum" in detail:
        yield f"at least {detail['minimum']:,g} s are billed"
    if "month_hours" in detail and fee != "egress":
        yield f"at most {detail['month_hours']:,.0f} hours a month are billed"
    if "setup" in detail:
        yield f"{money(detail['setup'])} for each order"
    if "sustained" in detail and not offer.spot:
        yield f"up to {1 - sum(detail['sustained']) / len(detail['sustained']):.0%} off for a whole month of use"
    for hours, price in detail.get("up_to", ()):
        yield f"{money(price)} an hour for up to {hours:,g} hours"
    if "most_per_vcpu" in detail:
        yield f"up to {detail['most_per_vcpu']:,g} GB for each vCPU"
    if "most" in detail:
        yield f"up to {detail['most']:,.0f} GB"
