"""Hourly rates by the name of what is billed. A SKU is tied to machines by nothing but its description."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import AliasPath, Field

from gpuhunt_catalog.scrape import CamelRecord, ScrapeError

# What is left as the name must match in full, which shuts out DWS, reserved, custom and sole-tenant look-alikes.
# `usageType` cannot: they are all "OnDemand", and so is the B200's spot SKU.
_DESCRIPTION = re.compile(
    r"(?P<prefix>Spot Preemptible )?(?P<name>.+?)(?P<suffix> attached to Spot Preemptible VMs)?(?: (?:running )?in .+)?"
)
_GB_IN_GIB = 2**30 / 1e9
# From a usage unit to an hour of one item or one GiB.
_UNITS = {"h": 1, "GiBy.h": 1, "GBy.h": _GB_IN_GIB, "GiBy.mo": 1 / 730, "GBy.mo": _GB_IN_GIB / 730}


class Money(CamelRecord):
    units: int = 0
    nanos: int = 0


class Tier(CamelRecord):
    unit_price: Money


class Pricing(CamelRecord):
    usage_unit: str
    tiered_rates: tuple[Tier, ...] = ()


class Sku(CamelRecord):
    description: str
    service_regions: tuple[str, ...] = ()
    pricing: Pricing | None = Field(None, validation_alias=AliasPath("pricingInfo", 0, "pricingExpression"))


@dataclass(frozen=True)
class Charge:
    names: tuple[str, ...]  # The first that has a SKU in the region applies.
    quantity: float


@dataclass(frozen=True)
class Quote:
    usd: float
    firm: bool  # False where SKUs of one name disagree, and the dearest was taken.


class Rates:
    def __init__(self, skus: Iterable[Sku]) -> None:
        self._rates: dict[tuple[str, str, bool], set[float]] = defaultdict(set)
        for sku in skus:
            said = _DESCRIPTION.fullmatch(re.sub(r"(?<=\w)Instance ", " Instance ", sku.description))
            if said and (rate := _hourly(sku.pricing)):
                for region in sku.service_regions:
                    self._rates[said["name"], region, bool(said["prefix"] or said["suffix"])].add(rate)
        if not self._rates:
            raise ScrapeError("no SKU has an hourly rate in a region")

    def quote(self, charges: Iterable[Charge], region: str, spot: bool) -> Quote | None:
        """None unless every charge has a SKU."""
        usd, firm = 0.0, True
        for charge in charges:
            rates = next(filter(None, (self._rates.get((name, region, spot)) for name in charge.names)), None)
            if not rates:
                return None
            usd += max(rates) * charge.quantity
            firm &= len(rates) == 1
        return Quote(usd, firm)


def _hourly(pricing: Pricing | None) -> float:
    if not (pricing and pricing.tiered_rates):
        return 0
    price = pricing.tiered_rates[-1].unit_price
    return (price.units + price.nanos / 1e9) * _UNITS.get(pricing.usage_unit, 0)
