"""Offers as a table, in the fullest layout that the terminal holds without wrapping."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from ..model.gpu_speed import machine_speed
from ..model.listing import ESTIMATED_PRICE, EXTRAS_MAY_APPLY, NOT_OFFERED, SIZED_AT_LAUNCH, TYPICAL_SPECS
from ..model.offer import Offer, gpu_label, percent
from ..model.staleness import in_the_future
from ..model.times import spoken
from ..model.words import money
from .output import Cell, print_table, say, table_fits

Layout = Sequence[Sequence[str]]  # Columns, each with the names of its lines.
Cells = dict[str, tuple[str, str]]  # By those names: a text and its style.

_TWO_LINES = [("gpu", "id"), ("provider", "region"), ("price", "each"), ("stock", "age", "odds"), ("hours", "strip")]
_ONE_LINE = (
    *("id", "gpu", "instance", "host", "provider", "region"),
    *("price", "each", "stock", "age", "odds", "hours", "strip"),
)
_LAYOUTS: Sequence[Layout] = (
    [(name,) for name in _ONE_LINE],
    [_TWO_LINES[0], ("instance", "host"), *_TWO_LINES[1:3], ("stock", "age"), ("odds",), _TWO_LINES[-1]],
    [_TWO_LINES[0], ("instance", "host"), *_TWO_LINES[1:]],
    [*_TWO_LINES[:3], ("stock", "age"), ("odds",), _TWO_LINES[-1]],
    _TWO_LINES,
    [("gpu", "id", "strip"), ("provider", "region", "hours"), ("price", "each"), ("stock", "age", "odds")],
)
_GROUP_LAYOUTS: Sequence[Layout] = (
    [(name,) for name in ("group", "counts", "id", "gpu", "provider", "region", "price", "each", "stock")],
    [("group", "counts"), *_TWO_LINES[:-1]],
    [("group", "counts", "id"), ("gpu", "provider", "region"), ("price", "each"), ("stock", "age", "odds")],
)
HEADERS = {  # One that begins with ">" is aligned right.
    "id": "ID",
    "gpu": "GPU",
    "instance": "INSTANCE",
    "host": "vCPU, RAM, DISK",
    "provider": "PROVIDER",
    "region": "REGION",
    "price": ">PRICE/H",
    "each": ">PER GPU",
    "stock": "STOCK, CHANCE",
    "age": "CHECKED",
    "odds": " ",
    "hours": "PAST WEEK",
    "strip": " ",
    "group": "GROUP",
    "counts": "ITS OFFERS",
}
_WRAPPED = {"gpu", "provider", "group"}
_YARDSTICK = ("H100", "SXM", 80, 1)
_HOURS_A_CELL = 12
_BARS = "▂▄▆█"
_STOCK = {"in_stock": ("in stock", "green"), "sold_out": ("sold out", "dim"), "unknown": ("unknown", "")}


def strip(week: str) -> str:
    def cell(hours: str) -> str:
        free, seen = hours.count("y"), len(hours) - hours.count(".")
        return "·" if not seen else "_" if not free else _BARS[(len(_BARS) * free - 1) // seen]

    return "".join(cell(week[start : start + _HOURS_A_CELL]) for start in range(0, len(week), _HOURS_A_CELL))


@dataclass(frozen=True)
class Look:
    """What of the question shows in the table."""

    disk_asked: bool = False
    by_speed: bool = False


def print_offers(
    offers: Sequence[Offer], now: datetime, look: Look = Look(), groups: Sequence[tuple[str, str]] = ()
) -> None:
    """With `groups`, each offer stands for one: its name, and what it holds."""
    cells = [cells_of(offer, now) for offer in offers]
    for each, (name, counts) in zip(cells, groups, strict=False):
        each |= {"group": (name, "bold"), "counts": (counts, "dim")}
    for each, offer in zip(cells, offers, strict=True):
        if look.disk_asked and offer.disk_size is None:
            each["price"] = each["price"][0].removesuffix("+") + "+disk", "bold"
        if look.by_speed:
            each["each"] = _per_yardstick(offer), "dim"
    headers = HEADERS | ({"each": ">PER H100"} if look.by_speed else {})
    shown = print_fitting(_GROUP_LAYOUTS if groups else _LAYOUTS, headers, cells)
    estimates = {ESTIMATED_PRICE, TYPICAL_SPECS} if "host" in shown else {ESTIMATED_PRICE}
    prices = [each["price"][0] for each in cells]
    legend = {
        "week: █ in stock, _ sold out, · not seen": "strip" in shown and any(offer.week for offer in offers),
        "~ estimate": any(estimates.intersection(offer.flags) for offer in offers),
        "+ extras may apply": any(price.endswith("+") for price in prices),
        "+disk: the disk is billed on top, as `catalog plan` does": any(price.endswith("+disk") for price in prices),
        "per H100: the price of an H100 SXM's speed at training, on paper; ? unknown": look.by_speed,
    }
    print_legend(legend, offers)


def print_fitting(layouts: Sequence[Layout], headers: Mapping[str, str], cells: Sequence[Cells]) -> set[str]:
    """In the first layout that fits, or else the last. Gives the names of the lines that it shows."""
    for planned in layouts:
        layout = [
            [name for name in column if name != "odds" or any(each[name][0] for each in cells)] for column in planned
        ]
        layout = list(filter(None, layout))
        names = [[headers[name] for name in column if name != "odds"] or [" "] for column in layout]
        titles = [_title(each, max(map(len, names))) for each in names]
        rows: list[list[Cell]] = [[_lines(each, column) for column in layout] for each in cells]
        if table_fits(titles, rows):
            break
    print_table(titles, rows, wrap=[index for index, column in enumerate(layout) if _WRAPPED & set(column)])
    return {name for column in layout for name in column}


def _lines(cells: Cells, column: Sequence[str]) -> Cell:
    return [cells[name] for name in column if name != "odds" or cells[name][0]]


def _title(names: list[str], lines: int) -> str:
    return names[0][: names[0].startswith(">")] + "\n".join(
        name.lstrip(">") for name in (names + [" "] * lines)[:lines]
    )


def print_legend(marks: Mapping[str, bool], offers: Sequence[Offer]) -> None:
    """The marks that are used, with those that any table of offers may have."""
    shared = {
        "vol: network volumes": any(offer.network_volumes for offer in offers),
        "in 6 h: the chance that it is back by then": any(map(_chance_of_return, offers)),
        "reclaimed: the provider's band for spot machines taken back": any(offer.interruption for offer in offers),
    }
    if used := [text for text, needed in {**marks, **shared}.items() if needed]:
        say("; ".join(used))


def _per_yardstick(offer: Offer) -> str:
    speed = machine_speed(offer.gpu_name, offer.gpu_variant, offer.gpu_memory, offer.gpu_count, "train")
    return money(offer.price / speed * (machine_speed(*_YARDSTICK, "train") or 0)) if speed else "?"


def _chance_of_return(offer: Offer) -> float | None:
    return offer.chance_within("6h") if offer.stock == "sold_out" and not offer.retired else None


def _odds(offer: Offer) -> str:
    if back := _chance_of_return(offer):
        return f"{percent(back)} in 6 h"
    if offer.interruption:
        return f"reclaimed {offer.interruption}"
    return f"{offer.stock_count:,g} free" if offer.stock_count else ""


def _host(offer: Offer) -> str:
    sizes = ((offer.cpu, " vCPU"), (offer.memory, " GB"), (offer.disk_size, " GB disk"))
    text = ", ".join(f"{round(size, 1 if size < 100 else 0):g}{unit}" for size, unit in sizes if size)
    if not text:
        return "chosen at launch" if SIZED_AT_LAUNCH in offer.flags else ""
    return f"~{text}" if TYPICAL_SPECS in offer.flags else text


def cells_of(offer: Offer, now: datetime) -> Cells:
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
        "odds": (_odds(offer), "dim"),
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
