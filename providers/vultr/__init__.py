"""Vultr: cloud GPUs, which are often a slice of a card, other cloud plans, and bare metal."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AliasChoices, Field, FiniteFloat

from gpuhunt_catalog.scrape import (
    Api,
    Gpu,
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

BASE = "https://api.vultr.com/v2"
MOST_PAGES = 20
UNCERTAIN_GPU_COUNT = "uncertain-gpu-count"

_CLOUD_ID = re.compile(r"vcg-(?P<model>\w+)-.*-(?P<vram>\d+)vram")
_METAL_ID = re.compile(r"vbm-.*?(?:-(?P<count>\d+))?-(?P<model>\w+)-gpu")
# From Vultr's plans of October 2026, where they differ from the GPU table.
_CARD_GB = {"A100": 80, "B200": 192}
_MODEL_IN_ID = {"l40": "L40S"}
# Its VRAM makes 6 cards, but it is also reported to have 8.
_DISPUTED = "vcg-mi325x-252c-2872g-1536vram"


class Links(Record):
    next: str | None = None  # A cursor, not a URL.


class Meta(Record):
    total: int = 0
    links: Links = Links()


class Page(Record):
    meta: Meta = Meta()


class Region(Record):
    id: str
    country: str
    options: list[str]


class Availability(Record):
    available_plans: list[str]


class Cost(Record):
    hourly_cost: float | None = None
    hourly_cost_preemptible: float | None = None  # Filled in even where spot is not sold.

    def price(self, spot: bool) -> float | None:
        return self.hourly_cost_preemptible if spot else self.hourly_cost


class Plan(Cost):
    id: str
    type: str | None = None  # On metal, the kind of disk.
    hourly_cost: float | None
    location_cost: dict[str, Cost] | None = None
    deploy_ondemand: bool = True
    deploy_preemptible: bool = False
    locations: list[str]
    cpu: int | None = Field(None, validation_alias=AliasChoices("cpu_threads", "vcpu_count"))
    ram: float  # MiB.
    disk: float = 0  # GB, of each disk.
    disk_count: int = 1
    gpu_brand: str | None = None
    gpu_type: str | None = None
    gpu_count: FiniteFloat | Annotated[str, Field(pattern=r"^([0-9]{1,3}/[1-9][0-9]{0,2})?$")] | None = None
    gpu_vram_gb: float | None = None  # Of all its GPUs.

    @property
    def has_gpu(self) -> bool:
        described = any(text and text.lower() != "none" for text in (self.gpu_brand, self.gpu_type))
        return described or self.id.startswith("vcg-") or self.id.endswith("-gpu")


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE)
    regions = {region.id: region for region in scrape.records(Region, _list(api, "regions"), name="id")}
    with scrape.part("metal") as part:
        _fill(part, part.records(Plan, _list(api, "plans-metal"), name="id"), regions, {})
    # Split by what a plan is, and not by its type: plans move between `vcg` and `vdm`.
    plans = scrape.records(Plan, _list(api, "plans", type="all"), name="id")
    with scrape.part("cpu") as part:
        _fill(part, [plan for plan in plans if not plan.has_gpu], regions, {})
    with scrape.part("gpu") as part:
        gpu_plans = [plan for plan in plans if plan.has_gpu]
        if not gpu_plans:
            raise ScrapeError("the list of plans has none with a GPU, though sold-out plans stay in it")
        deployable = _deployable(scrape, regions) if any(plan.type == "vdm" for plan in gpu_plans) else {}
        _fill(part, gpu_plans, regions, deployable)


def _list(api: Api, name: str, **query: str) -> list[Any]:
    field = name.replace("-", "_")
    items: list[Any] = []
    for _ in range(MOST_PAGES):
        reply = api.get(f"/{name}", {**query, "per_page": 500})
        found, meta = reply.parse(dict[str, Any]).get(field), reply.parse(Page).meta
        if not found or not isinstance(found, list):
            raise ScrapeError(f"{reply.label}: the reply lists no {field}")
        items += found
        if not meta.links.next:
            if len(items) < meta.total:
                raise ScrapeError(f"{reply.label}: the list ends after {len(items)} of {meta.total} {field}")
            return items
        query["cursor"] = meta.links.next
    raise ScrapeError(f"{reply.label}: the list has more than {MOST_PAGES} pages")


def _deployable(scrape: Scrape, regions: Iterable[str]) -> dict[str, list[str]]:
    """Region -> the dedicated GPU plans in stock there. Their public `locations` can be empty all the same."""
    key = scrape.key("VULTR_API_KEY")
    if not key:
        scrape.note("without VULTR_API_KEY, a dedicated GPU plan that is in stock may show as sold out")
        return {}
    api = scrape.api(BASE, headers={"Authorization": f"Bearer {key}"})
    plans: dict[str, list[str]] = {}

    def ask(region: str) -> None:
        reply = api.get(f"/regions/{region}/availability", {"type": "vdm"})
        plans[region] = reply.parse(Availability).available_plans

    scrape.each(ask, regions)
    return plans


def _fill(
    part: OpenPart, plans: list[Plan], regions: Mapping[str, Region], deployable: Mapping[str, list[str]]
) -> None:
    for plan in plans:
        gpu, count = _gpus(plan) if plan.has_gpu else (None, 0)
        if plan.has_gpu and not (gpu and count):
            part.skip(plan.id, "neither its fields nor its id give the model and count of its GPUs")
            continue
        free = set(filter(None, plan.locations)) | {region for region, ids in deployable.items() if plan.id in ids}
        for spot, sold in ((False, plan.deploy_ondemand), (True, plan.deploy_preemptible)):
            if sold and not plan.price(spot):
                part.skip(plan.id, f"sold {'as spot' if spot else 'on demand'}, but with no price")
            elif sold:
                before = {offer.region for offer in part.known_as(plan.id) if offer.spot == spot}
                # A sold-out plan that has not been seen in any region is one offer with no region.
                named: set[str | None] = {*free} if free or any(before) else {None}
                for place in named | before:
                    part.add(_offer(plan, gpu, count, spot, place, regions, free=place in free, listed=place in named))


def _gpus(plan: Plan) -> tuple[Gpu | None, float]:
    """The card, and how many of it. Dedicated plans and older bare metal say so only in their ids."""
    match = _CLOUD_ID.fullmatch(plan.id) or _METAL_ID.fullmatch(plan.id)
    in_id = match.groupdict("") if match else {}
    model = in_id.get("model", "")
    model = plan.gpu_type or _MODEL_IN_ID.get(model, model)
    gpu = parse_gpu(model)
    if gpu is None:
        return None, 0
    total = plan.gpu_vram_gb or int(in_id.get("vram", 0))
    card = _CARD_GB.get(gpu.name, gpu.memory)
    count = float(Fraction(plan.gpu_count or in_id.get("count") or 0)) or (total / card if card else 0)
    if not count and gpu.name == "GH200":
        count = 1
    return parse_gpu(model, card or (count and total / count), vendor=plan.gpu_brand), count


def _offer(
    plan: Plan,
    gpu: Gpu | None,
    count: float,
    spot: bool,
    place: str | None,
    regions: Mapping[str, Region],
    *,
    free: bool,
    listed: bool,
) -> Listing:
    region = regions.get(place or "")
    local = (plan.location_cost or {}).get(place or "", plan)
    return Listing(
        instance_name=plan.id,
        gpu_count=count,
        region=place,
        spot=spot,
        price=local.price(spot) or plan.price(spot) or 0,
        stock=stock_of(free),
        gpu=gpu,
        cpu=plan.cpu,
        cpu_arch="arm" if gpu and gpu.on_grace else None,
        memory=plan.ram / 1024,
        disk_size=plan.disk * plan.disk_count,
        country=country_code(region.country) if region else None,
        network_volumes=any(option.startswith("block_storage") for option in region.options) if region else None,
        shared_memory=True,
        flags=(UNCERTAIN_GPU_COUNT,) if plan.id == _DISPUTED and not plan.gpu_count else (),
        listed=listed,
    )


PROVIDER = Provider(
    title="Vultr",
    scrape=scrape,
    reports_stock="yes",
    checked_against="a recorded list of regions; examples and reported figures for plans",
    keys=(Key("VULTR_API_KEY", required=False, gives="the full stock of dedicated GPU plans"),),
    rate=(30, 1),
)
