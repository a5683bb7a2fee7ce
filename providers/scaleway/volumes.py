"""The price of block storage, from Scaleway's product catalog."""

import itertools
from typing import Any, Literal

from pydantic import Field

from gpuhunt_catalog.scrape import MONTH_HOURS, Record, Reply, Scrape, ScrapeError

URL = "https://api.scaleway.com/product-catalog/v2alpha1/public-catalog/products"
PAGE_SIZE = 100
_SKU = "/storage/block/volume-low-latency-5k/"  # And the zone. It is the cheaper of the two kinds.


class HourlyPrice(Record):
    """Of a GB. Ten cents or more would be a price in some other unit."""

    currency_code: Literal["EUR"]
    units: Literal[0]
    nanos: int = Field(gt=0, lt=10**8)


class Price(Record):
    retail_price: HourlyPrice


class Product(Record):
    sku: str
    price: dict[str, Any] | None = None


class Products(Record):
    products: list[Product]
    total_count: int


def monthly_prices(scrape: Scrape) -> dict[str, float]:
    """Zone -> euros for a GB."""
    products: list[Product] = []
    numbers = itertools.count(2)

    def following(reply: Reply) -> dict[str, int] | None:
        page = reply.parse(Products)
        return {"page": next(numbers)} if page.products and len(products) < page.total_count else None

    query = {"product_types": "block_storage", "page_size": PAGE_SIZE, "page": 1}
    for reply in scrape.api(URL).pages("", query, following=following):
        products += reply.parse(Products).products
    prices = {
        product.sku.removeprefix(_SKU): Price.model_validate(product.price).retail_price.nanos / 1e9 * MONTH_HOURS
        for product in products
        if product.sku.startswith(_SKU)
    }
    if not prices:
        raise ScrapeError(f"the product catalog has no SKU that starts with {_SKU}")
    return prices
