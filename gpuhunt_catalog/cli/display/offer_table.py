"""This module defines the columns of a table of offers."""

from collections.abc import Sequence
from datetime import datetime

from ...model.gpu_speed import machine_speed
from ...model.listing import ESTIMATED_PRICE, EXTRAS_MAY_APPLY, NOT_OFFERED, RACK_ONLY, SIZED_AT_LAUNCH, TYPICAL_SPECS
from ...model.offer import Offer, gpu_label, percent
from ...model.words import count, money
from .output import ago
from .table import Cell, Column

_YARDSTICK = ("H100", "SXM", 80, 1)
_STOCK = {"in_stock": ("in stock", "green"), "sold_out": ("sold out", "dim"), "unknown": ("unknown", "")}
_UNRENTABLE = {NOT_OFFERED: "not offered", RACK_ONLY: "rack only"}


def seller(provider: str, cloud: str | None, tier: str | None, spot: bool) -> str:
    """Return who sells an offer, and on what terms. `secure` is left out, since a data center is the usual case."""
    resold = cloud if cloud and not provider.startswith(cloud) else None
    words = ["/".join(filter(None, [provider, resold])), tier if tier != "secure" else None, "spot" if spot else None]
    return " ".join(filter(None, words))


def naming_columns() -> list[Column[Offer]]:
    """Return the columns that say which offer a row is."""
    return [
        Column("ID", lambda offer: (offer.id, "dim")),
        Column("GPU", lambda offer: (gpu_label(offer), "bold")),
        Column("PROVIDER", lambda offer: seller(offer.provider, offer.cloud, offer.tier, offer.spot)),
        Column("REGION", lambda offer: offer.zone or offer.region or offer.country, drop_order=1),
    ]


def fit_columns(offers: Sequence[Offer]) -> list[Column[Offer]]:
    """Return the columns on how a model fits, if one was asked for. Memory is over all the GPUs that are used."""
    if (first := offers[0].fit) is None:
        return []

    def memory(offer: Offer) -> Cell:
        fit = offer.fit or first
        sizes = (fit["memory_least"], fit["memory_needed"], fit["memory_usable"])
        least, needed, usable = (size and f"{size * fit['gpus']:,.0f}" for size in sizes)
        text = f"{f'{least}-' if least else ''}{needed} of {usable}GB"
        return (f"tight, {text}", "yellow") if fit["tight"] else text

    columns = [Column[Offer]("MEMORY", memory, right=True)]
    if any((offer.fit or first)["gpus"] != offer.gpu_count for offer in offers):
        uses = Column[Offer]("USES", lambda offer: count((offer.fit or first)["gpus"], "GPU"), right=True, drop_order=3)
        columns.insert(0, uses)
    requests = Column[Offer](
        "REQUESTS", lambda offer: f"{(offer.fit or first)['requests']:,}", right=True, drop_order=2
    )
    return [*columns, requests] if first["requests"] else columns


def stock_columns(now: datetime) -> list[Column[Offer]]:
    """Return the columns on an offer's stock, chance and age."""
    return [
        Column("STOCK", stock_cell),
        Column("CHANCE", _chance, right=True, drop_order=4),
        Column("CHECKED", lambda offer: _age(offer, now), drop_order=5),
    ]


def detail_columns() -> list[Column[Offer]]:
    """Return the columns on an offer's machine, which only `--wide` shows."""
    return [
        Column("INSTANCE", lambda offer: offer.instance_name, wide=True),
        Column("VCPUS", lambda offer: _size(offer, offer.cpu, ""), right=True, wide=True),
        Column("RAM", lambda offer: _size(offer, offer.memory, "GB"), right=True, wide=True),
        Column("DISK", lambda offer: (offer.disk_size and f"{offer.disk_size:,.0f}GB") or None, right=True, wide=True),
        Column("VOLUMES", lambda offer: yes_or_no(offer.network_volumes), wide=True),
        Column("FREE", lambda offer: f"{offer.stock_count:,g}" if offer.stock_count else None, right=True, wide=True),
        Column("PAST WEEK", lambda offer: past_week(offer.hours_in_stock, offer.hours_observed), right=True, wide=True),
        Column("BACK IN 6H", _chance_of_return, right=True, wide=True),
        Column("RECLAIMED", lambda offer: offer.interruption, right=True, wide=True),
    ]


def offer_columns(
    offers: Sequence[Offer], now: datetime, *, sort: str = "price", disk_asked: bool = False
) -> list[Column[Offer]]:
    """Return the columns of `catalog query`."""

    def price(offer: Offer) -> Cell:
        more = EXTRAS_MAY_APPLY in offer.flags or (disk_asked and offer.disk_size is None)
        return ("about " if ESTIMATED_PRICE in offer.flags else "from " if more else "") + money(offer.price), "bold"

    def per_gpu(offer: Offer) -> Cell:
        return money(offer.price_per_gpu) if offer.price_per_gpu is not None else None

    sorted_by_it, same_count = sort == "price-per-gpu", len({offer.gpu_count for offer in offers}) == 1
    return [
        *naming_columns(),
        *fit_columns(offers),
        Column("PRICE/H", price, right=True),
        Column(
            "PER GPU", per_gpu, right=True, drop_order=0 if sorted_by_it else 6, wide=same_count and not sorted_by_it
        ),
        *([Column("PER H100", _per_yardstick, right=True)] if sort == "price-performance" else []),
        *stock_columns(now),
        *detail_columns(),
    ]


def stock_cell(offer: Offer) -> Cell:
    """Return an offer's stock in words, with its colour."""
    if offer.retired:
        return "retired", "dim"
    if offer.reported:
        return "reported", "yellow"
    if words := [word for flag, word in _UNRENTABLE.items() if flag in offer.flags]:
        return words[0], "yellow"
    return ("stale", "yellow") if offer.stale and offer.stock == "in_stock" else _STOCK[offer.stock]


def yes_or_no(value: bool | None) -> str:
    """Return `yes`, `no` or `unknown`."""
    return {True: "yes", False: "no", None: "unknown"}[value]


def past_week(hours_in_stock: int | None, hours_observed: int | None) -> str | None:
    """Return the hours in stock and the hours observed, as in `31 of 160h`."""
    return f"{hours_in_stock} of {hours_observed}h" if hours_observed else None


def _chance(offer: Offer) -> Cell:
    """Return an offer's chance. A chance is never shown as 0% or 100%, because nothing is certain."""
    return None if offer.chance is None or offer.retired else f"{min(max(offer.chance, 0.01), 0.99):.0%}"


def _age(offer: Offer, now: datetime) -> Cell:
    if offer.live:
        return "live", "cyan"
    return ago(offer.checked_at, now), "yellow" if offer.stale else "dim"


def _size(offer: Offer, size: float | None, unit: str) -> Cell:
    if not size:
        return "your choice" if SIZED_AT_LAUNCH in offer.flags else None
    return f"{'about ' if TYPICAL_SPECS in offer.flags else ''}{round(size, 1 if size < 100 else 0):g}{unit}"


def _per_yardstick(offer: Offer) -> Cell:
    """Return the price of one H100 SXM's speed at training."""
    speed = machine_speed(offer.gpu_name, offer.gpu_variant, offer.gpu_memory, offer.gpu_count, "train")
    return money(offer.price / speed * (machine_speed(*_YARDSTICK, "train") or 0)) if speed else "unknown"


def _chance_of_return(offer: Offer) -> Cell:
    back = offer.chance_within("6h") if offer.stock == "sold_out" and not offer.retired else None
    return None if back is None else percent(back)
