"""This module describes the fees that are billed on top of an offer's hourly price, and their rules."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict, cast

import msgspec

COSTS = ("compute", "disk", "volume", "egress", "ingress", "transfer")  # The parts of a job's total.
MONTH_HOURS = 730
FROM_API = "the provider's API"

# This maps each fee to the column that holds its figure.
FEE_COLUMNS = {
    "disk": "disk_price",
    "volume": "volume_price",
    "egress": "egress_price",
    "ingress": "ingress_price",
    "billing": "billing_step",
    "terms": "terms",
}


Amount = Annotated[float, msgspec.Meta(ge=0, le=1e300)]
Pairs = Sequence[Annotated[Sequence[Amount], msgspec.Meta(min_length=2, max_length=2)]]


class FeeDetail(TypedDict, total=False):
    """These are the rules of one fee beyond its basic price, and the source of that price.

    An offer's `fee_details` has one such entry for each fee in `FEE_COLUMNS`. Money is in the offer's currency.
    """

    source: str
    date: str  # This is when the source was read. A fee that the provider's API has just given has no date.
    estimate: str  # This says why the figure may not be what is billed.
    tiers: Pairs  # Each pair is the paid GB in a month from which a later tier begins, and that tier's price.
    free: Amount  # An account gets this many GB of egress a month for nothing.
    included: Amount  # One machine comes with this many GB of egress a month, which accrue by the hour.
    month_hours: Annotated[
        float, msgspec.Meta(gt=0, le=1e300)
    ]  # Billing stops after this many hours of a month. For egress, all of `included` has accrued by then.
    minimum: Amount  # At least this many seconds are billed.
    setup: Amount  # This is charged once for each machine.
    sustained: Annotated[
        Sequence[Amount], msgspec.Meta(min_length=1)
    ]  # These are the shares of the price that are paid in each equal part of a month of use.
    up_to: Pairs  # Each pair is the longest rental in hours, and the price of an hour in such a rental.
    most: Amount  # One machine can have at most this many GB of disk.
    most_per_vcpu: Amount  # Where the limit on the disk grows with the vCPUs, this is the GB for each.


def largest_disk(details: Mapping[str, FeeDetail] | None, vcpus: float | None) -> float:
    """Return the GB of disk that a machine can have at most, which is infinite if no limit is known."""
    disk = (details or {}).get("disk", FeeDetail())
    return min(disk.get("most", math.inf), disk.get("most_per_vcpu", math.inf) * (vcpus or math.inf))


def checked_details(details: Any) -> Mapping[str, FeeDetail]:
    """Return the fee details unchanged. Raise ValueError if they hold an unknown key or an unusable value."""
    checked = msgspec.convert(details, dict[str, FeeDetail])  # Its ValidationError is a ValueError.
    for fee, detail in checked.items():
        if fee not in FEE_COLUMNS:
            raise ValueError(f"its keys must be among {', '.join(FEE_COLUMNS)}")
        if unknown := details[fee].keys() - detail.keys():
            raise ValueError(f"{fee}.{min(unknown)} is an unknown key")
    return cast(Mapping[str, FeeDetail], details)
