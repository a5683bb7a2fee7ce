"""What a job costs on one offer."""

from dataclasses import dataclass

from .listing import EXTRAS_MAY_APPLY
from .offer import Offer


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote(Offer):
    """An offer, with what the whole job costs on it in USD. A cost is 0 if none was asked for, and None if unknown."""

    hours: float
    total: float  # With any `unknown_costs`, it is at least this.
    cost_compute: float
    cost_disk: float | None
    cost_volume: float | None
    cost_egress: float | None
    cost_ingress: float | None
    unknown_costs: tuple[str, ...]
    estimated: tuple[str, ...]  # "hours", and the costs that rest on a figure that may not be what is billed.


def is_fully_priced(quote: Quote) -> bool:
    """Where the disk has a price, that is the extra which the flag warns of."""
    return not quote.unknown_costs and (EXTRAS_MAY_APPLY not in quote.flags or quote.disk_price is not None)
