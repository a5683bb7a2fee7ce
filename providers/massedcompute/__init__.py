"""Massed Compute: virtual machines, on demand and on spot. One call gives every price and all stock."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat

from gpuhunt_catalog.scrape import (
    Detail,
    Facts,
    FeeTable,
    HttpError,
    Key,
    Listing,
    Provider,
    Record,
    Reply,
    Scrape,
    ScrapeError,
    parse_gpu,
    stock_of,
)

BASE = "https://vm.massedcompute.com/api/v1"
KEY = "MASSED_COMPUTE_API_KEY"
# As in `2x L40 (48GB) [Spot]`. What is in square brackets is no part of the model.
_GPUS = re.compile(r"(?P<count>[1-9]\d{0,2})x (?P<model>[^\[]+)")


class Specs(Record):
    vcpu_count: Detail[float] = None
    memory_gib: Detail[float] = None
    storage_gb: Detail[float] = None


class InstanceType(Record):
    name: str
    description: str
    price_cents_per_hour: PositiveFloat  # For the whole instance, in every region.
    specs: Detail[Specs] = None


class Region(Record):
    name: str


class Product(Record):
    instance_type: InstanceType
    regions_with_capacity_available: list[Region]
    capacity_available: Detail[NonNegativeInt] = None  # Instances, in all those regions together.

    @property
    def stocked(self) -> set[str]:
        return {region.name for region in self.regions_with_capacity_available}

    def free_in(self, region: str | None) -> int | None:
        if region not in self.stocked:
            return 0
        return self.capacity_available if len(self.stocked) == 1 else None


class Inventory(Record):
    gpu_inventory: dict[str, Any] = Field(min_length=1)  # Sold-out products stay listed, so none at all is a fault.


def scrape(scrape: Scrape) -> None:
    with scrape.part("inventory") as part:
        items = _inventory(scrape).parse(Inventory).gpu_inventory.values()
        for product in part.records(Product, items, name=lambda raw: raw["instance_type"]["name"]):
            name, capacity = product.instance_type.name, product.capacity_available
            machine = _machine(product.instance_type)
            if machine is None:
                part.skip(name, "its description gives no count and model of GPU")
            elif capacity is not None and bool(capacity) != bool(product.stocked):
                part.skip(name, "capacity_available and its regions disagree on whether it is in stock")
            else:
                part.add(*_offers(machine, product, part.known_as(name)))


def _inventory(scrape: Scrape) -> Reply:
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {scrape.key(KEY)}"})
    try:
        return api.get("/gpu-inventory")
    except HttpError as error:
        # A wrong key gets a redirect, and no 401.
        if "/login" not in error.reply.headers.get("location", ""):
            raise
        refusal = ScrapeError(f"{error.reply.label}: sent to the login page, as for a wrong key. Renew {KEY}.")
        refusal.trouble = "key refused"
        raise refusal from None


def _machine(kind: InstanceType) -> Listing | None:
    """The offer without its place and stock, or None if its GPUs cannot be read."""
    specs = kind.specs or Specs()
    machine = Listing(
        instance_name=kind.name,
        spot=kind.name.endswith("_spot") or "[spot]" in kind.description.lower(),
        price=kind.price_cents_per_hour / 100,
        cpu=specs.vcpu_count,
        memory=specs.memory_gib,
        disk_size=specs.storage_gb,
    )
    machine = replace(machine, **facts_of(machine))
    if kind.name.startswith("cpu_"):
        return machine
    described = _GPUS.match(kind.description)
    if described and (gpu := parse_gpu(described["model"])):
        return replace(machine, gpu=gpu, gpu_count=int(described["count"]))
    return None


def _offers(machine: Listing, product: Product, known: list[Listing]) -> Iterator[Listing]:
    # The reply names a region only while it has stock. A product never seen in one is an offer with no place.
    regions = {offer.region for offer in known} | product.stocked
    placeless = not any(regions)
    for region in sorted(regions or {None}, key=str):
        yield replace(
            machine,
            region=region,
            country=country_of(region or ""),
            stock=stock_of(region in product.stocked),
            stock_count=product.free_in(region),
            listed=placeless or region in product.stocked,
        )


def facts_of(offer: Listing) -> Facts:
    return Facts(machine_kind="vm", shared_memory=True)


def country_of(region: str) -> str | None:
    return "US" if region.startswith("us-") else None


PROVIDER = Provider(
    title="Massed Compute",
    console="https://vm.massedcompute.com",
    scrape=scrape,
    reports_stock="yes",
    checked_against="figures from a real reply; no schema",
    keys=(Key(KEY),),
    country_of=country_of,
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
