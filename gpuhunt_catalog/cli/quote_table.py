"""Quotes as a table: each total, its parts, and whether the machine is there."""

from collections.abc import Sequence
from datetime import datetime

from ..model.fees import COSTS
from ..model.listing import EXTRAS_MAY_APPLY
from ..model.quote import Quote
from .offer_table import HEADERS, Cells, cells_of, print_fitting, print_legend
from .output import dollars

_HEADERS = HEADERS | {
    "total": ">TOTAL",
    "hours": ">HOURS",
    "price": ">PRICE/H",
    "fabric": "FABRIC",
    **{name: f">{name.upper()}" for name in COSTS},
}


def print_quotes(quotes: Sequence[Quote], now: datetime, *, nodes: int, term: int | None) -> None:
    costs = [name for name in COSTS if any(getattr(quote, f"cost_{name}") != 0 for quote in quotes)]
    parts = costs if costs[1:] else []  # Compute alone is the total.
    hours = ["hours"] if "hours" in quotes[0].estimated else []
    fabric = ["fabric"] if nodes > 1 else []
    price = hours or ["price"]
    layouts = [
        _columns(
            ["id", "gpu", "provider", "region", *fabric, "price", *hours, *parts, "total", "stock", "age", "odds"], 1
        ),
        [
            ["gpu", "id"],
            ["provider", "region"],
            fabric,
            *_columns(parts, 2),
            ["total", *price],
            ["stock", "age"],
            ["odds"],
        ],
        [
            ["gpu", "id", *fabric],
            ["provider", "region"],
            *_columns(parts, 3),
            ["total", *price],
            ["stock", "age", "odds"],
        ],
    ]
    print_fitting(layouts, _HEADERS, [cells_of(quote, now) | _cells(quote, term) for quote in quotes])
    print_legend(
        {
            "? no price is known, so the total is at least (≥) this": any(quote.unknown_costs for quote in quotes),
            "~ estimate": any(quote.estimated for quote in quotes),
            "+ extras may apply": any(map(_has_extras, quotes)),
        },
        quotes,
    )


def _columns(names: list[str], lines: int) -> list[list[str]]:
    return [names[start : start + lines] for start in range(0, len(names), lines)]


def _has_extras(quote: Quote) -> bool:
    return EXTRAS_MAY_APPLY in quote.flags and not quote.cost_disk


def marked_total(quote: Quote) -> str:
    before = ("≥" if quote.unknown_costs else "") + ("~" if quote.estimated else "")
    return before + dollars(quote.total) + ("+" if _has_extras(quote) else "")


def _cells(quote: Quote, term: int | None) -> Cells:
    def part(name: str) -> tuple[str, str]:
        if name in quote.unknown_costs:
            return "?", "yellow"
        return ("~" if name in quote.estimated else "") + dollars(getattr(quote, f"cost_{name}")), ""

    speed = f" {quote.fabric_gbps:g}G" if quote.fabric_gbps else ""
    return {
        **{name: part(name) for name in COSTS},
        "total": (marked_total(quote), "bold"),
        "price": (dollars(quote.terms[term] if term and quote.terms else quote.price), "dim"),
        "hours": (f"~{quote.hours:,.1f} h", ""),
        "fabric": (quote.fabric + speed, "") if quote.fabric else ("single machines", "yellow"),
    }
