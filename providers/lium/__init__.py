"""Lium: containers on independent hosts. An offer is one host and one GPU count."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field, NonNegativeInt

from gpuhunt_catalog.scrape import (
    Detail,
    Facts,
    FeeTable,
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

MOST_GPUS = 64  # Bounds the offers that one absurd host could cause.
STALE = timedelta(minutes=15)  # The feed is rebuilt every minute.
FEW_NODES = 3  # So many may all lack a value by chance.
_X86 = re.compile(r"\b(intel|amd|xeon|epyc)\b", re.IGNORECASE)


class Feed(Record):
    generated_at: AwareDatetime
    count: int
    nodes: list[Any]


class Node(Record):
    id: str
    gpu_model: str
    gpu_memory_gb: Detail[float] = None
    gpu_count: int = Field(ge=1, le=MOST_GPUS)
    available_gpu_count: NonNegativeInt
    available_now: bool | None = None
    min_rentable_gpu_count: NonNegativeInt | None  # Null: only the whole node.
    price_per_gpu_hour: float = Field(gt=0)
    tier: Literal["secure", "spot"]  # "secure" means not taken back, and says nothing of a data center.
    country_code: str | None
    region: str | None  # A subdivision of the country.
    rent_url: Detail[str] = None
    cuda_driver: Detail[Annotated[str, Field(pattern=r"^[0-9]+\.[0-9]+$")]] = None
    cpu_model: Detail[str] = None
    # Of the whole host.
    cpu_count: Detail[float] = None
    ram_gb: Detail[float] = None
    disk_free_gb: Detail[float] = None


def scrape(scrape: Scrape) -> None:
    with scrape.part("nodes") as part:
        reply = scrape.api("https://lium.io/api/public/v1").get("/nodes", {"include_rented": "true"})
        feed = reply.parse(Feed)
        if not feed.nodes or len(feed.nodes) != feed.count:
            raise ScrapeError(f"{reply.label}: the feed lists {len(feed.nodes)} nodes and counts {feed.count}")
        if scrape.at - feed.generated_at > STALE:
            scrape.note(f"the feed is stale: Lium last rebuilt it at {feed.generated_at.isoformat('T', 'seconds')}")
        nodes = part.records(Node, feed.nodes, name="id")
        for field in ("min_rentable_gpu_count", "country_code", "region"):
            if len(nodes) > FEW_NODES and all(getattr(node, field) is None for node in nodes):
                raise ScrapeError(f"{reply.label}: {field} is null in every node")
        for node in nodes:
            _add(part, node, part.known_as(node.id))


def _add(part: OpenPart, node: Node, known: list[Listing]) -> None:
    form = "SXM" if "H200" in node.gpu_model.split() else ""  # The driver names only the other one: "H200 NVL".
    gpu = parse_gpu(node.gpu_model, node.gpu_memory_gb, form=form, vendor="nvidia")
    least = node.min_rentable_gpu_count or node.gpu_count
    if gpu is None or least > node.gpu_count:
        part.skip(node.id, "its smallest rental is more GPUs than it has" if gpu else "names no GPU model")
        return
    country = country_code(node.country_code)
    region = f"{country}-{node.region}" if country and node.region else country
    spot = node.tier == "spot"
    free = 0 if node.available_now is False else min(node.available_gpu_count, node.gpu_count)
    ram = node.ram_gb and node.ram_gb - max(4, node.ram_gb / 100)  # The host keeps some for itself.
    before = {offer.gpu_count for offer in known if (offer.region, offer.spot) == (region, spot)}
    for count in range(1, node.gpu_count + 1):
        if count < least and count not in before:
            continue
        share = count / node.gpu_count
        rentals = free // count if count >= least else 0
        offer = Listing(
            instance_name=node.id,
            gpu_count=count,
            region=region,
            spot=spot,
            price=node.price_per_gpu_hour * count,
            stock=stock_of(rentals > 0),
            stock_count=rentals,
            gpu=gpu,
            cpu=node.cpu_count and node.cpu_count * share,
            cpu_arch="x86" if _X86.search(node.cpu_model or "") else None,
            memory=ram and ram * share,
            disk_size=node.disk_free_gb and node.disk_free_gb * share,
            country=country,
            provider_data={"rent_url": node.rent_url} if node.rent_url else {},
            cuda_version=node.cuda_driver,
            listed=count >= least,
        )
        part.add(replace(offer, **facts_of(offer)))


def facts_of(offer: Listing) -> Facts:
    facts = Facts(machine_kind="container")
    if offer.gpu and offer.gpu.on_grace:
        facts["cpu_arch"] = "arm"
    return facts


def country_of(region: str) -> str | None:
    """`US-TX`, or gpuhunt's `us-tx`."""
    return country_code(region.partition("-")[0])


PROVIDER = Provider(
    title="Lium",
    console="https://lium.io",
    scrape=scrape,
    reports_stock="yes",
    checked_against="a trimmed recording",
    rate=(60, 60),
    drifts=("disk_size",),  # It is a share of what other renters leave free.
    country_of=country_of,
    facts_of=facts_of,
    fees=FeeTable(Path(__file__).with_name("fees.toml")),
    private_fields=("provider_notes",),  # A host's own words, which may hold contact details.
)
