"""DigitalOcean: Droplets, with and without GPUs."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import PositiveInt

from gpuhunt_catalog.scrape import (
    Api,
    HttpError,
    Key,
    Listing,
    OpenPart,
    Provider,
    Record,
    Scrape,
    ScrapeError,
    countries_by_region,
    parse_gpu,
    stock_of,
)

PAGE_SIZE = 200
MOST_PAGES = 20
# The API gives no country. These are the cities in DigitalOcean's region slugs, as of October 2026.
_COUNTRIES = countries_by_region("AU syd; CA tor; DE fra; GB lon; IN blr; NL ams; SG sgp; US atl mem nyc ric sfo")


class Pages(Record):
    next: str | None = None


class Links(Record):
    pages: Pages = Pages()


class Meta(Record):
    total: int


class Page(Record):
    links: Links = Links()
    meta: Meta


class Vram(Record):
    amount: float  # Of all the GPUs.
    unit: Literal["gib"]


class GpuInfo(Record):
    count: PositiveInt
    model: str
    vram: Vram | None = None


class Size(Record):
    slug: str
    price_hourly: float
    vcpus: int
    memory: int  # MiB.
    disk: int  # GiB, without the scratch disk.
    gpu_info: GpuInfo | None = None
    available: bool  # True also when it is sold out everywhere.
    regions: list[str]


class Region(Record):
    slug: str
    features: list[str]


def scrape(scrape: Scrape) -> None:
    token = scrape.key("DIGITALOCEAN_TOKEN")
    api = scrape.api("https://api.digitalocean.com/v2", headers={"Authorization": f"Bearer {token}"})
    with scrape.part("sizes") as part:
        sizes = part.records(Size, _list(api, "sizes"), name="slug")
        try:
            regions = part.records(Region, _list(api, "regions"), name="slug")
        except HttpError as error:
            if error.status != 403:
                raise
            scrape.note("network volumes are unknown: the token lacks the scope regions:read")
            regions = []
        volumes = {region.slug: "storage" in region.features for region in regions}
        for size in sizes:
            _add(part, size, volumes, {offer.region for offer in part.known_as(size.slug)})


def _list(api: Api, name: str) -> list[Any]:
    items: list[Any] = []
    link = f"/{name}?per_page={PAGE_SIZE}"
    for number in range(1, MOST_PAGES + 1):
        reply = api.get(link)
        found, page = reply.parse(dict[str, Any]).get(name), reply.parse(Page)
        if not found or not isinstance(found, list):
            raise ScrapeError(f"{reply.label}: the reply lists no {name}")
        items += found
        if not page.links.pages.next:
            # A first page with room to spare is the whole list, whatever the total says.
            if len(items) < page.meta.total and (number > 1 or len(items) >= PAGE_SIZE):
                raise ScrapeError(f"{reply.label}: the list ends after {len(items)} of {page.meta.total} {name}")
            return items
        link = page.links.pages.next
    raise ScrapeError(f"the list of {name} has more than {MOST_PAGES} pages")


def _add(part: OpenPart, size: Size, volumes: Mapping[str, bool], known: set[str | None]) -> None:
    info = size.gpu_info
    gpu = parse_gpu(info.model, info.vram.amount / info.count if info.vram else None) if info else None
    if (info or size.slug.startswith("gpu-")) and not gpu:
        part.skip(size.slug, "names no GPU model")
        return
    # A sold-out size that has not been seen in any region is one offer with no region.
    named: set[str | None] = {*size.regions} if size.regions or any(known) else {None}
    for region in named | known:
        part.add(
            Listing(
                instance_name=size.slug,
                gpu_count=info.count if info else 0,
                region=region,
                spot=size.slug.endswith("-spot"),
                price=size.price_hourly,
                stock=stock_of(size.available and region in size.regions),
                gpu=gpu,
                cpu=size.vcpus,
                memory=size.memory / 1024,
                disk_size=size.disk,
                country=_COUNTRIES.get(region[:3]) if region else None,
                network_volumes=volumes.get(region) if region else None,
                shared_memory=True,
                listed=region in named,
            )
        )


PROVIDER = Provider(
    title="DigitalOcean",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema and an example",
    keys=(Key("DIGITALOCEAN_TOKEN", aliases=("DIGITAL_OCEAN_API_KEY",)),),
    rate=(250, 60),
)
