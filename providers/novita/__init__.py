"""Novita AI: containers with one GPU. Stock is told for a product as a whole, so an offer has no region."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from gpuhunt_catalog.scrape import (
    CamelRecord,
    Continent,
    Detail,
    Facts,
    FeeTable,
    Key,
    Listing,
    OpenPart,
    Provider,
    Record,
    Scrape,
    ScrapeError,
    country_code,
    parse_gpu,
    stock_of,
)

BASE = "https://api.novita.ai/gpu-instance/openapi/v1"
UNITS_IN_A_DOLLAR = 100_000
FREE_DISK = 60  # GB, by Novita's page "GPU Instance Pricing". The reply's `diskPerGpu` is a limit, and is not free.
_BILLING_METHODS = {"on-demand": "onDemand", "spot": "spot"}  # By part.
# By the first word of a region's name.
_CONTINENTS: dict[str, Continent] = {"US": "north-america", "EU": "europe", "AS": "asia", "CN": "asia"}


class Product(CamelRecord):
    id: str
    name: str  # The GPU and its memory. Several products share one.
    # For one GPU and an hour. "0", "" and null are no price.
    price: Detail[PositiveFloat] = None
    spot_price: Detail[PositiveFloat] = None
    billing_methods: list[str]
    available_deploy: bool
    inventory_state: Literal["none", "low", "normal", "high"] | None = None
    cpu_per_gpu: Detail[PositiveFloat] = None
    memory_per_gpu: Detail[PositiveFloat] = None
    most_disk: Detail[PositiveFloat] = Field(None, alias="maxRootFS")
    regions: Detail[list[str]] = None  # Such as "US-CA-06 (California)".


class Products(Record):
    data: list[Any]


def scrape(scrape: Scrape) -> None:
    headers = {"Authorization": f"Bearer {scrape.key('NOVITA_API_KEY')}", "Content-Type": "application/json"}
    api = scrape.api(BASE, headers=headers)
    for name, method in _BILLING_METHODS.items():
        with scrape.part(name) as part:
            reply = api.get("/products", {"gpuNum": 1, "billingMethod": method})
            products = part.records(Product, reply.parse(Products).data, name="id")
            billed_so = [product for product in products if method in product.billing_methods]
            # Sold-out products stay listed, so only spot can truly have none.
            if not billed_so and (products or method != "spot"):
                raise ScrapeError(f"{reply.label}: no product has the billing method {method}")
            for product in billed_so:
                _add(part, product, spot=method == "spot")


def _add(part: OpenPart, product: Product, *, spot: bool) -> None:
    price = product.spot_price if spot else product.price
    gpu = parse_gpu(product.name)
    if price is None:
        part.skip(product.id, f"{'spotPrice' if spot else 'price'} gives no price")
        return
    if gpu is None:
        part.skip(product.id, "names no GPU model")
        return
    regions = sorted(product.regions or ())
    countries = {country_of(region) for region in regions}
    continents = {_continent_of(region) for region in regions}
    country = countries.pop() if len(countries) == 1 else None
    offer = Listing(
        instance_name=product.id,
        gpu_count=1,
        spot=spot,
        price=price / UNITS_IN_A_DOLLAR,
        stock=stock_of(product.available_deploy and product.inventory_state != "none"),
        gpu=gpu,
        cpu=product.cpu_per_gpu,
        memory=product.memory_per_gpu,
        disk_size=FREE_DISK,
        country=country,
        continent=continents.pop() if len(continents) == 1 and not country else None,
        provider_data={"regions": regions} if regions else {},
        fee_details={"disk": {"most": product.most_disk}} if product.most_disk else None,
    )
    part.add(replace(offer, **facts_of(offer)))


def country_of(region: str) -> str | None:
    """In the US the brackets hold a state or a city, and `CA` is California. Elsewhere they hold the country."""
    return "US" if region.startswith("US-") else country_code(region.partition("(")[2].removesuffix(")"))


def _continent_of(region: str) -> Continent | None:
    return _CONTINENTS.get(region.partition("-")[0])


def facts_of(offer: Listing) -> Facts:
    return Facts(machine_kind="container")


PROVIDER = Provider(
    title="Novita AI",
    console="https://novita.ai/gpu-instance/console",
    scrape=scrape,
    reports_stock="yes",
    checked_against="a third party's schema and examples; no recorded reply",
    keys=(Key("NOVITA_API_KEY"),),
    country_of=country_of,
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
