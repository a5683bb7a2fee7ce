"""This module defines the columns of a table of quotes."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from ...model.fees import COSTS
from ...model.quote import Quote, total_label
from ...model.words import dollars, money
from .offer_table import detail_columns, fit_columns, naming_columns, stock_columns
from .table import Cell, Column


def quote_columns(quotes: Sequence[Quote], now: datetime, *, nodes: int, term: int | None) -> list[Column[Any]]:
    """Return the columns of `catalog plan`.

    Only `--wide` shows the parts of the total, so that the table fits 100 columns.
    """
    costs = [name for name in COSTS if any(getattr(quote, f"cost_{name}") != 0 for quote in quotes)]

    def price(quote: Quote) -> Cell:
        return money(quote.terms[term] if term and quote.terms else quote.price)

    hours = Column[Quote](
        "HOURS", lambda quote: f"{quote.hours:,.{0 if quote.hours >= 10 else 1}f}", right=True, drop_order=2
    )
    return [
        *naming_columns(),
        *fit_columns(quotes),
        *(
            [Column("FABRIC", _fabric), Column[Quote]("KIND", lambda quote: quote.fabric, wide=True)]
            if nodes > 1
            else []
        ),
        *([hours] if "hours" in quotes[0].estimated else []),
        Column("PRICE/H", price, right=True, drop_order=6),
        *(
            Column(name.upper().replace("DISK", "DISK COST"), partial(_part, name), right=True, wide=True)
            for name in costs
        ),
        Column[Quote]("TOTAL", lambda quote: (total_label(quote), "bold"), right=True),
        *stock_columns(now),
        *detail_columns(),
    ]


def _part(name: str, quote: Quote) -> Cell:
    if name in quote.unknown_costs:
        return "unknown", "yellow"
    return ("about " if name in quote.estimated else "") + dollars(getattr(quote, f"cost_{name}"))


def _fabric(quote: Quote) -> Cell:
    if not quote.fabric:
        return "none", "yellow"
    return f"{quote.fabric_gbps:g}Gbps" if quote.fabric_gbps else quote.fabric
