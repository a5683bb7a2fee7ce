"""Linode (Akamai Cloud). Only GPU and premium plans have stock; the others are a price with no region."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field, NonNegativeInt

from gpuhunt_catalog.scrape import (
    Api,
    Gpu,
    HttpError,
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

MOST_PAGES = 50
Site = tuple[str | None, bool | None]  # A region's country, and whether it has network volumes.


class Page(Record):
    data: list[Any]
    page: int
    pages: int
    results: int


class Price(Record):
    hourly: float | None


class RegionPrice(Price):
    id: str


class Plan(Record):
    id: str
    kind: str = Field(alias="class")
    gpus: NonNegativeInt
    vcpus: int
    memory: int  # MiB.
    disk: int  # MiB.
    price: Price
    region_prices: list[RegionPrice] | None = None

    @property
    def local_prices(self) -> dict[str | None, float]:
        return {price.id: price.hourly for price in self.region_prices or () if price.hourly}


class Availability(Record):
    region: str
    plan: str
    available: bool  # False also where the plan was never sold.


class Region(Record):
    id: str
    country: str
    capabilities: list[str]


def scrape(scrape: Scrape) -> None:
    token = scrape.key("LINODE_TOKEN")
    api = scrape.api("https://api.linode.com/v4", headers={"Authorization": f"Bearer {token}"} if token else {})

    def if_allowed(path: str, gives: str) -> list[Any]:
        try:
            return _list(api, path)
        except HttpError as error:
            if token or error.status != 401:
                raise
            scrape.note(f"{gives} left out: Linode asks for a token. Set LINODE_TOKEN")
            return []

    plans = _list(api, "/linode/types")
    rows = if_allowed("/regions/availability", "stock")
    regions = if_allowed("/regions", "countries and volumes of new regions")
    with scrape.part("plans", stock_feed=bool(rows)) as part:
        stock: dict[str, dict[str | None, bool]] = {}
        for row in part.records(Availability, rows, name="plan"):
            stock.setdefault(row.plan, {})[row.region] = row.available
        unread = {skip.instance_name for skip in part.skipped}
        known: dict[str, set[str | None]] = {}
        sites: dict[str | None, Site] = {}
        for offer in part.known:
            known.setdefault(offer.instance_name, set()).add(offer.region)
            sites[offer.region] = offer.country, offer.network_volumes
        for region in part.records(Region, regions, name="id"):
            sites[region.id] = country_code(region.country), "Block Storage" in region.capabilities
        priced = part.records(Plan, plans, name="id")
        for plan in priced:
            states = stock.get(plan.id, {})
            offers = _offers(part, plan, states if rows else None, known.get(plan.id, set()), sites)
            # A row that could not be read may be the one that has this plan in stock.
            part.add(*(offer for offer in offers if offer.region in states or not unread & {plan.id, None}))
        for name in sorted(stock.keys() - {plan.id for plan in priced} - {s.instance_name for s in part.skipped}):
            part.skip(name, "has stock rows, but is not in the list of plans")


def _list(api: Api, path: str) -> list[Any]:
    items: list[Any] = []
    for number in range(1, MOST_PAGES + 1):
        reply = api.get(path, {"page_size": 500, "page": number})
        page = reply.parse(Page)
        if page.page != number:
            raise ScrapeError(f"{reply.label}: asked for page {number} and got page {page.page}")
        items += page.data
        if number >= page.pages or not page.data:
            if not items or len(items) < page.results:
                raise ScrapeError(f"{reply.label}: the list ends after {len(items)} of {page.results} rows")
            return items
    raise ScrapeError(f"{reply.label}: the list has more than {MOST_PAGES} pages")


def _gpu(plan_id: str) -> Gpu | None:
    """Only the id names the model: `g1-gpu-rtx6000-2`, or `g2-gpu-rtx4000a2-s` for two RTX 4000 Ada."""
    match = re.match(r"g\d+-gpu-(\w+)", plan_id)
    return parse_gpu(re.sub(r"(?<=000)a\d*$", " ada", match[1])) if match else None


def _offers(
    part: OpenPart,
    plan: Plan,
    states: Mapping[str | None, bool] | None,
    known: set[str | None],
    sites: Mapping[str | None, Site],
) -> list[Listing]:
    """`states` is the plan's stock by region: empty if it has no rows, None if stock could not be asked for."""
    count = 0 if plan.kind == "accelerated" else plan.gpus  # Those are video transcoders.
    gpu = _gpu(plan.id) if count else None
    if (count or plan.kind == "gpu") and not gpu:
        part.skip(plan.id, "does not give the model and count of its GPUs")
        return []
    if not plan.price.hourly:
        part.skip(plan.id, "listed with no price")
        return []
    anywhere = Listing(
        instance_name=plan.id,
        gpu_count=count,
        price=plan.price.hourly,
        gpu=gpu,
        cpu=plan.vcpus,
        memory=plan.memory / 1024,
        disk_size=plan.disk / 1024,
        shared_memory=True,
    )
    prices = plan.local_prices
    if states:
        # An offer begins when it is first seen in stock. Until there is one, the plan has no region.
        named = {region for region, free in states.items() if free or region in known} or {None}
    else:
        named = set(prices) if any(known - prices.keys()) else {None, *prices}
    offers = []
    for region in named | known:
        country, volumes = sites.get(region, (None, None))
        offer = replace(
            anywhere,
            region=region,
            price=prices.get(region, anywhere.price),
            country=country,
            network_volumes=volumes,
            listed=region in named,
        )
        if states is not None and (states or not offer.listed):
            offer = replace(offer, stock=stock_of(states.get(region, False)))
        offers.append(offer)
    return offers


PROVIDER = Provider(
    title="Linode",
    scrape=scrape,
    reports_stock="yes",
    checked_against="recorded replies (plans and stock of 2024, regions of 2026)",
    keys=(
        Key(
            "LINODE_TOKEN",
            required=False,
            aliases=("LINODE_CLI_TOKEN",),
            gives="plans that are limited to some accounts, and stock if Linode refuses it without",
        ),
    ),
    rate=(400, 60),
)
