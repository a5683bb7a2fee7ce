"""Shadeform: a reseller of some twenty clouds, and the only source of Crusoe's prices."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, OnErrorOmit, PositiveFloat, TypeAdapter

from gpuhunt_catalog.scrape import (
    MONTH_HOURS,
    Detail,
    Facts,
    HttpError,
    Key,
    Listing,
    MachineKind,
    OpenPart,
    Provider,
    Record,
    Reply,
    Scrape,
    country_code,
    parse_gpu,
    stock_of,
)

BASE = "https://api.shadeform.ai/v1"
RENAMED_CLOUDS = {"datacrunch": "verda"}
MACHINE_KINDS: dict[str | None, MachineKind] = {"vm": "vm", "container": "container", "baremetal": "bare_metal"}


class Configuration(Record):
    num_gpus: NonNegativeInt
    gpu_type: str
    gpu_manufacturer: str | None = None
    vram_per_gpu_in_gb: float | None = None
    interconnect: str | None = None
    vcpus: float | None = None
    memory_in_gb: float | None = None
    storage_in_gb: float | None = None


class Availability(Record):
    region: str
    available: bool
    display_name: str | None = None  # Starts with the country's code: "NO, Oslo".
    rental_type: str | None = None
    hourly_price: str | float | None = None  # Spot only, and in dollars.

    @property
    def country(self) -> str | None:
        code = (self.display_name or "").partition(",")[0].strip()
        return country_code(code) if len(code) == 2 else None

    @property
    def on_demand(self) -> bool:
        """Replies from before spot have no rental type. An entry with a price of its own is not one of those."""
        return self.rental_type == "on_demand" or (self.rental_type is None and self.hourly_price is None)

    @property
    def spot_price(self) -> float | None:
        try:
            price = float(self.hourly_price or 0)
        except ValueError:
            return None
        return price if 0 < price < math.inf else None


class InstanceType(Record):
    cloud: str
    shade_instance_type: str
    cloud_instance_type: str | None = None  # Not unique, even within a cloud.
    configuration: Configuration
    hourly_price: PositiveFloat  # Cents, for the whole instance, on demand.
    deployment_type: str | None = None
    availability: list[Availability]


class InstanceTypes(Record):
    instance_types: list[Any] = Field(min_length=1)  # Sold-out types stay listed, so none at all is a fault.


class VolumeType(Record):
    cloud: str
    region: str
    price_per_gb_per_hour: Detail[Annotated[float, Field(ge=0, le=1)]] = None  # Dollars, as text.


class VolumeTypes(Record):
    volume_types: list[Any]


@dataclass(frozen=True)
class Volumes:
    places: Mapping[tuple[str, str], list[VolumeType]] = field(default_factory=dict)  # By cloud and region.
    whole: bool = False  # Whether a place that is not among them has none.

    def at(self, cloud: str, region: str) -> bool | None:
        if (cloud, region) in self.places:
            return True
        return False if self.whole else None

    def price_at(self, cloud: str, region: str) -> float | None:
        """Of the cheapest type there, which may be one whose price cannot be read."""
        kinds = self.places.get((cloud, region), [])
        prices = [kind.price_per_gb_per_hour for kind in kinds if kind.price_per_gb_per_hour is not None]
        return min(prices) * MONTH_HOURS if prices and len(prices) == len(kinds) else None


def scrape(scrape: Scrape) -> None:
    with scrape.part("instances") as part:
        reply, volumes = _ask(scrape)
        raw = reply.parse(InstanceTypes).instance_types
        for kind in part.records(InstanceType, raw, name="shade_instance_type"):
            known = [offer for offer in part.known_as(kind.shade_instance_type) if offer.native_key == _cloud(kind)]
            _add(part, kind, volumes, known)


def _ask(scrape: Scrape) -> tuple[Reply, Volumes]:
    """The instance types, which are public, and what a key adds."""
    if key := scrape.key("SHADEFORM_API_KEY"):
        api = scrape.api(BASE, headers={"X-API-KEY": key})
        try:
            volumes = _volumes(scrape, api.get("/volumes/types"))
            return api.get("/instances/types"), volumes
        except HttpError as error:
            if error.trouble != "key refused":
                raise
            scrape.key_refused(f"volumes are unknown: SHADEFORM_API_KEY was refused. Renew or unset it ({error})")
    else:
        scrape.note("which regions have volumes is unknown without SHADEFORM_API_KEY")
    return scrape.api(BASE).get("/instances/types"), Volumes()


def _volumes(scrape: Scrape, reply: Reply) -> Volumes:
    items = reply.parse(VolumeTypes).volume_types
    kinds = TypeAdapter(list[OnErrorOmit[VolumeType]]).validate_python(items)
    if unread := len(items) - len(kinds):
        scrape.note(f"volumes are unknown in some regions: {unread} of {len(items)} volume types have a new shape")
    places: dict[tuple[str, str], list[VolumeType]] = {}
    for kind in kinds:
        places.setdefault((kind.cloud, kind.region), []).append(kind)
    return Volumes(places, whole=not unread)


def _cloud(kind: InstanceType) -> str:
    return RENAMED_CLOUDS.get(kind.cloud, kind.cloud)


def _add(part: OpenPart, kind: InstanceType, volumes: Volumes, known: list[Listing]) -> None:
    machine = _machine(kind)
    if machine.gpu_count and not machine.gpu:
        part.skip(machine.instance_name, f"has GPUs at {machine.cloud}, but names no model")
        return

    def located(region: str, country: str | None) -> Listing:
        return replace(
            machine,
            region=region,
            country=country,
            network_volumes=volumes.at(kind.cloud, region),
            volume_price=volumes.price_at(kind.cloud, region),
        )

    unnamed = {offer.region: offer.country for offer in known if offer.region and not offer.spot}
    for entry in kind.availability:
        offer = replace(located(entry.region, entry.country), stock=stock_of(entry.available))
        if entry.on_demand:
            part.add(offer)
            unnamed.pop(entry.region, None)
        elif entry.rental_type == "spot" and entry.spot_price:
            part.add(replace(offer, spot=True, price=entry.spot_price))
        elif entry.rental_type == "spot":
            part.skip(machine.instance_name, f"no spot price at {machine.cloud} in {entry.region}")
        else:
            part.skip(machine.instance_name, f"an unknown rental_type at {machine.cloud} in {entry.region}")
            unnamed.pop(entry.region, None)
    part.add(*(replace(located(*place), stock="sold_out", listed=False) for place in unnamed.items()))


def _machine(kind: InstanceType) -> Listing:
    """The type on demand, in no region yet."""
    specs = kind.configuration
    # `interconnect` says "pcie" for some machines whose very name says otherwise.
    named_sxm = "sxm" in f"{kind.shade_instance_type} {kind.cloud_instance_type}".lower()
    form = "sxm" if named_sxm else specs.interconnect or ""
    gpu = parse_gpu(specs.gpu_type, specs.vram_per_gpu_in_gb, form=form, vendor=specs.gpu_manufacturer)
    machine = Listing(
        instance_name=kind.shade_instance_type,
        gpu_count=specs.num_gpus,
        native_key=_cloud(kind),
        price=kind.hourly_price / 100,
        gpu=gpu,
        cpu=specs.vcpus,
        memory=specs.memory_in_gb,
        disk_size=specs.storage_in_gb,
        cloud=_cloud(kind),
        machine_kind=MACHINE_KINDS.get(kind.deployment_type),
        provider_data={"cloud_instance_type": kind.cloud_instance_type, "deployment_type": kind.deployment_type},
    )
    return replace(machine, **_facts(machine))


def _facts(offer: Listing) -> Facts:
    """A type's name and region do not tell what kind of machine it is."""
    return Facts(
        cpu_arch="arm" if offer.gpu and offer.gpu.on_grace else None,
        shared_memory=True if offer.machine_kind in ("vm", "bare_metal") else None,
    )


PROVIDER = Provider(
    title="Shadeform",
    console="https://platform.shadeform.ai",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema; a whole example reply of 2024; figures from real replies",
    keys=(Key("SHADEFORM_API_KEY", required=False, gives="which regions have volumes, and at what price"),),
    rate=(2, 1),
    facts_of=_facts,
)
