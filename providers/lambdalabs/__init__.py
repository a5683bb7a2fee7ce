"""Lambda Cloud: on-demand virtual machines. One call gives every price and all stock."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt

from gpuhunt_catalog.scrape import (
    CPU_ARCHITECTURES,
    Gpu,
    Key,
    Listing,
    Provider,
    Record,
    Scrape,
    country_code,
    parse_gpu,
    stock_of,
)

BASE = "https://cloud.lambda.ai/api/v1"


class Specs(Record):
    gpus: NonNegativeInt
    vcpus: float
    memory_gib: float
    storage_gib: float


class InstanceType(Record):
    name: str
    gpu_description: str
    price_cents_per_hour: PositiveInt  # For the whole instance, in every region.
    specs: Specs
    architecture: str | None = None


class Region(Record):
    name: str
    description: str  # Ends with the country: "Georgia, USA".


class Entry(Record):
    instance_type: InstanceType
    regions_with_capacity_available: list[Region]


class Entries(Record):
    data: dict[str, Any] = Field(min_length=1)  # Sold-out types stay listed, so none at all is a fault.


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {scrape.key('LAMBDA_API_KEY')}"})
    with scrape.part("on-demand") as part:
        entries = api.get("/instance-types").parse(Entries).data.values()
        for entry in part.records(Entry, entries, name=lambda raw: raw["instance_type"]["name"]):
            kind = entry.instance_type
            gpu = parse_gpu(kind.gpu_description)
            if kind.specs.gpus and not gpu:
                part.skip(kind.name, "has GPUs, but names no model")
            else:
                part.add(*_offers(entry, gpu, part.known_as(kind.name)))


def _offers(entry: Entry, gpu: Gpu | None, known: list[Listing]) -> Iterator[Listing]:
    kind = entry.instance_type
    stocked = {
        region.name: country_code(region.description.rpartition(",")[2])
        for region in entry.regions_with_capacity_available
    }
    countries = {offer.region: offer.country for offer in known} | stocked
    # The reply names a region only while it has stock. A type never seen in one is an offer with no place.
    placeless = not any(countries)
    on_grace = gpu is not None and gpu.on_grace
    for region, country in (countries or {None: None}).items():
        yield Listing(
            instance_name=kind.name,
            gpu_count=kind.specs.gpus,
            region=region,
            price=kind.price_cents_per_hour / 100,
            stock=stock_of(region in stocked),
            gpu=gpu,
            cpu=kind.specs.vcpus,
            cpu_arch=CPU_ARCHITECTURES.get(kind.architecture or "", "arm" if on_grace else None),
            memory=kind.specs.memory_gib,
            disk_size=kind.specs.storage_gib,
            country=country,
            shared_memory=True,
            listed=placeless or region in stocked,
        )


PROVIDER = Provider(
    title="Lambda",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema and example; figures from a real reply",
    keys=(Key("LAMBDA_API_KEY", aliases=("LAMBDALABS_TOKEN",)),),
    rate=(1, 1),
)
