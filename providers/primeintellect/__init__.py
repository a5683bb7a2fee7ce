"""Prime Intellect: a reseller of other clouds' machines, under those clouds' own names for them."""

from typing import Any, Literal

from pydantic import Field

from gpuhunt_catalog.scrape import (
    ESTIMATED_PRICE,
    EXTRAS_MAY_APPLY,
    Api,
    CamelRecord,
    HttpError,
    Key,
    Listing,
    OpenPart,
    Provider,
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

Place = tuple[str, str | None, str]


class Page(CamelRecord):
    items: list[Any]
    total_count: int


class Placed(CamelRecord):
    provider: str
    data_center: str | None = None
    security: Literal["secure_cloud", "community_cloud"]
    stock_status: Literal["Available", "Low", "Medium", "High", "Unavailable"] = "Available"

    @property
    def place(self) -> Place:
        return self.provider, self.data_center, self.security


class Spec(CamelRecord):
    default_count: float | None = None
    price_per_unit: float | None = None
    default_included_in_price: bool | None = None


class Prices(CamelRecord):
    on_demand: float | None = None
    community_price: float | None = None
    is_variable: bool | None = None
    currency: str


class Machine(Placed):
    cloud_id: str
    gpu_type: str  # Its suffix gives the VRAM. `gpuMemory` has held the total, against the schema.
    socket: str | None = None
    gpu_count: int
    country: str | None = None
    vcpu: Spec = Field(default_factory=Spec)
    memory: Spec = Field(default_factory=Spec)
    disk: Spec = Field(default_factory=Spec)
    prices: Prices
    is_spot: bool | None = None
    prepaid_time: float | None = None


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {scrape.key('PRIME_API_KEY')}"})
    with scrape.part("machines") as part:
        items, steady = _all_pages(api, "/gpus")
        if not steady:
            part.skip(None, "the list moved between its pages, so an offer may have slipped past")
        machines = part.records(Machine, items, name="cloudId")
        volumes = _places_with_volumes(scrape, api)
        listings = [listing for machine in machines if (listing := _listing(part, machine, volumes))]
        # Of an offer listed twice, the last in this order stays: in stock, then cheapest.
        listings.sort(key=lambda listing: (listing.stock == "in_stock", -listing.price))
        part.add(*{offer_id("", listing): listing for listing in listings}.values())


def _all_pages(api: Api, path: str) -> tuple[list[Any], bool]:
    """The items, and whether the list held still while it was read."""
    pages: list[Page] = []
    items: list[Any] = []
    steady = True
    for number in range(1, MOST_PAGES + 1):
        page = api.get(path, {"page": number, "page_size": PAGE_SIZE}).parse(Page)
        if pages and page.items == pages[-1].items:
            raise ScrapeError(f"{path}: page {number} repeats the page before it")
        if pages and (page.total_count != pages[-1].total_count or any(item in items for item in page.items)):
            steady = False
        pages.append(page)
        items += page.items
        if len(items) >= page.total_count:
            return items, steady
        if not page.items:
            raise ScrapeError(f"{path}: page {number} is empty after {len(items)} of {page.total_count} items")
    raise ScrapeError(f"{path}: more than {MOST_PAGES} pages")


def _places_with_volumes(scrape: Scrape, api: Api) -> set[Place] | None:
    try:
        items, _ = _all_pages(api, "/disks")
    except HttpError as error:
        # A passing fault fails the poll, so that support for volumes does not flicker in the history.
        if error.status not in (401, 403, 404):
            raise
        scrape.note(f"support for network volumes is unknown ({error})")
        return None
    return {disk.place for disk in map(Placed.model_validate, items) if disk.stock_status != "Unavailable"}


def _listing(part: OpenPart, machine: Machine, volumes: set[Place] | None) -> Listing | None:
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
    specs = (machine.vcpu, machine.memory, machine.disk)
    flags = {
        EXTRAS_MAY_APPLY: any(spec.price_per_unit and spec.default_included_in_price is False for spec in specs),
        ESTIMATED_PRICE: machine.prices.is_variable,
    }
    for_launch = {"gpu_type": machine.gpu_type, "socket": machine.socket, "prepaid_hours": machine.prepaid_time}
    return Listing(
        instance_name=machine.cloud_id,
        gpu_count=0 if cpu_only else machine.gpu_count,
        region=machine.data_center,
        tier="secure" if secure else "community",
        spot=bool(machine.is_spot),
        native_key=machine.provider,
        price=price,
        currency=machine.prices.currency,
        stock=stock_of(machine.stock_status != "Unavailable"),
        gpu=gpu,
        cpu=machine.vcpu.default_count,
        memory=machine.memory.default_count,
        disk_size=machine.disk.default_count,
        country=country_code(machine.country),
        cloud=OUR_NAMES.get(machine.provider, machine.provider),
        network_volumes=_takes_volumes(machine, volumes),
        flags=tuple(flag for flag, applies in flags.items() if applies),
        provider_data={key: value for key, value in for_launch.items() if value},
    )


def _takes_volumes(machine: Machine, volumes: set[Place] | None) -> bool | None:
    if volumes is None:
        return None
    if machine.place in volumes:
        return True
    return False if machine.data_center else None


PROVIDER = Provider(
    title="Prime Intellect",
    scrape=scrape,
    reports_stock="yes",
    checked_against="the vendor's schema and its examples of 2025; no spot row",
    keys=(Key("PRIME_API_KEY"),),
)
