"""Offers as a table, in the fullest layout that the terminal holds without wrapping."""

from collections.abc import Sequence
from datetime import datetime

from ..model.listing import ESTIMATED_PRICE, EXTRAS_MAY_APPLY, NOT_OFFERED, SIZED_AT_LAUNCH, TYPICAL_SPECS
from ..model.offer import Offer, gpu_label, percent
from ..model.staleness import in_the_future
from ..model.times import spoken
from .output import Cell, money, print_table, say, table_fits

Layout = Sequence[Sequence[str]]  # Columns, each with the names of its lines.

_TWO_LINES = [("gpu", "id"), ("provider", "region"), ("price", "each"), ("stock", "age"), ("hours", "strip")]
_ONE_LINE = ("id", "gpu", "instance", "host", "provider", "region", "price", "each", "stock", "age", "hours", "strip")
_LAYOUTS: Sequence[Layout] = (
    [(name,) for name in _ONE_LINE],
    [_TWO_LINES[0], ("instance", "host"), *_TWO_LINES[1:]],
    _TWO_LINES,
    [("gpu", "id", "strip"), ("provider", "region", "hours"), ("price", "each"), ("stock", "age")],
)
_GROUP_LAYOUTS: Sequence[Layout] = (
    [(name,) for name in ("group", "counts", "id", "gpu", "provider", "region", "price", "each", "stock")],
    [("group", "counts"), *_TWO_LINES[:-1]],
    [("group", "counts", "id"), ("gpu", "provider", "region"), ("price", "each"), ("stock", "age")],
)
_HEADERS = {
    "id": "ID",
    "gpu": "GPU",
    "instance": "INSTANCE",
    "host": "vCPU, RAM, DISK",
    "provider": "PROVIDER",
    "region": "REGION",
    "price": "PRICE/H",
    "each": "PER GPU",
    "stock": "STOCK, CHANCE",
    "age": "CHECKED",
    "hours": "PAST WEEK",
    "strip": " ",
    "group": "GROUP",
    "counts": "ITS OFFERS",
}
_WRAPPED = {"gpu", "provider", "group"}
_HOURS_A_CELL = 12
_BARS = "▂▄▆█"
_STOCK = {"in_stock": ("in stock", "green"), "sold_out": ("sold out", "dim"), "unknown": ("unknown", "")}


def strip(week: str) -> str:
    def cell(hours: str) -> str:
        free, seen = hours.count("y"), len(hours) - hours.count(".")
        return "·" if not seen else "_" if not free else _BARS[(len(_BARS) * free - 1) // seen]

    return "".join(cell(week[start : start + _HOURS_A_CELL]) for start in range(0, len(week), _HOURS_A_CELL))


def print_offers(offers: Sequence[Offer], now: datetime, groups: Sequence[tuple[str, str]] = ()) -> None:
    """With `groups`, each offer stands for one: its name, and what it holds."""
    cells = [_cells(offer, now) for offer in offers]
    for each, (name, counts) in zip(cells, groups, strict=False):
        each |= {"group": (name, "bold"), "counts": (counts, "dim")}
    for layout in _GROUP_LAYOUTS if groups else _LAYOUTS:
        headers = [_header(column, max(map(len, layout))) for column in layout]
        rows: list[list[Cell]] = [[[each[name] for name in column] for column in layout] for each in cells]
        if table_fits(headers, rows):
            break
    print_table(headers, rows, wrap=[index for index, column in enumerate(layout) if _WRAPPED & set(column)])
    shown = {name for column in layout for name in column}
    estimates = {ESTIMATED_PRICE, TYPICAL_SPECS} if "host" in shown else {ESTIMATED_PRICE}
    legend = {
        "week: █ in stock, _ sold out, · not seen": "strip" in shown and any(offer.week for offer in offers),
        "vol: network volumes": any(offer.network_volumes for offer in offers),
        "~ estimate": any(estimates.intersection(offer.flags) for offer in offers),
        "+ extras may apply": any(EXTRAS_MAY_APPLY in offer.flags for offer in offers),
    }
    if used := [text for text, needed in legend.items() if needed]:
        say("; ".join(used))


def _header(column: Sequence[str], lines: int) -> str:
    names = [_HEADERS[name] for name in column] + [" "] * (lines - len(column))
    return (">" if column[0] in ("price", "each") else "") + "\n".join(names)


def _host(offer: Offer) -> str:
    sizes = ((offer.cpu, " vCPU"), (offer.memory, " GB"), (offer.disk_size, " GB disk"))
    text = ", ".join(f"{round(size, 1 if size < 100 else 0):g}{unit}" for size, unit in sizes if size)
    if not text:
        return "chosen at launch" if SIZED_AT_LAUNCH in offer.flags else ""
    return f"~{text}" if TYPICAL_SPECS in offer.flags else text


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
        "instance": (offer.instance_name, ""),
        "host": (_host(offer), "dim"),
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
