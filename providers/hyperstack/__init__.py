"""Hyperstack: virtual machines, sold as flavors and priced by the GPU."""

from typing import Any

from pydantic import Field

from gpuhunt_catalog.scrape import (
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

BASE = "https://infrahub-api.nexgencloud.com/v1"


class FlavorFeatures(Record):
    local_storage_only: bool | None = None


class Flavor(Record):
    name: str
    region_name: str
    gpu: str | None
    gpu_count: int
    cpu: float | None
    ram: float | None
    disk: float | None
    ephemeral: float | None = None
    stock_available: bool
    features: FlavorFeatures | None = None


class FlavorGroup(Record):
    flavors: list[Any]


class Flavors(Record):
    data: list[FlavorGroup]


class Price(Record):
    name: str
    original_value: float  # USD for one GPU. `value` has this account's discounts in it.


class RegionFeatures(Record):
    volumes: bool | None = None


class Region(Record):
    name: str
    country: str | None = None
    features: RegionFeatures | None = None


class Regions(Record):
    regions: list[Region] = Field(min_length=1)


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"api_key": scrape.key("HYPERSTACK_API_KEY")})
    with scrape.part("flavors") as part:
        groups = api.get("/core/flavors").parse(Flavors).data
        flavors = part.records(Flavor, (item for group in groups for item in group.flavors), name="name")
        with_gpus = [flavor for flavor in flavors if flavor.gpu or flavor.gpu_count]
        if not with_gpus:
            raise ScrapeError("the reply has no GPU flavor, though sold-out ones stay listed")
        prices = _prices(part, api.get("/pricebook").parse(list[dict[str, Any]]), with_gpus)
        regions = {region.name: region for region in api.get("/core/regions").parse(Regions).regions}
        for flavor in with_gpus:
            _add(part, flavor, prices.get(flavor.gpu), regions.get(flavor.region_name))
        if len(with_gpus) < len(flavors):
            scrape.note("CPU-only flavors are left out: the pricebook has no price for the whole machine")


def _prices(part: OpenPart, pricebook: list[dict[str, Any]], flavors: list[Flavor]) -> dict[str | None, float]:
    """Most of the pricebook is about other products, and is not read."""
    wanted = [flavor.gpu for flavor in flavors if flavor.gpu]
    entries = part.records(Price, (entry for entry in pricebook if entry.get("name") in wanted), name="name")
    if not entries:
        raise ScrapeError("the pricebook has no entry whose name is a flavor's GPU")
    return {entry.name: entry.original_value for entry in entries}


def _add(part: OpenPart, flavor: Flavor, price: float | None, region: Region | None) -> None:
    model = flavor.gpu or ""
    gpu = parse_gpu(model.removesuffix("-spot"))
    if not gpu or not flavor.gpu_count:
        part.skip(flavor.name, "a GPU flavor with no GPU model or count")
        return
    if not price:
        part.skip(flavor.name, f"the pricebook has no price for {model}")
        return
    volumes = region.features.volumes if region and region.features else None
    part.add(
        Listing(
            instance_name=flavor.name,
            gpu_count=flavor.gpu_count,
            region=flavor.region_name,
            spot=model.endswith("-spot"),
            price=price * flavor.gpu_count,
            stock=stock_of(flavor.stock_available),
            gpu=gpu,
            cpu=flavor.cpu,
            memory=flavor.ram,
            disk_size=(flavor.disk or 0) + (flavor.ephemeral or 0) or None,
            country=country_code(region.country) if region else None,
            network_volumes=False if flavor.features and flavor.features.local_storage_only else volumes,
            shared_memory=True,
            provider_data={"ephemeral_disk": flavor.ephemeral} if flavor.ephemeral else {},
        )
    )


PROVIDER = Provider(
    title="Hyperstack",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema; values quoted from real replies",
    keys=(Key("HYPERSTACK_API_KEY"),),
    rate=(500, 60),
)
