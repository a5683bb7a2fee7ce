"""This module describes what a job costs on one offer."""

from dataclasses import dataclass

from .offer import Offer
from .words import dollars


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote(Offer):
    """A quote is an offer with the job's costs in USD. A cost is 0 if none was asked for, and None if it is unknown."""

    hours: float
    total: float  # The sum of the known costs.
    total_high: float  # This adds each unknown cost at the highest ordinary rate. Quotes rank by this sum.
    cost_compute: float
    cost_disk: float | None
    cost_volume: float | None
    cost_egress: float | None
    cost_ingress: float | None
    cost_transfer: float | None  # The cloud that holds the job's data bills this for sending the data.
    # These are the costs that are None, and "extras" if more is billed that has no known price.
    unknown_costs: tuple[str, ...]
    estimated: tuple[str, ...]  # These name the figures that are estimates, which may be "hours" or any of the costs.


def total_label(quote: Quote) -> str:
    """Return `$1,757`, or `about $1,757` for an estimate, or `$1,757-1,990` where a fee is unknown."""
    low, high = dollars(quote.total), dollars(quote.total_high)
    if low != high:
        return f"{low}-{high.removeprefix('$')}"
    return f"about {low}" if quote.estimated or quote.unknown_costs else low
