"""OVHcloud: Public Cloud instances, from its public price lists. They tell neither stock nor regions."""

from dataclasses import replace
from typing import Any

from pydantic import Field, PositiveInt

from gpuhunt_catalog.scrape import (
    EXTRAS_MAY_APPLY,
    MONTH_HOURS,
    CamelRecord,
    Detail,
    Facts,
    Listing,
    OpenPart,
    Provider,
    Scrape,
    ScrapeError,
    parse_gpu,
)

# A part is one subsidiary's list. FR's covers the world outside the US, where a separate company sells.
BASES = {"FR": "https://eu.api.ovh.com/1.0", "US": "https://api.us.ovhcloud.com/1.0"}
INSTANCE = "publiccloud-instance"  # The managed AI products have GPUs too, some at a price for a minute.
HOURLY, MONTHLY = ".consumption", ".monthly.postpaid"  # The ends of a plan's code.
VOLUME = "volume.classic.consumption"  # A GB for an hour.
FREE_DISK = "instance.local-storage-free-gb.hour.consumption"
# The list names no variant. The card of h100-380 was measured, and the other two are multiples of it.
PCIE_FLAVORS = ("h100-380", "h100-760", "h100-1520")
SECONDS = {"second": 1, "minute": 60, "hour": 3600}


class Locale(CamelRecord):
    currency_code: str = Field(pattern="^[A-Z]{3}$")


class PriceList(CamelRecord):
    locale: Locale
    addons: list[Any]


class Pricing(CamelRecord):
    price: PositiveInt  # In 10^-8 of the currency, without tax.

    @property
    def amount(self) -> float:
        return self.price / 10**8


class Tagged(CamelRecord):
    tags: list[str]


class Addon(CamelRecord):
    """Anything that the list prices."""

    plan_code: str
    product: str
    pricings: Detail[tuple[Pricing]] = None
    blobs: Detail[Tagged] = None


class Memory(CamelRecord):
    size: float  # GB.


class Gpus(CamelRecord):
    model: str
    number: PositiveInt
    memory: Detail[Memory] = None  # Of one GPU.


class Cpu(CamelRecord):
    cores: float  # vCPUs.


class Disk(CamelRecord):
    capacity: float  # GB.
    number: PositiveInt = 1


class Storage(CamelRecord):
    disks: list[Disk]


class System(CamelRecord):
    family: str


class Technical(CamelRecord):
    os: System
    gpu: Gpus | None = None
    cpu: Detail[Cpu] = None
    memory: Detail[Memory] = None
    storage: Detail[Storage] = None


class Commercial(CamelRecord):
    brick: str


class Blobs(CamelRecord):
    technical: Technical
    commercial: Detail[Commercial] = None


class Consumption(CamelRecord):
    prorata_unit: str
    ping_end_policy: str


class AddonFamily(CamelRecord):
    name: str
    addons: list[str] | None = None


class Flavor(CamelRecord):
    """An addon that is an instance, for an hour."""

    plan_code: str
    pricings: tuple[Pricing]
    blobs: Blobs
    consumption_configuration: Detail[Consumption] = None
    addon_families: Detail[list[AddonFamily]] = None

    @property
    def name(self) -> str:
        return self.plan_code.removesuffix(HOURLY)

    @property
    def billing_step(self) -> int | None:
        billing = self.consumption_configuration
        return SECONDS.get(billing.prorata_unit) if billing and billing.ping_end_policy == "prorata" else None

    @property
    def has_priced_disk(self) -> bool:
        families = self.addon_families or []
        return any(family.name == "local-storage" and family.addons != [FREE_DISK] for family in families)


def scrape(scrape: Scrape) -> None:
    def fill(subsidiary: str) -> None:
        with scrape.part(subsidiary) as part:
            reply = scrape.api(BASES[subsidiary]).get("/order/catalog/public/cloud", {"ovhSubsidiary": subsidiary})
            _fill(part, reply.parse(PriceList))

    scrape.each(fill, BASES)


def _fill(part: OpenPart, price_list: PriceList) -> None:
    addons = part.records(Addon, price_list.addons, name=_flavor_name)
    prices = {addon.plan_code: addon.pricings[0].amount for addon in addons if addon.pricings}
    active = _active_codes(part, addons)
    items = [item for item in price_list.addons if isinstance(item, dict) and item.get("planCode") in active]
    flavors = part.records(Flavor, items, name=_flavor_name)
    linux = [flavor for flavor in flavors if flavor.blobs.technical.os.family == "linux"]
    if not linux:
        raise ScrapeError("the price list has no active Linux instance")
    for flavor in linux:
        blobs = flavor.blobs
        if blobs.commercial and blobs.commercial.brick == "gpu" and not blobs.technical.gpu:
            part.skip(flavor.name, "a GPU flavor that describes no GPU")
        else:
            part.add(_offer(flavor, part.name, price_list.locale.currency_code, prices))


def _flavor_name(item: Any) -> str:
    return str.partition(item["planCode"], ".")[0]


def _active_codes(part: OpenPart, addons: list[Addon]) -> list[str]:
    """Of the hourly instances on sale. `coming_soon` is no bar: flavors that can be rented carry it too."""
    codes = []
    for addon in addons:
        if addon.product != INSTANCE or not addon.plan_code.endswith(HOURLY):
            continue
        if addon.blobs is None:
            part.skip(addon.plan_code.removesuffix(HOURLY), "has no tags to tell whether it is on sale")
        elif "active" in addon.blobs.tags:
            codes.append(addon.plan_code)
    return codes


def _offer(flavor: Flavor, subsidiary: str, currency: str, prices: dict[str, float]) -> Listing:
    specs, gpu = flavor.blobs.technical, None
    if specs.gpu:
        form = "PCIe" if flavor.name in PCIE_FLAVORS else ""
        gpu = parse_gpu(specs.gpu.model, specs.gpu.memory.size if specs.gpu.memory else None, form=form)
    offer = Listing(
        instance_name=flavor.name,
        gpu_count=specs.gpu.number if specs.gpu else 0,
        native_key=subsidiary,  # A flavor can be in both lists, and neither gives it a region.
        price=flavor.pricings[0].amount,
        currency=currency,
        gpu=gpu,
        cpu=specs.cpu.cores if specs.cpu else None,
        memory=specs.memory.size if specs.memory else None,
        disk_size=sum(disk.capacity * disk.number for disk in specs.storage.disks) if specs.storage else None,
        country="US" if subsidiary == "US" else None,
        flags=(EXTRAS_MAY_APPLY,) if flavor.has_priced_disk else (),
        billing_step=flavor.billing_step,
    )
    offer = replace(offer, **facts_of(offer))
    if month := prices.get(flavor.name + MONTHLY):
        offer = replace(offer, terms={1: month / MONTH_HOURS})
    if offer.network_volumes and VOLUME in prices:
        offer = replace(offer, volume_price=prices[VOLUME] * MONTH_HOURS)
    return offer


def facts_of(offer: Listing) -> Facts:
    if offer.instance_name.startswith("bm-"):  # Metal Instances.
        return Facts(machine_kind="bare_metal", shared_memory=True)
    return Facts(machine_kind="vm", shared_memory=True, network_volumes=True)


PROVIDER = Provider(
    title="OVHcloud",
    console="https://www.ovh.com/manager",
    scrape=scrape,
    reports_stock="no",
    checked_against="the vendor's schema of 2024; figures from real replies, but none of the US list or of a volume",
    timeout=60,  # The larger list is 8 MB.
    facts_of=facts_of,
)
