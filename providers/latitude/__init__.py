"""Latitude.sh: bare-metal GPU servers. One call gives each country's price and each site's stock."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from gpuhunt_catalog.scrape import (
    MONTH_HOURS,
    CpuArch,
    Detail,
    Facts,
    FeeTable,
    Key,
    Listing,
    OpenPart,
    Provider,
    Record,
    Scrape,
    country_code,
    parse_gpu,
    some,
    stock_of,
)

BASE = "https://api.latitude.sh"
SILENT_LIMIT = 20  # Another of this API's lists was cut here, with no sign of it.
MOST_NAMED = 6  # In a note.
FABRICS = ("infiniband", "roce")
BYTES = {"GB": 10**9, "TB": 10**12}


class Gpus(Record):
    count: PositiveInt
    type: str
    vram_per_gpu: Detail[float] = None  # GB.
    interconnect: Detail[str] = None  # Such as "800Gbps Dual Plane RoCE".

    @property
    def fabric(self) -> str | None:
        """Its speed is not read, because the text does not say whether that is one GPU's or the server's."""
        return next((kind for kind in FABRICS if kind in (self.interconnect or "").lower()), None)


class Cpu(Record):
    type: Detail[str] = None
    cores: Detail[float] = None  # Physical, over all sockets. Threads are not given.

    @property
    def arch(self) -> CpuArch | None:
        return "x86" if re.search(r"\b(amd|intel|xeon)\b", self.type or "", re.I) else None


class Memory(Record):
    total: float  # GB.


class Drive(Record):
    count: PositiveInt
    size: str = Field(pattern=r"^[0-9]+(\.[0-9]+)? ?[GT]B$")

    @property
    def gigabytes(self) -> float:
        return self.count * float(self.size[:-2]) * BYTES[self.size[-2:]] / 2**30


class Specs(Record):
    gpu: Gpus | Annotated[dict[str, Any], Field(max_length=0)]  # Empty on a CPU plan.
    cpu: Detail[Cpu] = None
    memory: Detail[Memory] = None
    drives: Detail[list[Drive]] = None


class Prices(Record):
    """For the whole server."""

    hour: NonNegativeFloat | None
    month: Detail[PositiveFloat] = None
    year: Detail[PositiveFloat] = None  # Paid in advance.

    @property
    def terms(self) -> dict[int, float] | None:
        """Both or neither, since one alone would say that the other is not sold."""
        if not (self.month and self.year):
            return None
        return {1: self.month / MONTH_HOURS, 12: self.year / (12 * MONTH_HOURS)}


class Pricing(Record):
    usd: Prices = Field(alias="USD")


class Locations(Record):
    in_stock: list[str]
    in_stock_count: Detail[dict[str, Detail[PositiveInt]]] = None
    available: Detail[list[str]] = None  # Every site of the country, whether or not it ever had this plan.


class Country(Record):
    name: Detail[str] = None
    locations: Locations
    pricing: Pricing


class Plan(Record):
    slug: str
    specs: Specs
    regions: list[Country]


class Entry(Record):
    attributes: Plan


class Entries(Record):
    data: list[Any] = Field(min_length=1)  # Sold-out plans stay listed, so none at all is a fault.


def scrape(scrape: Scrape) -> None:
    headers = {"Authorization": f"Bearer {scrape.key('LATITUDESH_AUTH_TOKEN')}", "Accept": "application/vnd.api+json"}
    with scrape.part("bare-metal") as part:
        items = scrape.api(BASE, headers=headers).get("/plans", {"filter[gpu]": "true"}).parse(Entries).data
        if len(items) == SILENT_LIMIT:
            part.skip(None, f"the list has exactly {SILENT_LIMIT} plans, and may have been cut")
        unseen = []
        for entry in part.records(Entry, items, name=lambda raw: raw["attributes"]["slug"]):
            plan = entry.attributes
            if not isinstance(plan.specs.gpu, Gpus):
                continue
            offers = list(_offers(part, plan, plan.specs.gpu))
            part.add(*offers)
            if not any(offer.listed for offer in offers) and not part.known_as(plan.slug):
                unseen.append(plan.slug)
        if unseen:
            scrape.note(f"no offer until first seen in stock: {some(unseen, MOST_NAMED)}")


def _offers(part: OpenPart, plan: Plan, gpus: Gpus) -> Iterator[Listing]:
    specs = plan.specs
    for country in plan.regions:
        prices, sites = country.pricing.usd, country.locations
        if not prices.hour:
            if sites.in_stock:
                part.skip(plan.slug, "in stock, but with no price for an hour")
            continue
        for site in dict.fromkeys([*sites.in_stock, *(sites.available or [])]):
            free = site in sites.in_stock
            offer = Listing(
                instance_name=plan.slug,
                gpu_count=gpus.count,
                region=site,
                price=prices.hour,
                stock=stock_of(free),
                gpu=parse_gpu(gpus.type, gpus.vram_per_gpu),
                cpu=specs.cpu.cores if specs.cpu else None,
                cpu_arch=specs.cpu.arch if specs.cpu else None,
                memory=specs.memory.total if specs.memory else None,
                disk_size=round(sum(drive.gigabytes for drive in specs.drives or []), 0),
                country=country_code(country.name),
                provider_data={"interconnect": gpus.interconnect} if gpus.interconnect else {},
                stock_count=(sites.in_stock_count or {}).get(site) if free else 0,
                fabric=gpus.fabric,
                terms=prices.terms,
                listed=free,
            )
            yield replace(offer, **facts_of(offer))


def facts_of(offer: Listing) -> Facts:
    facts = Facts(machine_kind="bare_metal", shared_memory=True)
    if offer.gpu and offer.gpu.on_grace:
        facts["cpu_arch"] = "arm"
    return facts


PROVIDER = Provider(
    title="Latitude.sh",
    console="https://www.latitude.sh/dashboard",
    scrape=scrape,
    reports_stock="yes",
    checked_against="a recorded reply of 2024; figures from a real reply of 2026, in which nothing was in stock",
    keys=(Key("LATITUDESH_AUTH_TOKEN"),),
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
)
