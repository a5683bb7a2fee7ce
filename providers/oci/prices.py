"""The parts of the price list: a shape's hourly rates, and what disks and traffic cost."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from gpuhunt_catalog.scrape import FeeDetail, ScrapeError, complaint

from .records import Price, Product

Products = Mapping[str, Any]  # By part number, not yet read.

VOLUME_CAPACITY, VOLUME_PERFORMANCE = "B91961", "B91962"
BALANCED_UNITS = 10  # The performance units that a GB has at the Balanced level.
EGRESS = "B88327"  # From North America and Europe. Two other parts price the rest of the world.


def hourly_rate(products: Products, number: str, *, per_gpu: bool) -> float:
    product = _product(products, number)
    metric = product.metric_name.lower()
    if "hour" not in metric or ("gpu" in metric) != per_gpu:
        raise _unexpected_unit(product, number)
    return _paid(product, number)[0].value


def block_volume_price(products: Products) -> float:
    """A GB for a month. The boot disk is a block volume too."""
    capacity = _paid_per_gb(products, VOLUME_CAPACITY)[0].value
    performance = _paid_per_gb(products, VOLUME_PERFORMANCE)[0].value
    return capacity + BALANCED_UNITS * performance


def egress_price(products: Products) -> tuple[float, FeeDetail]:
    tiers = []
    for price in _paid_per_gb(products, EGRESS):
        if price.range_min is None:
            raise ScrapeError(f"part {EGRESS} has a new shape at rangeMin: a price does not say where it starts")
        tiers.append((price.range_min, price.value))
    (free, first), *later = sorted(tiers)
    detail = FeeDetail(estimate="from North America or Europe; dearer elsewhere")
    if free:
        detail["free"] = free
    if later:
        detail["tiers"] = [(start - free, value) for start, value in later]
    return first, detail


def _paid_per_gb(products: Products, number: str) -> list[Price]:
    product = _product(products, number)
    metric = product.metric_name.lower()
    if "gigabyte" not in metric or "month" not in metric:
        raise _unexpected_unit(product, number)
    return _paid(product, number)


def _product(products: Products, number: str) -> Product:
    if number not in products:
        raise ScrapeError(f"the price list lacks part {number}")
    try:
        return Product.model_validate(products[number])
    except ValidationError as error:
        raise ScrapeError(f"part {number} has a new shape at {complaint(error)}") from None


def _paid(product: Product, number: str) -> list[Price]:
    usd = [
        price for each in product.currency_code_localizations if each.currency_code == "USD" for price in each.prices
    ]
    # A free allowance comes as a first range at 0.
    if paid := [price for price in usd if price.model == "PAY_AS_YOU_GO" and price.value > 0]:
        return paid
    raise ScrapeError(f"part {number} has no pay-as-you-go price in USD")


def _unexpected_unit(product: Product, number: str) -> ScrapeError:
    return ScrapeError(f'part {number} has an unexpected unit, "{product.metric_name}"')
