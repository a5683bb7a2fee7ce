"""Prime Intellect: a reseller of other clouds' machines, under those clouds' own names for them."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, ValidationError

from gpuhunt_catalog.scrape import (
    ESTIMATED_PRICE,
    EXTRAS_MAY_APPLY,
    FROM_API,
    MONTH_HOURS,
    Api,
    CamelRecord,
    Continent,
    Detail,
    Facts,
    FeeDetail,
    HttpError,
    Key,
    Listing,
    MachineKind,
    OpenPart,
    Provider,
    Reply,
    Scrape,
    ScrapeError,
    country_code,
    offer_id,
    parse_gpu,
    stock_of,
)

BASE = "https://api.primeintellect.ai/api/v1/availability"
PAGE_SIZE = 100
MOST_PAGES = 100
OUR_NAMES = {"datacrunch": "verda", "crusoecloud": "crusoe"}
# The reply does not say. This is the one kind that each of these clouds lists its GPUs as.
MACHINE_KINDS: dict[str | None, MachineKind] = {
    **dict.fromkeys(("akash", "runpod"), "container"),
    **dict.fromkeys(("hyperstack", "lambdalabs", "nebius", "scaleway", "verda"), "vm"),
}
# By the reply's coarse `region`.
COUNTRIES: dict[str | None, str] = {"canada": "CA", "united_states": "US"}
CONTINENTS: dict[str | None, Continent] = {
    **dict.fromkeys(("eu_east", "eu_north", "eu_west"), "europe"),
    **dict.fromkeys(("asia_northeast", "asia_south"), "asia"),
    "africa": "africa",
    "australia": "oceania",
    "south_america": "south-america",
}

Security = Literal["secure_cloud", "community_cloud"]
StockStatus = Literal["Available", "Low", "Medium", "High", "Unavailable"]


class Page(CamelRecord):
    items: list[Any]
    total_count: int


class Spec(CamelRecord):
    default_count: float | None = None
    max_count: Detail[PositiveFloat] = None
    price_per_unit: Detail[Annotated[float, Field(ge=0, le=100)]] = None  # For an hour.
    default_included_in_price: Detail[bool] = None

    @property
    def monthly_price(self) -> float | None:
        return None if self.price_per_unit is None else self.price_per_unit * MONTH_HOURS

    @property
    def may_be_extra(self) -> bool:
        return self.default_included_in_price is False and self.price_per_unit != 0


class Disk(CamelRecord):
    """Network volumes at one place. What it leaves out of that place may be anything."""

    provider: str | None = None
    data_center: str | None = None
    security: Security | None = None
    stock_status: StockStatus | None = None
    spec: Detail[Spec] = None


class Prices(CamelRecord):
    on_demand: float | None = None
    community_price: float | None = None
    is_variable: bool | None = None
    currency: str


class Machine(CamelRecord):
    provider: str
    data_center: str | None
    security: Security
    stock_status: StockStatus | None = None
    cloud_id: str
    gpu_type: str  # Its suffix gives the VRAM. `gpuMemory` has held the total, against the schema.
    socket: str | None = None
    gpu_count: int = Field(ge=0, le=1024)
    country: str | None = None
    region: str | None = None
    vcpu: Spec | None = None
    memory: Spec | None = None
    disk: Spec | None = None
    prices: Prices
    is_spot: bool | None
    prepaid_time: Detail[Annotated[float, Field(ge=0, le=10**6)]] = None  # Hours, charged whatever is used.


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {scrape.key('PRIME_API_KEY')}"})
    with scrape.part("machines") as part:
        items, steady = _all_pages(api, "/gpus")
        if not steady:
            part.skip(None, "the list moved between its pages, so an offer may have slipped past")
        machines = part.records(Machine, items, name="cloudId")
        disks = _disks(scrape, api)
        listings = [listing for machine in machines if (listing := _listing(part, machine, disks))]
        # Of an offer listed twice, the last in this order stays: in stock, then cheapest.
        listings.sort(key=lambda listing: (listing.stock == "in_stock", -listing.price))
        part.add(*{offer_id("", listing): listing for listing in listings}.values())


def _all_pages(api: Api, path: str) -> tuple[list[Any], bool]:
    """The items, and whether the list held still while it was read."""
    pages: list[Page] = []
    items: list[Any] = []
    steady = True

    def following(reply: Reply) -> dict[str, int] | None:
        return {"page": len(pages) + 1} if len(items) < pages[-1].total_count else None

    for reply in api.pages(path, {"page": 1, "page_size": PAGE_SIZE}, following=following, most=MOST_PAGES):
        page, number = reply.parse(Page), len(pages) + 1
        if pages and page.items == pages[-1].items:
            raise ScrapeError(f"{reply.label}: page {number} repeats the page before it")
        if not page.items and len(items) < page.total_count:
            raise ScrapeError(f"{reply.label}: page {number} is empty after {len(items)} of {page.total_count} items")
        if pages and (page.total_count != pages[-1].total_count or any(item in items for item in page.items)):
            steady = False
        pages.append(page)
        items += page.items
    return items, steady


def _disks(scrape: Scrape, api: Api) -> list[Disk]:
    """Those that are not sold out. An empty `Disk` stands for what could not be read."""
    try:
        items, steady = _all_pages(api, "/disks")
    except HttpError as error:
        # A passing fault fails the poll, so that support for volumes does not flicker in the history.
        if error.status not in (401, 403, 404):
            raise
        scrape.note(f"support for network volumes is unknown ({error})")
        return [Disk()]
    disks = [] if steady else [Disk()]
    for item in items:
        try:
            disks.append(Disk.model_validate(item))
        except ValidationError:
            disks.append(Disk())
    if not all(disk.provider and disk.security and disk.stock_status for disk in disks):
        scrape.note("support for network volumes is unknown in some places: the list of disks could not all be read")
    return [disk for disk in disks if disk.stock_status != "Unavailable"]


def _listing(part: OpenPart, machine: Machine, disks: list[Disk]) -> Listing | None:
    secure = machine.security == "secure_cloud"
    price = machine.prices.on_demand if secure else machine.prices.community_price
    cpu_only = machine.gpu_type == "CPU_NODE"
    gpu = None if cpu_only else parse_gpu(machine.gpu_type, form=machine.socket or "")
    if not price:
        part.skip(machine.cloud_id, f"no price for {machine.security}")
        return None
    if not cpu_only and not (gpu and machine.gpu_count):
        part.skip(machine.cloud_id, "a GPU machine with no GPU model or count")
        return None
    vcpu, memory, disk = specs = [spec or Spec() for spec in (machine.vcpu, machine.memory, machine.disk)]
    flags = {
        EXTRAS_MAY_APPLY: any(spec.may_be_extra for spec in specs),
        ESTIMATED_PRICE: machine.prices.is_variable,
    }
    for_launch = {"gpu_type": machine.gpu_type, "socket": machine.socket, "prepaid_hours": machine.prepaid_time}
    country = country_code(machine.country) or COUNTRIES.get(machine.region)
    offer = Listing(
        instance_name=machine.cloud_id,
        gpu_count=0 if cpu_only else machine.gpu_count,
        region=machine.data_center,
        tier="secure" if secure else "community",
        spot=bool(machine.is_spot),
        native_key=machine.provider,
        price=price,
        currency=machine.prices.currency,
        stock=stock_of(machine.stock_status != "Unavailable") if machine.stock_status else "unknown",
        gpu=gpu,
        cpu=vcpu.default_count,
        memory=memory.default_count,
        disk_size=disk.default_count,
        country=country,
        continent=None if country else CONTINENTS.get(machine.region),
        cloud=OUR_NAMES.get(machine.provider, machine.provider),
        network_volumes=_takes_volumes(machine, disks),
        flags=tuple(flag for flag, applies in flags.items() if applies),
        provider_data={key: value for key, value in for_launch.items() if value},
        disk_price=disk.monthly_price,
        volume_price=_volume_price(machine, disks),
        fee_details=_fee_details(machine, disk),
    )
    return replace(offer, **_facts(offer))


def _takes_volumes(machine: Machine, disks: list[Disk]) -> bool | None:
    here = machine.provider, machine.data_center, machine.security
    possible = machine.data_center is None
    for disk in disks:
        place = disk.provider, disk.data_center, disk.security
        if place == here and disk.stock_status:
            return True
        if all(said in (None, own) for said, own in zip(place, here, strict=True)):
            possible = True
    return None if possible else False


def _volume_price(machine: Machine, disks: list[Disk]) -> float | None:
    """Of the cheapest kind there. The list of disks names no currency, and is read as dollars."""
    here = machine.provider, machine.data_center, machine.security
    offered = [disk for disk in disks if (disk.provider, disk.data_center, disk.security) == here and disk.stock_status]
    prices = [disk.spec.monthly_price for disk in offered if disk.spec and disk.spec.monthly_price is not None]
    if machine.prices.currency.upper() != "USD" or len(prices) < len(offered):
        return None
    return min(prices, default=None)


def _fee_details(machine: Machine, disk: Spec) -> dict[str, FeeDetail]:
    details: dict[str, FeeDetail] = {}
    if disk.monthly_price is not None:
        details["disk"] = FeeDetail(most=disk.max_count) if disk.max_count else FeeDetail()
        # RunPod's rows say so too, but their price holds the default disk.
        if disk.may_be_extra and machine.provider != "runpod":
            details["disk"]["estimate"] = "the default disk may be billed too"
    if machine.prepaid_time:
        details["billing"] = FeeDetail(minimum=machine.prepaid_time * 3600, source=FROM_API)
    return details


def _facts(offer: Listing) -> Facts:
    return Facts(
        machine_kind=MACHINE_KINDS.get(offer.cloud), cpu_arch="arm" if offer.gpu and offer.gpu.on_grace else None
    )


PROVIDER = Provider(
    title="Prime Intellect",
    console="https://app.primeintellect.ai",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema and its examples of 2025; no spot row",
    keys=(Key("PRIME_API_KEY"),),
    facts_of=_facts,
)
