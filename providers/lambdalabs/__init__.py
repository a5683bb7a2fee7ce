"""Lambda Cloud: on-demand virtual machines. One call gives every price and all stock."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat

from gpuhunt_catalog.scrape import (
    CPU_ARCHITECTURES,
    Continent,
    Detail,
    Facts,
    FeeTable,
    Gpu,
    Key,
    Listing,
    Provider,
    Record,
    Scrape,
    countries_by_region,
    country_code,
    parse_gpu,
    stock_of,
)

BASE = "https://cloud.lambda.ai/api/v1"
# The regions outside the US, as Lambda described them on 2026-10-22.
_COUNTRIES = countries_by_region(
    "DE europe-central-1; IL me-west-1; IN asia-south-1; JP asia-northeast-1 asia-northeast-2"
)
# By the first word of a region's name.
_NAMED_COUNTRIES = {"us": "US", "australia": "AU"}
_NAMED_CONTINENTS: dict[str, Continent] = {"europe": "europe", "asia": "asia"}


class Specs(Record):
    gpus: NonNegativeInt
    vcpus: Detail[float] = None
    memory_gib: Detail[float] = None
    storage_gib: Detail[float] = None


class InstanceType(Record):
    name: str
    gpu_description: str
    price_cents_per_hour: PositiveFloat  # For the whole instance, in every region.
    specs: Specs
    architecture: Detail[str] = None


class Region(Record):
    name: str
    description: Detail[str] = None  # Ends with the country: "Georgia, USA".

    @property
    def country(self) -> str | None:
        return country_code((self.description or "").rpartition(",")[2]) or country_of(self.name)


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
    stocked = {region.name: region.country for region in entry.regions_with_capacity_available}
    countries = {offer.region: offer.country for offer in known} | stocked
    # The reply names a region only while it has stock. A type never seen in one is an offer with no place.
    placeless = not any(countries)
    for region, country in (countries or {None: None}).items():
        offer = Listing(
            instance_name=kind.name,
            gpu_count=kind.specs.gpus,
            region=region,
            price=kind.price_cents_per_hour / 100,
            stock=stock_of(region in stocked),
            gpu=gpu,
            cpu=kind.specs.vcpus,
            cpu_arch=CPU_ARCHITECTURES.get(kind.architecture or ""),
            memory=kind.specs.memory_gib,
            disk_size=kind.specs.storage_gib,
            country=country,
            listed=placeless or region in stocked,
        )
        yield replace(offer, **facts_of(offer))


def facts_of(offer: Listing) -> Facts:
    facts = Facts(machine_kind="vm", shared_memory=True)
    if offer.gpu and offer.gpu.on_grace:
        facts["cpu_arch"] = "arm"
    if offer.region and not offer.country:
        facts["continent"] = _NAMED_CONTINENTS.get(offer.region.partition("-")[0])
    return facts


def country_of(region: str) -> str | None:
    return _COUNTRIES.get(region) or _NAMED_COUNTRIES.get(region.partition("-")[0])


PROVIDER = Provider(
    title="Lambda",
    console="https://cloud.lambda.ai",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema and example; figures from a real reply",
    keys=(Key("LAMBDA_API_KEY", aliases=("LAMBDALABS_TOKEN",)),),
    rate=(1, 1),
    country_of=country_of,
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
