"""The records of the price list and of the cost estimator."""

from typing import Any

from gpuhunt_catalog.scrape import CamelRecord, Detail


class Items(CamelRecord):
    items: list[Any]


class Price(CamelRecord):
    model: str
    value: float
    range_min: Detail[float] = None  # The quantity in a month from which it applies.


class PricesInCurrency(CamelRecord):
    currency_code: str
    prices: list[Price]


class Product(CamelRecord):
    metric_name: str
    currency_code_localizations: list[PricesInCurrency]


class Choice(CamelRecord):
    value: str


class Component(CamelRecord):
    type: Choice  # ocpu, memory or disk.
    part_number: str
    qty: float | None = None
    min: float | None = None
    max: float | None = None

    def allows(self, quantity: float) -> bool:
        return self.min is not None and self.max is not None and self.min <= quantity <= self.max


class Shape(CamelRecord):
    name: str
    status: str
    hidden: bool | None = None
    shape_type: Choice
    sub_type: Detail[Choice] = None
    processor_type: Detail[Choice] = None
    allow_preemptible: Detail[bool] = None
    bundle_memory_qty: Detail[float] = None
    shape_min: int | None = None
    products: list[Component] | None = None
