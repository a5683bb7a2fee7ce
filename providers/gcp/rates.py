"""Hourly rates by the name of what is billed. A SKU is tied to machines by nothing but its description."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field, ValidationError

from gpuhunt_catalog.scrape import MONTH_HOURS, CamelRecord, Detail, ScrapeError, complaint

# How a SKU is paid for: one of these two, or a commitment's months.
Plan = Literal["on demand", "spot"] | int
ON_DEMAND: Plan = "on demand"
SPOT: Plan = "spot"
TERM_MONTHS = (12, 36)
ANY_LOCAL_SSD = "SSD backed Local Storage"  # For the series that have no such SKU of their own.

# What is left as the name must match in full, which shuts out DWS, reserved, custom and sole-tenant look-alikes.
# `usageType` cannot: they are all "OnDemand", and so is the B200's spot SKU.
_DESCRIPTION = re.compile(
    r"(?P<prefix>Spot Preemptible )?(?P<name>.+?)(?P<suffix> attached to Spot Preemptible VMs)?(?: (?:running )?in .+)?"
)
_COMMITMENT = re.compile(r"Commitment(?: v1)?: (?P<name>.+?) (?:running )?in .+ for (?P<years>[13]) [Yy]ears?")
_COMMITTED_PART = re.compile(r"(?:(?P<family>.+) )?(?P<part>Cpu|Core|Ram|Local SSD)")
_GB_IN_GIB = 2**30 / 1e9
# From a usage unit to an hour of one item or one GiB.
_UNITS = {"h": 1, "GiBy.h": 1, "GBy.h": _GB_IN_GIB, "GiBy.mo": 1 / MONTH_HOURS, "GBy.mo": _GB_IN_GIB / MONTH_HOURS}


class Money(CamelRecord):
    """Unlike most of Google's APIs, this one writes its zeros out."""

    units: float
    nanos: float
    currency_code: Literal["USD"] = "USD"  # As asked for.


class Tier(CamelRecord):
    unit_price: Money
    start_usage_amount: Detail[float] = None  # Only the price of traffic needs it.

    @property
    def usd(self) -> float:
        return self.unit_price.units + self.unit_price.nanos / 1e9


class Pricing(CamelRecord):
    usage_unit: str
    tiered_rates: tuple[Tier, ...]


class PricingInfo(CamelRecord):
    pricing_expression: Pricing


class Timeline(CamelRecord):
    pricing_info: list[PricingInfo] = Field(min_length=1)


class Sku(CamelRecord):
    description: str
    service_regions: tuple[str, ...]
    pricing_info: Any = None  # Read apart, so that a fault in it costs only the machines that this SKU prices.


@dataclass(frozen=True)
class Charge:
    names: tuple[str, ...]  # The first that has a SKU in the region applies.
    quantity: float


@dataclass(frozen=True)
class Quote:
    usd: float
    essential: bool  # False where SKUs of one name disagree, and the dearest was taken.


class Rates:
    def __init__(self, skus: Iterable[Sku], *, whole: bool) -> None:
        """`whole` is False if some SKUs did not say what they bill, or where."""
        self._whole = whole
        # Both by name, region and plan.
        self._rates: dict[tuple[str, str, Plan], set[float]] = defaultdict(set)
        self._faults: dict[tuple[str, str, Plan], str] = {}
        for sku in skus:
            self._add(sku)
        if not self._rates:
            cause = next(iter(self._faults.values()), "none is listed")
            raise ScrapeError(f"no SKU has an hourly rate in a region: {cause}")

    def quote(self, charges: Iterable[Charge], region: str, plan: Plan) -> Quote | None:
        """Return None unless every charge has a SKU. Raise a ScrapeError if a charge's SKU may be unreadable."""
        usd, firm = 0.0, True
        for charge in charges:
            if not (rates := self._rates_of(charge, region, plan)):
                return None
            usd += max(rates) * charge.quantity
            firm &= len(rates) == 1
        return Quote(usd, firm)

    def commitments(self, charges: Sequence[Charge], region: str) -> dict[int, Quote]:
        """Return the terms, by their months, for which every charge has a committed rate."""
        charges = [self._as_billed(charge, region) for charge in charges]
        return {months: quote for months in TERM_MONTHS if (quote := self.quote(charges, region, months))}

    def _as_billed(self, charge: Charge, region: str) -> Charge:
        """A series with a local SSD of its own cannot commit to the common one."""
        own = tuple(name for name in charge.names if name != ANY_LOCAL_SSD)
        if own != charge.names and any((name, region, ON_DEMAND) in self._rates for name in own):
            return replace(charge, names=own)
        return charge

    def _add(self, sku: Sku) -> None:
        if not (billed := _billed(sku.description)):
            return
        name, plan = billed
        keys = [(name, region, plan) for region in sku.service_regions]
        try:
            rate = _hourly(sku)
        except ScrapeError as error:
            self._faults |= dict.fromkeys(keys, f'the SKU "{name}" {error}')
            return
        if rate:
            for key in keys:
                self._rates[key].add(rate)

    def _rates_of(self, charge: Charge, region: str, plan: Plan) -> set[float]:
        for name in charge.names:
            if fault := self._faults.get((name, region, plan)):
                raise ScrapeError(fault)
            if rates := self._rates.get((name, region, plan)):
                return rates
            if not self._whole:  # The next name's rate may not be the one that applies.
                raise ScrapeError("its SKU may be one that has no description or serviceRegions")
        return set()


def _billed(description: str) -> tuple[str, Plan] | None:
    """Return the name of what a SKU bills, and its plan."""
    if said := _COMMITMENT.fullmatch(description):
        return _on_demand_name(said["name"]), 12 * int(said["years"])
    if said := _DESCRIPTION.fullmatch(re.sub(r"(?<=\w)Instance ", " Instance ", description)):
        return said["name"], SPOT if said["prefix"] or said["suffix"] else ON_DEMAND
    return None


def _on_demand_name(committed: str) -> str:
    """`A2 Cpu` is a commitment to `A2 Instance Core`. An accelerator has one name for both."""
    if committed == "Local SSD":
        return ANY_LOCAL_SSD
    if not (said := _COMMITTED_PART.fullmatch(committed)):
        return committed
    family = "N1 Predefined" if said["family"] in (None, "N1") else said["family"]
    return f"{family} Instance {said['part'].replace('Cpu', 'Core')}"


def pricing_of(sku: Sku) -> Pricing:
    try:
        return Timeline.model_validate({"pricingInfo": sku.pricing_info}).pricing_info[0].pricing_expression
    except ValidationError as error:
        raise ScrapeError(f"has a new shape at {complaint(error, Timeline)}") from None


def _hourly(sku: Sku) -> float:
    """Return the SKU's rate for an hour, or 0 if the SKU has no rate."""
    pricing = pricing_of(sku)
    if not pricing.tiered_rates:
        return 0
    if pricing.usage_unit not in _UNITS:
        raise ScrapeError(f'has an unexpected unit, "{pricing.usage_unit}"')
    return pricing.tiered_rates[-1].usd * _UNITS[pricing.usage_unit]
