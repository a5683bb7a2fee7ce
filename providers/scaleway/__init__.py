"""Scaleway: instances, priced in euros. A part is one zone."""

import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt

from gpuhunt_catalog.scrape import (
    CPU_ARCHITECTURES,
    EXTRAS_MAY_APPLY,
    Api,
    CpuArch,
    Detail,
    Facts,
    FeeTable,
    Gpu,
    Listing,
    OpenPart,
    Provider,
    Record,
    Reply,
    Scrape,
    ScrapeError,
    country_code,
    parse_gpu,
    stock_of,
)

from .volumes import monthly_prices

# As of July 2026. The API has no call that lists them.
ZONES = [*(f"{region}-{n}" for region in ("fr-par", "nl-ams", "pl-waw") for n in (1, 2, 3)), "it-mil-1"]
# Every type with one of these was x86 in July 2026.
X86_GPUS = ("B300", "H100", "L4", "L40S", "P100")


class Page(Record):
    servers: dict[str, Any]


class GpuInfo(Record):
    gpu_manufacturer: str | None = None
    gpu_name: str
    gpu_memory: float | None = None  # Bytes, of one GPU.


class Capabilities(Record):
    block_storage: bool | None = None


class Network(Record):
    sum_internal_bandwidth: float = Field(ge=1e6, le=1e14)  # Bit/s.


class Server(Record):
    hourly_price: float | None  # Euros, which the reply does not say.
    gpu: NonNegativeInt | None
    gpu_info: GpuInfo | None = None
    ncpus: float | None = None
    ram: float | None = None  # Bytes.
    arch: str | None = None
    scratch_storage_max_size: int | None = None
    capabilities: Capabilities | None = None
    network: Detail[Network] = None
    end_of_service: bool


class Availability(Record):
    availability: Literal["available", "scarce", "shortage"]


class InstanceType(Record):
    """What the two calls say under one name."""

    name: str
    server: Server
    stock: Availability | None


def scrape(scrape: Scrape) -> None:
    zones = scrape.options.get("zones", ZONES)
    if not (zones and isinstance(zones, list) and all(re.fullmatch(r"[a-z]{2}-[a-z]+-\d+", str(z)) for z in zones)):
        raise ScrapeError('providers.scaleway.options.zones must be a list of zones, such as ["fr-par-2"].')
    api = scrape.api("https://api.scaleway.com/instance/v1/zones")
    storage = scrape.extra(
        "price of volumes", lambda: monthly_prices(scrape), columns=["disk_price", "volume_price"], daily=True
    )

    def fill(zone: str) -> None:
        with scrape.part(zone) as part:
            servers = _list(api, f"/{zone}/products/servers")
            stock = _list(api, f"/{zone}/products/servers/availability")
            items = [{"name": name, "server": server, "stock": stock.get(name)} for name, server in servers.items()]
            for kind in part.records(InstanceType, items, name="name"):
                if not kind.server.end_of_service and not kind.name.endswith("-WIN"):
                    _add(part, kind, zone, storage.get(zone) if storage else None)

    scrape.each(fill, dict.fromkeys(zones))


def _list(api: Api, path: str) -> dict[str, Any]:
    """Counts up to the total, because the URLs in the Link header lack the zone."""
    found: dict[str, Any] = {}
    numbers = itertools.count(2)

    def following(reply: Reply) -> dict[str, int] | None:
        return {"page": next(numbers)} if len(found) < _total(reply) else None

    for reply in api.pages(path, {"per_page": 100, "page": 1}, following=following):
        servers = reply.parse(Page).servers
        if servers.keys() <= found.keys():
            raise ScrapeError(f"{reply.label}: the list ends after {len(found)} of {_total(reply)} types")
        found |= servers
    return found


def _total(reply: Reply) -> int:
    total = reply.headers.get("x-total-count", "")
    if not total.isdecimal():
        raise ScrapeError(f"{reply.label}: the reply has no X-Total-Count header")
    return int(total)


def _add(part: OpenPart, kind: InstanceType, zone: str, storage_price: float | None) -> None:
    server, info = kind.server, kind.server.gpu_info
    gpu = parse_gpu(info.gpu_name, (info.gpu_memory or 0) / 2**30, vendor=info.gpu_manufacturer) if info else None
    if not server.hourly_price:
        part.skip(kind.name, "listed with no price")
        return
    if bool(server.gpu) != bool(gpu):
        part.skip(kind.name, "gives only one of its GPU's model and count")
        return
    level = kind.stock.availability if kind.stock else None
    details = {"scratch_bytes": server.scratch_storage_max_size, "availability": level == "scarce" and level}
    offer = Listing(
        instance_name=kind.name,
        gpu_count=server.gpu or 0,
        region=zone.rpartition("-")[0],
        zone=zone,
        price=server.hourly_price,
        currency="EUR",
        stock=stock_of(level != "shortage") if level else "unknown",
        gpu=gpu,
        cpu=server.ncpus,
        cpu_arch=CPU_ARCHITECTURES.get(server.arch or ""),
        memory=server.ram and server.ram / 2**30,
        country=_country(zone),
        network_volumes=server.capabilities.block_storage if server.capabilities else None,
        flags=(EXTRAS_MAY_APPLY,),  # The boot disk is a volume with a price of its own.
        provider_data={key: value for key, value in details.items() if value},
        fabric="ethernet" if server.network else None,
        fabric_gbps=server.network.sum_internal_bandwidth / 1e9 if server.network else None,
    )
    if offer.network_volumes is not False:
        offer = replace(offer, disk_price=storage_price, volume_price=storage_price)
    part.add(replace(offer, **_facts(offer)))


def _country(region: str) -> str | None:
    return country_code(region.partition("-")[0])


def _facts(offer: Listing) -> Facts:
    return Facts(machine_kind="vm", cpu_arch=offer.cpu_arch or _cpu_beside(offer.gpu), shared_memory=True)


def _cpu_beside(gpu: Gpu | None) -> CpuArch | None:
    if gpu and gpu.on_grace:
        return "arm"
    return "x86" if gpu and gpu.name in X86_GPUS else None


PROVIDER = Provider(
    title="Scaleway",
    console="https://console.scaleway.com",
    scrape=scrape,
    reports_stock="yes",
    checked_against="recorded replies of nine zones",
    options=("zones",),
    country_of=_country,
    facts_of=_facts,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
