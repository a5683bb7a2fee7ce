"""Thunder Compute: containers with virtualized GPUs. Prices, sizes and stock are three maps with the same keys."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, StrictInt

from gpuhunt_catalog.scrape import (
    MONTH_HOURS,
    SIZED_AT_LAUNCH,
    CamelRecord,
    Detail,
    Facts,
    FeeDetail,
    FeeTable,
    Key,
    Listing,
    Provider,
    Record,
    Scrape,
    ScrapeError,
    Stock,
    parse_gpu,
    some,
)

BASE = "https://api.thundercompute.com:8443/v2"
INCLUDED_DISK = 100  # GB for each GPU, as the vendor's CLI reckons it.
# The prices also hold rates, sandboxes and former modes, such as `disk_gb`, `sandbox_h100` and `h100_native`.
_SIZE_NAME = re.compile(r"[a-z\d]+_x\d+")
_STOCK: dict[str, Stock] = {"available": "in_stock", "unavailable": "sold_out"}


class Prices(Record):
    pricing: dict[str, Any]  # USD an hour.


class Rates(Record):
    """USD an hour for each one beyond what is included."""

    additional_vcpus: Detail[NonNegativeFloat] = None
    disk_gb: Detail[NonNegativeFloat] = None


class Specs(Record):
    specs: dict[str, Any]


class Status(Record):
    """Its other map, `gpu_type`, calls sizes available that are not sold."""

    specs: dict[str, Detail[str]]


class Storage(Record):
    max: Detail[PositiveFloat] = None


class Spec(CamelRecord):
    display_name: str
    gpu_count: PositiveInt
    vram: Detail[float] = Field(None, alias="vramGB")  # Of one GPU.
    vcpu_options: Detail[list[StrictInt]] = None
    ram_per_vcpu: Detail[float] = Field(None, alias="ramPerVCPUGiB")
    ram_cap: NonNegativeFloat | None = Field(None, alias="ramCapGiB")
    storage: Detail[Storage] = Field(None, alias="storageGB")

    @property
    def vcpus(self) -> int | None:
        """The price includes the smallest option."""
        return min(self.vcpu_options or (), default=None)

    @property
    def ram(self) -> float | None:
        if not self.vcpu_options or not self.ram_per_vcpu:
            return None
        fewest, most = min(self.vcpu_options), max(self.vcpu_options)
        if self.ram_cap:  # The largest option gets the cap, and each vCPU less takes its share away.
            return self.ram_cap - (most - fewest) * self.ram_per_vcpu
        return fewest * self.ram_per_vcpu


class Size(Record):
    """What the prices and the specs hold under one key."""

    name: str
    pricing: PositiveFloat  # For the whole instance.
    specs: Spec


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {scrape.key('TNR_API_TOKEN')}"})
    with scrape.part("on-demand") as part:
        status = api.get("/status").parse(Status).specs
        prices = api.get("/pricing").parse(Prices).pricing
        specs = api.get("/specs").parse(Specs).specs
        names = sorted(filter(_SIZE_NAME.fullmatch, prices.keys() | specs.keys()))
        if not names:
            raise ScrapeError("neither /pricing nor /specs has a size such as h100_x1, though sold-out ones stay there")
        items = [{"name": name, "pricing": prices.get(name), "specs": specs.get(name)} for name in names]
        rates = Rates.model_validate(prices)
        offers = [_offer(size, rates, status.get(size.name)) for size in part.records(Size, items, name="name")]
        part.add(*offers)
        if untold := [offer.instance_name for offer in offers if offer.stock == "unknown"]:
            scrape.note(f"stock is unknown where /status says neither available nor unavailable: {some(untold, 3)}")


def _offer(size: Size, rates: Rates, status: str | None) -> Listing:
    spec = size.specs
    most_disk = spec.storage.max if spec.storage else None
    offer = Listing(
        instance_name=size.name,
        gpu_count=spec.gpu_count,
        price=size.pricing,
        stock=_STOCK.get(status or "", "unknown"),
        gpu=parse_gpu(spec.display_name, spec.vram),
        cpu=spec.vcpus,
        memory=spec.ram,
        disk_size=INCLUDED_DISK * spec.gpu_count,
        flags=(SIZED_AT_LAUNCH,) if len(spec.vcpu_options or ()) > 1 else (),
        provider_data={"vcpu_options": spec.vcpu_options, "extra_vcpu_price": rates.additional_vcpus},
        disk_price=None if rates.disk_gb is None else rates.disk_gb * MONTH_HOURS,
        fee_details={"disk": FeeDetail(most=most_disk)} if most_disk else None,
    )
    return replace(offer, **facts_of(offer))


def facts_of(offer: Listing) -> Facts:
    """The vendor's page "Using Docker" calls instances containers, and "Technical Specifications" gives the place."""
    return Facts(machine_kind="container", continent=None if offer.country else "north-america")


PROVIDER = Provider(
    title="Thunder Compute",
    console="https://console.thundercompute.com",
    scrape=scrape,
    reports_stock="yes",
    checked_against="figures from real replies; the vendor's schema of an earlier version",
    keys=(Key("TNR_API_TOKEN"),),  # The calls answer without one, but the terms ask for it.
    terms="Its terms are reported to allow automated access only with your own account's credentials.",
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
