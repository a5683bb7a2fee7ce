"""This module describes the fees that are billed on top of an offer's hourly price, and their rules."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict, cast

import msgspec

COSTS = ("compute", "disk", "volume", "egress", "ingress", "transfer")  # The parts of a job's total.
MONTH_HOURS = 730
FROM_API = "the provider's API"

# Each fee, and the column that holds its figure.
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
    """This is one entry of `fee_details`, whose keys are those of `FEE_COLUMNS`. Money is in the offer's currency."""

    source: str
    date: str  # When the source was read or written. The provider's API has none while it answers.
    estimate: str  # Why the figure may not be what is billed.
    tiers: Pairs  # Later tiers, as pairs: from this many paid GB in a month, this price.
    free: Amount  # Egress: GB a month that an account gets for nothing.
    included: Amount  # Egress: GB a month that come with one machine, and accrue by the hour.
    month_hours: Annotated[
        float, msgspec.Meta(gt=0, le=1e300)
    ]  # Billing stops after this many hours of a month, or `included` is all there by then.
    minimum: Amount  # Billing: seconds.
    setup: Amount  # Billing: a charge that is made once for each machine.
    sustained: Annotated[
        Sequence[Amount], msgspec.Meta(min_length=1)
    ]  # Billing: the share of the price that is paid in each equal part of a month of use.
    up_to: Pairs  # Billing, as pairs: for a rental of up to this many hours, this price an hour.
    most: Amount  # Disk: the GB that one machine can have.
    most_per_vcpu: Amount  # Disk: the same limit, where it grows with the vCPUs.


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
