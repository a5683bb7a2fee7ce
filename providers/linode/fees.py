"""Linode's prices of volumes and traffic. Each is a default, with other prices for a few regions."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from gpuhunt_catalog.scrape import FeeDetail, Listing, Record, ScrapeError


class Rate(Record):
    """For a GB. Traffic is not billed by time, yet its price is also called `hourly`."""

    hourly: float = Field(ge=0, le=100)
    monthly: float | None = Field(ge=0, le=100)  # The most that a month of a volume costs.


class RegionRate(Rate):
    id: str


class Tariff(Record):
    price: Rate
    region_prices: list[RegionRate]

    def rate_in(self, region: str | None) -> Rate:
        return next((rate for rate in self.region_prices if rate.id == region), self.price)


def _tariff(items: list[Any], name: str) -> Tariff:
    for item in items:
        if isinstance(item, dict) and item.get("id") == name:
            return Tariff.model_validate(item)
    raise ScrapeError(f'the list of prices has no "{name}"')


def volume_tariff(items: list[Any]) -> Tariff:
    tariff = _tariff(items, "volume")
    if not all(rate.hourly and rate.monthly for rate in (tariff.price, *tariff.region_prices)):
        raise ScrapeError("a volume lacks its hourly or its monthly price")
    return tariff


def egress_tariff(items: list[Any]) -> Tariff:
    """That of the core regions."""
    return _tariff(items, "network_transfer")


def with_fees(offer: Listing, volume: Tariff | None, egress: Tariff | None) -> Listing:
    if egress:
        offer = replace(offer, egress_price=egress.rate_in(offer.region).hourly)
    if volume and offer.network_volumes is not False:
        rate = volume.rate_in(offer.region)
        details = dict(offer.fee_details or {})
        if hours := hours_billed(rate.monthly, rate.hourly):
            details["volume"] = FeeDetail(month_hours=hours)
        offer = replace(offer, volume_price=rate.monthly, fee_details=details)
    return offer


def hours_billed(monthly: float | None, hourly: float | None) -> float | None:
    """After how many hours a month's price is reached, if it is within a month."""
    if monthly and hourly and 1 <= monthly / hourly <= 31 * 24:
        return round(monthly / hourly, 2)
    return None
