"""RunPod's REST API, version 2. It needs a key, for which the catalog-read scope is enough."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

from gpuhunt_catalog.scrape import Api, CamelRecord, Listing, OpenPart, Scrape, stock_of

from .pods import TIERS, Answer, GpuType, Survey, country_of

BASE = "https://api.runpod.io/v2"
MOST_REQUESTS = 30
_WITH_STOCK = {"include": "AVAILABILITY", "product": "POD"}

Level = Literal["NONE", "LOW", "MEDIUM", "HIGH"]


class DataCenter(CamelRecord):
    id: str
    network_volume_types: list[str] | None = None


class DataCenters(CamelRecord):
    data_centers: list[DataCenter] = Field(min_length=1)


class SiteStock(CamelRecord):
    id: str
    availability: Level


class Stocked(CamelRecord):
    id: str
    availability: Level
    data_centers: list[SiteStock] = Field(default_factory=list)  # Absent when sold out everywhere.

    def sites(self) -> dict[str, str | None]:
        return {site.id: _level(site.availability) for site in self.data_centers}


class ByTier(CamelRecord):
    secure: float
    community: float


class Gpu(Stocked):
    name: str
    manufacturer: str | None = None
    memory: float
    secure: bool
    community: bool
    price: ByTier
    max_count: ByTier
    min_vcpu_count: float | None = None
    min_ram: float | None = None


class Gpus(CamelRecord):
    gpus: list[Any] = Field(min_length=1)  # Sold-out types stay listed, so none at all is a fault.


class VcpuRange(CamelRecord):
    min: int
    max: int


class CpuPrice(CamelRecord):
    secure_per_vcpu: float


class Cpu(Stocked):
    vcpu: VcpuRange
    ram_gb_per_vcpu: float
    price: CpuPrice


class Cpus(CamelRecord):
    cpus: list[Any] = Field(min_length=1)


class NetworkVolume(CamelRecord):
    data_center: str
    type: str | None = None


def find_volume(scrape: Scrape, volume_id: str) -> tuple[str, str | None] | None:
    if not (key := scrape.key("RUNPOD_API_KEY")):
        return None
    volume = _api(scrape, key).get(f"/network-volumes/{quote(volume_id, safe='')}").parse(NetworkVolume)
    return volume.data_center, volume.type


def _api(scrape: Scrape, key: str) -> Api:
    return scrape.api(BASE, headers={"Authorization": f"Bearer {key}"})


def poll(scrape: Scrape, key: str) -> None:
    api = _api(scrape, key)
    volumes = {
        site.id: None if site.network_volume_types is None else bool(site.network_volume_types)
        for site in api.get("/catalog/datacenters").parse(DataCenters).data_centers
    }
    survey = Survey(scrape, partial(_ask_gpus, api, volumes))
    flavors: list[Cpu] = []

    def fill(name: str) -> None:
        if name.startswith("cpu/"):
            with scrape.part(name) as part:
                flavors.extend(_add_cpu_pods(api, volumes, part, int(name.removeprefix("cpu/"))))
        else:
            survey.fill(name)

    first = survey.first_parts() + (["cpu/2"] if scrape.want.covers(0, "secure") else [])
    scrape.each(fill, first)
    most_vcpus = max((flavor.vcpu.max for flavor in flavors), default=0)
    sizes = {f"cpu/{2**power}" for power in range(2, most_vcpus.bit_length())}
    sizes |= {name for name in scrape.known_parts if flavors and name.startswith("cpu/")} - {"cpu/2"}
    others = sorted([*survey.other_parts(), *sorted(sizes)], key=scrape.age, reverse=True)
    room = MOST_REQUESTS - 1 - len(first)
    if others[room:]:
        scrape.note(f"left for the next poll, to stay within {MOST_REQUESTS} requests: {', '.join(others[room:])}")
    scrape.each(fill, others[:room])


def _ask_gpus(api: Api, volumes: Mapping[str, bool | None], part: OpenPart, tier: str, count: int) -> Answer:
    reply = api.get("/catalog/gpus", {**_WITH_STOCK, "cloud": tier.upper(), "count": count}).parse(Gpus)
    types = [
        GpuType(
            id=gpu.id,
            name=gpu.name,
            vendor=gpu.manufacturer,
            memory=gpu.memory,
            price=getattr(gpu.price, tier),
            ceilings={each: int(getattr(gpu.max_count, each)) if getattr(gpu, each) else 0 for each in TIERS},
            stock=stock_of(gpu.availability != "NONE"),
            level=_level(gpu.availability),
            sites=gpu.sites(),
            cpu=gpu.min_vcpu_count,
            ram=gpu.min_ram,
        )
        for gpu in part.records(Gpu, reply.gpus, name="id")
    ]
    return Answer(types, volumes)


def _add_cpu_pods(api: Api, volumes: Mapping[str, bool | None], part: OpenPart, vcpus: int) -> list[Cpu]:
    reply = api.get("/catalog/cpus", {**_WITH_STOCK, "vcpuCount": vcpus}).parse(Cpus)
    flavors = part.records(Cpu, reply.cpus, name=None)
    for flavor in flavors:
        if not flavor.vcpu.min <= vcpus <= flavor.vcpu.max:
            continue
        ram = flavor.ram_gb_per_vcpu * vcpus
        name = f"{flavor.id}-{vcpus}-{ram:g}"
        sites = flavor.sites()
        if flavor.availability != "NONE" and not any(sites.values()):
            part.skip(name, "in stock, but in no data center that the reply names")
            continue
        known = {offer.region for offer in part.known_as(name) if offer.region}
        for site in known | {site for site, level in sites.items() if level}:
            part.add(
                Listing(
                    instance_name=name,
                    region=site,
                    tier="secure",
                    price=flavor.price.secure_per_vcpu * vcpus,
                    stock=stock_of(bool(sites.get(site))),
                    cpu=vcpus,
                    cpu_arch="x86",
                    memory=ram,
                    country=country_of(site),
                    network_volumes=volumes.get(site),
                    shared_memory=False,
                    listed=site in sites,
                )
            )
    return flavors


def _level(availability: Level) -> str | None:
    return None if availability == "NONE" else availability.lower()
