"""Verda's prices of storage, and its discounts for a term. They are public, and the same for every type."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from pydantic import Field

from gpuhunt_catalog.scrape import Api, Listing, Record, Scrape, ScrapeError, some

DISK_TYPE = "NVMe"
VOLUME_TYPE = "NVMe_Shared"  # Several machines can mount it.
MONTHS_IN = {"month": 1, "year": 12}
MOST_NAMED = 6  # In a note.


class VolumePrice(Record):
    price_per_month_per_gb: float = Field(ge=0, lt=10**6)  # Its month is 730 hours.
    currency: str


class VolumeType(Record):
    type: str
    price: VolumePrice


class Period(Record):
    is_enabled: bool
    unit_name: str
    unit_value: int = Field(gt=0, lt=1000)
    discount_percentage: float = Field(ge=0, lt=100)


@dataclass(frozen=True)
class Rates:
    """Each is None if its request failed."""

    storage: Mapping[str, VolumePrice] | None  # By the volume's type.
    discounts: Mapping[int, float] | None  # Months -> percent off on demand.

    def applied(self, offer: Listing) -> Listing:
        return replace(
            offer,
            disk_price=self._storage_price(DISK_TYPE, offer.currency),
            volume_price=self._storage_price(VOLUME_TYPE, offer.currency),
            terms=self._terms(offer),
        )

    def _storage_price(self, kind: str, currency: str) -> float | None:
        if self.storage is None or self.storage[kind].currency.upper() != currency:
            return None
        return self.storage[kind].price_per_month_per_gb

    def _terms(self, offer: Listing) -> dict[int, float] | None:
        if self.discounts is None or offer.spot:
            return None
        return {months: offer.price * (1 - percent / 100) for months, percent in self.discounts.items()}


def fetch_rates(scrape: Scrape, api: Api) -> Rates:
    """At every poll, as a term's price must follow the on-demand one, which moves often."""
    return Rates(
        scrape.extra("prices of storage", partial(_storage, api), columns=["disk_price", "volume_price"]),
        scrape.extra("terms", partial(_discounts, scrape, api), columns=["terms"]),
    )


def _storage(api: Api) -> dict[str, VolumePrice]:
    reply = api.get("/volume-types", {"currency": "usd"})
    prices = {kind.type: kind.price for kind in reply.parse(list[VolumeType])}
    for kind in (DISK_TYPE, VOLUME_TYPE):
        if kind not in prices:
            raise ScrapeError(f"{reply.label}: the reply lacks the type {kind}")
    return prices


def _discounts(scrape: Scrape, api: Api) -> dict[int, float]:
    discounts, others = {}, []
    for period in api.get("/long-term/periods/instances").parse(list[Period]):
        if not period.is_enabled:
            continue
        if period.unit_name in MONTHS_IN:
            discounts[period.unit_value * MONTHS_IN[period.unit_name]] = period.discount_percentage
        else:
            others.append(f"{period.unit_value} {period.unit_name}")
    if others:
        scrape.note(f"terms that are not in months or years are left out: {some(others, MOST_NAMED)}")
    return discounts
