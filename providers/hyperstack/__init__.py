"""Hyperstack: virtual machines, sold as flavors and priced by the GPU."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, OnErrorOmit, TypeAdapter

from gpuhunt_catalog.scrape import (
    MONTH_HOURS,
    Api,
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

from .stocks import Counts, free_machines

BASE = "https://infrahub-api.nexgencloud.com/v1"
VOLUME = "Cloud-SSD"  # In the pricebook.


class FlavorFeatures(Record):
    local_storage_only: bool | None = None


class Flavor(Record):
    name: str
    region_name: str
    gpu: str | None
    gpu_count: int = Field(ge=0, le=1024)
    cpu: float | None = None
    ram: float | None = None
    disk: float | None = None
    ephemeral: float | None = None  # Null where there is no such disk.
    stock_available: bool
    features: FlavorFeatures | None = None

    @property
    def disk_size(self) -> float | None:
        if self.disk is None or "ephemeral" not in self.model_fields_set:
            return None
        return self.disk + (self.ephemeral or 0)


class FlavorGroup(Record):
    flavors: list[Any]


class Flavors(Record):
    data: list[FlavorGroup]


class Price(Record):
    name: str
    original_value: float  # USD for one GPU. `value` has this account's discounts in it.


class VolumePrice(Record):
    original_value: float = Field(ge=0, le=1)  # USD for an hour of a GB.


class RegionFeatures(Record):
    volumes: bool | None = None


class Region(Record):
    name: str
    country: str | None = None
    features: RegionFeatures | None = None


class Regions(Record):
    regions: list[Any] = Field(min_length=1)


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"api_key": scrape.key("HYPERSTACK_API_KEY")})
    with scrape.part("flavors") as part:
        groups = api.get("/core/flavors").parse(Flavors).data
        flavors = part.records(Flavor, (item for group in groups for item in group.flavors), name="name")
        with_gpus = [flavor for flavor in flavors if flavor.gpu or flavor.gpu_count]
        if not with_gpus:
            raise ScrapeError("the reply has no GPU flavor, though sold-out ones stay listed")
        pricebook = api.get("/pricebook").parse(list[Any])
        prices = _prices(part, pricebook, with_gpus)
        regions = _regions(scrape, api)
        volume_price = scrape.extra("price of volumes", lambda: _volume_price(pricebook), columns=["volume_price"])
        counts = free_machines(scrape, api)
        for flavor in with_gpus:
            if offer := _listing(part, flavor, prices.get(flavor.gpu), regions.get(flavor.region_name)):
                offer = replace(offer, stock_count=_stock_count(flavor, counts))
                part.add(replace(offer, volume_price=volume_price) if offer.network_volumes else offer)
        if len(with_gpus) < len(flavors):
            scrape.note("CPU-only flavors are left out: the pricebook has no price for the whole machine")


def _regions(scrape: Scrape, api: Api) -> dict[str, Region]:
    items = api.get("/core/regions").parse(Regions).regions
    regions = TypeAdapter(list[OnErrorOmit[Region]]).validate_python(items)
    if unread := len(items) - len(regions):
        scrape.note(f"network volumes are unknown in {unread} of {len(items)} regions, whose records have a new shape")
    return {region.name: region for region in regions}


def _prices(part: OpenPart, pricebook: list[Any], flavors: list[Flavor]) -> dict[str | None, float]:
    """Most of the pricebook is about other products, and is not read."""
    flavor_of = {flavor.gpu: flavor.name for flavor in flavors if flavor.gpu}
    wanted = [entry for entry in pricebook if isinstance(entry, dict) and str(entry.get("name")) in flavor_of]
    entries = part.records(Price, wanted, name=lambda entry: flavor_of[entry["name"]])
    if not entries:
        raise ScrapeError("the pricebook has no entry whose name is a flavor's GPU")
    return {entry.name: entry.original_value for entry in entries}


def _volume_price(pricebook: list[Any]) -> float:
    for entry in pricebook:
        if isinstance(entry, dict) and entry.get("name") == VOLUME:
            return VolumePrice.model_validate(entry).original_value * MONTH_HOURS
    raise ScrapeError(f"the pricebook has no {VOLUME}")


def _listing(part: OpenPart, flavor: Flavor, price: float | None, region: Region | None) -> Listing | None:
    model = flavor.gpu or ""
    gpu = parse_gpu(model.removesuffix("-spot"))
    if not gpu or not flavor.gpu_count:
        part.skip(flavor.name, "a GPU flavor with no GPU model or count")
        return None
    if not price:
        part.skip(flavor.name, f"the pricebook has no price for {model}")
        return None
    offer = Listing(
        instance_name=flavor.name,
        gpu_count=flavor.gpu_count,
        region=flavor.region_name,
        spot=model.endswith("-spot"),
        price=price * flavor.gpu_count,
        stock=stock_of(flavor.stock_available),
        gpu=gpu,
        cpu=flavor.cpu,
        memory=flavor.ram,
        disk_size=flavor.disk_size,
        country=country_code(region.country if region else None) or _country(flavor.region_name),
        network_volumes=_takes_volumes(flavor, region),
        provider_data={"ephemeral_disk": flavor.ephemeral} if flavor.ephemeral else {},
    )
    return replace(offer, **_facts(offer))


def _stock_count(flavor: Flavor, counts: Counts) -> int | None:
    if not flavor.stock_available:
        return 0
    if "-bigroot" in flavor.name:  # It can be sold out while its sibling, whose count this is, is not.
        return None
    return counts.get((flavor.region_name, flavor.gpu or "", f"{flavor.gpu_count}x"))


def _takes_volumes(flavor: Flavor, region: Region | None) -> bool | None:
    in_region = region.features.volumes if region and region.features else None
    local_only = flavor.features.local_storage_only if flavor.features else None
    if local_only or in_region is False:
        return False
    return None if local_only is None else in_region


def _country(region: str) -> str | None:
    """`NORWAY-1`, `US-1`."""
    return country_code(region.rpartition("-")[0])


def _facts(offer: Listing) -> Facts:
    return Facts(machine_kind="vm", cpu_arch="arm" if offer.gpu and offer.gpu.on_grace else None, shared_memory=True)


PROVIDER = Provider(
    title="Hyperstack",
    console="https://console.hyperstack.cloud",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema; values quoted from real replies",
    keys=(Key("HYPERSTACK_API_KEY"),),
    rate=(500, 60),
    country_of=_country,
    facts_of=_facts,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
