"""What is billed beside an offer's hourly price, and the rules that one figure cannot hold."""

from collections.abc import Sequence
from typing import TypedDict

MONTH_HOURS = 730
API = "the provider's API"

# Each fee, and the column that holds its figure.
FEE_COLUMNS = {
    "disk": "disk_price",
    "volume": "volume_price",
    "egress": "egress_price",
    "ingress": "ingress_price",
    "billing": "billing_step",
    "terms": "terms",
}


class FeeDetail(TypedDict, total=False):
    """One entry of `fee_details`, whose keys are those of `FEE_COLUMNS`. Money is in the offer's currency."""

    source: str
    date: str  # When the source was read or written. The provider's API has none while it answers.
    estimate: str  # Why the figure may not be what is billed.
    tiers: Sequence[Sequence[float]]  # Later tiers, as pairs: from this many paid GB in a month, this price.
    free: float  # Egress: GB a month that an account gets for nothing.
    included: float  # Egress: GB a month that come with one machine, and accrue by the hour.
    month_hours: float  # Billing stops after this many hours of a month, or `included` is all there by then.
    minimum: float  # Billing: seconds.
    most: float  # Disk: the GB that one machine can have.
