"""Lium: containers on independent hosts. An offer is one host and one GPU count."""

from datetime import timedelta
from typing import Any, Literal

from pydantic import AwareDatetime, Field, NonNegativeInt

from gpuhunt_catalog.scrape import (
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


class Feed(Record):
    generated_at: AwareDatetime
    count: int
    nodes: list[Any]


class Node(Record):
    id: str
    gpu_model: str
    gpu_memory_gb: float | None = None
    gpu_count: int = Field(ge=1, le=MOST_GPUS)
    available_gpu_count: NonNegativeInt
    available_now: bool | None = None
    min_rentable_gpu_count: NonNegativeInt | None = None
    price_per_gpu_hour: float = Field(gt=0)
    tier: Literal["secure", "spot"]  # "secure" means not taken back, and says nothing of a data center.
    # Of the whole host.
    cpu_count: float | None = None
    ram_gb: float | None = None
    disk_gb: float | None = None
    country_code: str | None = None
    region: str | None = None  # A subdivision of the country.
    rent_url: str | None = None


def scrape(scrape: Scrape) -> None:
    with scrape.part("nodes") as part:
        reply = scrape.api("https://lium.io/api/public/v1").get("/nodes", {"include_rented": "true"})
        feed = reply.parse(Feed)
        if not feed.nodes or len(feed.nodes) != feed.count:
            raise ScrapeError(f"{reply.label}: the feed lists {len(feed.nodes)} nodes and counts {feed.count}")
        if scrape.at - feed.generated_at > STALE:
            scrape.note(f"the feed is stale: Lium last rebuilt it at {feed.generated_at.isoformat('T', 'seconds')}")
        for node in part.records(Node, feed.nodes, name="id"):
            _add(part, node, part.known_as(node.id))


def _add(part: OpenPart, node: Node, known: list[Listing]) -> None:
    gpu = parse_gpu(node.gpu_model, node.gpu_memory_gb, vendor="nvidia")
    least = node.min_rentable_gpu_count or node.gpu_count
    if gpu is None or least > node.gpu_count:
        part.skip(node.id, "its smallest rental is more GPUs than it has" if gpu else "names no GPU model")
        return
    country = country_code(node.country_code)
    region = f"{country}-{node.region}" if country and node.region else country
    spot = node.tier == "spot"
    free = 0 if node.available_now is False else node.available_gpu_count
    ram = node.ram_gb and node.ram_gb - max(4, node.ram_gb / 100)  # The host keeps some for itself.
    before = {offer.gpu_count for offer in known if (offer.region, offer.spot) == (region, spot)}
    for count in range(1, node.gpu_count + 1):
        if count < least and count not in before:
            continue
        share = count / node.gpu_count
        part.add(
            Listing(
                instance_name=node.id,
                gpu_count=count,
                region=region,
                spot=spot,
                price=node.price_per_gpu_hour * count,
                stock=stock_of(least <= count <= free),
                gpu=gpu,
                cpu=node.cpu_count and node.cpu_count * share,
                memory=ram and ram * share,
                disk_size=node.disk_gb and node.disk_gb * share,
                country=country,
                provider_data={"rent_url": node.rent_url} if node.rent_url else {},
                listed=count >= least,
            )
        )


PROVIDER = Provider(
    title="Lium",
    scrape=scrape,
    reports_stock="yes",
    checked_against="a trimmed recording",
    rate=(60, 60),
    private_fields=("provider_notes",),  # A host's own words, which may hold contact details.
)
