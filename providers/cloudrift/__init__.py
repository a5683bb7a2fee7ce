"""CloudRift: on-demand virtual machines in its partners' data centers. One public call gives prices and stock."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import Field, NonNegativeInt, OnErrorOmit, StrictInt

from gpuhunt_catalog.scrape import (
    Detail,
    Facts,
    Gpu,
    HttpError,
    Key,
    Listing,
    Provider,
    Record,
    Reply,
    Scrape,
    country_code,
    parse_gpu,
    stock_of,
)

URL = "https://api.cloudrift.ai/api/v1/instance-types/list"
API_VERSION = "2025-03-21"
GB = 2**30
MOST_HOSTS = 10**6  # More is no count.


class DataCenter(Record):
    name: str
    country_code: str | None = None


class GpuCount(Record):
    gpu_count: int


class VolumeType(Record):
    cost_per_gb_per_month: float = Field(ge=0, le=10_000)  # Cents.


class InstanceType(Record):
    brand_short: str | None = None  # The GPU, or else the CPU.
    manufacturer: str | None = None
    datacenters: list[OnErrorOmit[DataCenter]] | None = None  # For their countries alone.
    variants: list[Any]
    gpu_counts: Detail[list[GpuCount]] = Field(None, alias="variants")

    @property
    def most_gpus(self) -> int | None:
        return max((variant.gpu_count for variant in self.gpu_counts or ()), default=None)


class Variant(Record):
    name: str
    cost_per_hour: float  # Cents, for the whole instance.
    gpu_count: NonNegativeInt | None = None
    mig_profile: str | None = Field(None, pattern=r"\dg\.\d+gb")
    vram: float | None = None  # Bytes, of one GPU.
    cpu_count: float | None = None
    dram: float | None = None
    disk: float | None = None
    nodes_per_dc: dict[str, int]  # Installed.
    available_nodes_per_dc: dict[str, StrictInt]  # Hosts that have room for one or more.
    volume_types_per_dc: dict[str, list[Detail[VolumeType]] | None] | None = None

    def has_volumes(self, site: str) -> bool | None:
        types = None if self.volume_types_per_dc is None else self.volume_types_per_dc.get(site, [])
        return None if types is None else bool(types)

    def volume_price(self, site: str) -> float | None:
        """Of the cheapest type, which may be one that cannot be read."""
        types = (self.volume_types_per_dc or {}).get(site) or []
        cents = [kind.cost_per_gb_per_month for kind in types if kind]
        return min(cents) / 100 if cents and len(cents) == len(types) else None


class Size(Record):
    """A variant with the type that it is cut from."""

    type: InstanceType
    variant: Variant

    def free_at(self, site: str) -> int | None:
        """The API counts hosts. Only the largest variant takes a host to itself."""
        hosts = self.variant.available_nodes_per_dc.get(site, 0)
        if hosts <= 0:
            return 0
        is_largest = bool(self.variant.gpu_count) and self.variant.gpu_count == self.type.most_gpus
        return hosts if is_largest and not self.variant.mig_profile and hosts <= MOST_HOSTS else None


class InstanceTypes(Record):
    instance_types: list[Any] = Field(min_length=1)  # Sold-out types stay listed, so none at all is a fault.


class Envelope(Record):
    data: InstanceTypes


def scrape(scrape: Scrape) -> None:
    with scrape.part("on-demand") as part:
        types = part.records(InstanceType, _ask(scrape).parse(Envelope).data.instance_types, name=None)
        sizes = [{"type": kind, "variant": variant} for kind in types for variant in kind.variants]
        for size in part.records(Size, sizes, name=lambda raw: raw["variant"]["name"]):
            variant, gpu = size.variant, _gpu(size)
            count = variant.gpu_count or (1 if variant.mig_profile else 0)
            if count and not gpu:
                part.skip(variant.name, "has GPUs, but names no model")
            elif not count and variant.gpu_count is None and variant.vram != 0:
                part.skip(variant.name, "may have GPUs, but gives no count of them")
            else:
                known = part.known_as(variant.name)
                part.add(*_offers(size, gpu, count, known))


def _ask(scrape: Scrape) -> Reply:
    question = {
        # TOML reads a version typed without quotes as a date.
        "version": str(scrape.options.get("api_version", API_VERSION)),
        "data": {"selector": {"ByServiceAndLocation": {"services": ["vm"]}}},
    }
    if key := scrape.key("CLOUDRIFT_API_KEY"):
        try:
            return scrape.api(URL, headers={"X-API-Key": key}).post(json=question)
        except HttpError as error:
            if error.trouble != "key refused":
                raise
            scrape.key_refused(f"polled without CLOUDRIFT_API_KEY, which was refused. Renew or unset it ({error})")
    return scrape.api(URL).post(json=question)


def _gpu(size: Size) -> Gpu | None:
    card = parse_gpu(size.type.brand_short or "", (size.variant.vram or 0) / GB, vendor=size.type.manufacturer)
    if card and size.variant.mig_profile:
        # The profile ("1g.10gb", "1g.10gb+me") gives the slice's memory; `vram` may be the card's.
        return parse_gpu(f"{card.name} MIG {size.variant.mig_profile.partition('+')[0]}", vendor=card.vendor)
    return card


def _offers(size: Size, gpu: Gpu | None, count: int, known: list[Listing]) -> Iterator[Listing]:
    variant = size.variant
    countries = {offer.region: offer.country for offer in known}
    countries |= {site.name: country_code(site.country_code) for site in size.type.datacenters or ()}
    stocked = [site for site, nodes in variant.available_nodes_per_dc.items() if nodes > 0]
    installed = [*variant.nodes_per_dc, *stocked]
    for site in dict.fromkeys([*installed, *(offer.region for offer in known if offer.region)]):
        offer = Listing(
            instance_name=variant.name,
            gpu_count=count,
            region=site,
            price=variant.cost_per_hour / 100,
            stock=stock_of(site in stocked),
            gpu=gpu,
            cpu=variant.cpu_count,
            memory=variant.dram and variant.dram / GB,
            disk_size=variant.disk and variant.disk / GB,
            country=countries.get(site),
            network_volumes=variant.has_volumes(site),
            stock_count=size.free_at(site),
            volume_price=variant.volume_price(site),
            listed=site in installed,
        )
        yield replace(offer, **_facts(offer))


def _facts(offer: Listing) -> Facts:
    return Facts(machine_kind="vm", cpu_arch="arm" if offer.gpu and offer.gpu.on_grace else None, shared_memory=True)


PROVIDER = Provider(
    title="CloudRift",
    console="https://console.cloudrift.ai",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema",
    keys=(Key("CLOUDRIFT_API_KEY", required=False, gives="access, should the list stop being public"),),
    options=("api_version",),
    rate=(2, 1),
    facts_of=_facts,
)
