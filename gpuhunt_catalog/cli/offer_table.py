"""Offers as a table: two lines each at 80 columns, one on a wide terminal."""

from collections.abc import Sequence
from datetime import datetime

from ..model.listing import ESTIMATED_PRICE, EXTRAS_MAY_APPLY, NOT_OFFERED, TYPICAL_SPECS
from ..model.offer import Offer, gpu_label, percent
from ..model.staleness import in_the_future
from ..model.times import spoken
from .output import Cell, money, print_table, say, width

WIDE = 170
_HOURS_A_CELL = 12
_BARS = "▂▄▆█"
_STOCK = {"in_stock": ("in stock", "green"), "sold_out": ("sold out", "dim"), "unknown": ("unknown", "")}


def strip(week: str) -> str:
    def cell(hours: str) -> str:
        free, seen = hours.count("y"), len(hours) - hours.count(".")
        return "·" if not seen else "_" if not free else _BARS[(len(_BARS) * free - 1) // seen]

    return "".join(cell(week[start : start + _HOURS_A_CELL]) for start in range(0, len(week), _HOURS_A_CELL))


def print_offers(offers: Sequence[Offer], now: datetime) -> None:
    cells = [_cells(offer, now) for offer in offers]
    if width() >= WIDE:
        headers = [
            "ID",
            "GPU",
            "vCPU / RAM",
            "PROVIDER",
            "REGION",
            ">PRICE/H",
            ">PER GPU",
            "STOCK",
            "CHECKED",
            "PAST WEEK",
            "",
        ]
        order = ("id", "gpu", "host", "provider", "region", "price", "each", "stock", "age", "hours", "strip")
        print_table(headers, ([[each[name]] for name in order] for each in cells), wrap=(1, 3, 4))
    else:
        headers = ["GPU\nID", "PROVIDER\nREGION", ">PRICE/H\nPER GPU", "STOCK, CHANCE\nCHECKED", "PAST WEEK\n "]
        pairs = (("gpu", "id"), ("provider", "region"), ("price", "each"), ("stock", "age"), ("hours", "strip"))
        rows: list[list[Cell]] = [[[each[top], each[bottom]] for top, bottom in pairs] for each in cells]
        print_table(headers, rows, wrap=(0, 1))
    legend = {
        "week: █ in stock, _ sold out, · not seen": any(offer.week for offer in offers),
        "vol: network volumes": any(offer.network_volumes for offer in offers),
        "~ estimate": any({ESTIMATED_PRICE, *[TYPICAL_SPECS] * (width() >= WIDE)} & set(each.flags) for each in offers),
        "+ extras may apply": any(EXTRAS_MAY_APPLY in offer.flags for offer in offers),
    }
    if used := [text for text, needed in legend.items() if needed]:
        say("; ".join(used))


def _cells(offer: Offer, now: datetime) -> dict[str, tuple[str, str]]:
    word, style = ("retired", "dim") if offer.retired else _STOCK[offer.stock]
    if NOT_OFFERED in offer.flags and not offer.retired:
        word, style = "not offered", "yellow"
    host = " ".join(f"{round(size, 1):g}{unit}" for size, unit in ((offer.cpu, "c"), (offer.memory, "GB")) if size)
    price = "~" * (ESTIMATED_PRICE in offer.flags) + money(offer.price) + "+" * (EXTRAS_MAY_APPLY in offer.flags)
    seller = "/".join(filter(None, [offer.provider, offer.cloud]))
    place = offer.zone or offer.region or offer.country or "no region"
    return {
        "id": (offer.id, "dim"),
        "gpu": (gpu_label(offer), "bold"),
        "host": ("~" * (TYPICAL_SPECS in offer.flags and bool(host)) + host, ""),
        "provider": (" ".join(filter(None, [seller, offer.tier, "spot" * offer.spot])), ""),
        "region": (place + " vol" * bool(offer.network_volumes), ""),
        "price": (price, "bold"),
        "each": (money(offer.price_per_gpu) if offer.price_per_gpu else host, "dim"),
        "stock": (
            word + (f" {percent(offer.chance)}" if offer.chance is not None and not offer.retired else ""),
            style,
        ),
        "age": _age(offer, now),
        "hours": (f"{offer.hours_in_stock} of {offer.hours_observed} h" if offer.week else "", ""),
        "strip": (strip(offer.week) if offer.week else "", ""),
    }


def _age(offer: Offer, now: datetime) -> tuple[str, str]:
    if offer.live:
        return "live", "cyan"
    if in_the_future(offer.checked_at, now):
        return "future, stale", "yellow"
    age = spoken(now - offer.checked_at)
    return (f"{age}, stale", "yellow") if offer.stale else (f"{age} ago", "dim")
