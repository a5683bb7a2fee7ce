"""Hyperbolic: on-demand VMs and bare metal. One public call lists what can be rented now."""

from dataclasses import replace
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from gpuhunt_catalog.scrape import (
    CamelRecord,
    Detail,
    Facts,
    Listing,
    MachineKind,
    Provider,
    Scrape,
    ScrapeError,
    parse_gpu,
    some,
    stock_of,
)

BASE = "https://api.hyperbolic.ai/v2"
# By the first word of a region's name. The rest looks like AWS's and is not: `eu-west-3` need not be Paris.
_COUNTRIES = {"us": "US", "ca": "CA", "uk": "GB", "jp": "JP"}
_MACHINE_KINDS: dict[str, MachineKind] = {"virtual-machine": "vm", "bare-metal": "bare_metal"}


class Node(CamelRecord):
    vcpu_count: Detail[float] = None  # Of a VM.
    cpu_count: Detail[float] = None  # Of bare metal. The API does not say whether these are cores or threads.
    ram_gb: Detail[float] = None
    storage_gb: Detail[float] = None


class Kind(CamelRecord):
    """The API has no name or id for an option, so these make one."""

    gpu_type: str
    gpu_form_factor: str
    machine_type: str
    connection_type: str

    @property
    def name(self) -> str:
        return f"{self.gpu_type}-{self.gpu_form_factor}-{self.machine_type}-{self.connection_type}"


class Option(Kind):
    enabled: bool
    cost_per_hour_cents: PositiveFloat  # For the whole option.
    region: str
    gpu_count: PositiveInt
    nodes: list[Node] = Field(min_length=1)
    ethernet_variant: Detail[str] = None
    total_available: NonNegativeInt | None = None  # GPUs. Most options lack it, which never means 0.
    spot_only: bool = False

    @property
    def free(self) -> int | None:
        """How many of this option can be rented, if the reply tells."""
        if not self.enabled:
            return 0
        return None if self.total_available is None else self.total_available // self.gpu_count

    @property
    def fabric(self) -> str | None:
        if self.connection_type == "infiniband":
            return "infiniband"
        return "roce" if self.ethernet_variant == "rocev2" else None


def scrape(scrape: Scrape) -> None:
    with scrape.part("on-demand") as part:
        reply = scrape.api(BASE).get("/on-demand/rental-options")
        items = reply.parse(list[Any])
        if not items:
            raise ScrapeError(f"{reply.label}: the list is empty, which is not known to mean that all is sold out")
        spot_only, clusters = set(), set()
        for option in part.records(Option, items, name=lambda raw: Kind.model_validate(raw).name):
            if option.spot_only:
                spot_only.add(option.name)
            elif len(option.nodes) > 1:
                clusters.add(option.name)
            else:
                part.add(_offer(option))
        if spot_only:
            scrape.note(f"left out what is only on spot, for which the API has no price: {some(sorted(spot_only), 3)}")
        if clusters:
            scrape.note(f"left out clusters of several machines: {some(sorted(clusters), 3)}")


def _offer(option: Option) -> Listing:
    [node] = option.nodes
    offer = Listing(
        instance_name=option.name,
        gpu_count=option.gpu_count,
        region=option.region,
        price=option.cost_per_hour_cents / 100,
        stock=stock_of(option.free != 0),
        stock_count=option.free,
        gpu=parse_gpu(option.gpu_type, form=option.gpu_form_factor),
        cpu=node.vcpu_count or node.cpu_count,
        memory=node.ram_gb,
        disk_size=node.storage_gb,
        country=country_of(option.region),
        machine_kind=_MACHINE_KINDS.get(option.machine_type),
        fabric=option.fabric,
    )
    return replace(offer, **facts_of(offer))


def facts_of(offer: Listing) -> Facts:
    in_europe = offer.region and offer.region.startswith("eu-") and not offer.country
    return Facts(continent="europe") if in_europe else Facts()


def country_of(region: str) -> str | None:
    return _COUNTRIES.get(region.partition("-")[0])


PROVIDER = Provider(
    title="Hyperbolic",
    console="https://app.hyperbolic.ai",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's SDK; figures from real replies of an earlier path",
    country_of=country_of,
    facts_of=facts_of,
    private_fields=("providerCostPerHourCents",),  # What Hyperbolic pays its supplier.
)
