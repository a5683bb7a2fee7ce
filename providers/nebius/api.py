"""The calls of Nebius's REST gateway. Its JSON is protobuf's: false, 0 and empty are left out."""

from collections.abc import Sequence
from typing import Any

from pydantic import AliasPath, Field

from gpuhunt_catalog.scrape import Api, CamelRecord, ScrapeError

BASE = "https://api.nebius.cloud"
MAX_PAGES = 100
BATCH = 20  # The calculator's limit is not published.


def _at(*path: str, default: Any = ...) -> Any:
    """A field that lies deeper in the record."""
    return Field(default, validation_alias=AliasPath(*path))


class Page(CamelRecord):
    items: list[Any] = Field(default_factory=list)
    next_page_token: str = ""


class Container(CamelRecord):
    """A tenant or a project."""

    id: str = _at("metadata", "id")
    spec_region: str = _at("spec", "region", default="")
    status_region: str = _at("status", "region", default="")
    state: str = _at("status", "containerState", default="ACTIVE")
    suspension: str = _at("status", "suspensionState", default="NONE")


class Platform(CamelRecord):
    name: str = _at("metadata", "name")
    gpu_memory: float | None = _at("spec", "gpuMemoryGigabytes", default=None)
    presets: list[Any] = _at("spec", "presets", default=[])
    allows_spot: bool = _at("status", "allowedForPreemptibles", default=False)


class Preset(CamelRecord):
    name: str
    vcpus: int = _at("resources", "vcpuCount")
    memory: int = _at("resources", "memoryGibibytes")
    gpu_count: int = _at("resources", "gpuCount", default=0)
    allow_gpu_clustering: bool = False


class SpotPrice(CamelRecord):
    region: str
    platform: str = _at("computeInstance", "platform")
    value: float = _at("price", "value")
    currency: str = _at("price", "currency")
    unit: str = _at("price", "unitTitle")


class Availability(CamelRecord):
    available: int = 0  # Instances: the lesser of what is free and what our quota allows.
    limit: int = 0
    availability_level: str = ""
    data_state: str = ""


class Advice(CamelRecord):
    region: str = _at("spec", "region")
    fabric: str = _at("spec", "fabric", default="")
    platform: str = _at("spec", "computeInstance", "platform")
    preset: str = _at("spec", "computeInstance", "preset", "name")
    on_demand: Availability | None = _at("status", "onDemand", default=None)
    preemptible: Availability | None = _at("status", "preemptible", default=None)


class Cost(CamelRecord):
    label: str = _at("metadata", "name")
    unit: str = _at("aggregationUnit", "unit", default="")
    cost: float = _at("general", "total", "cost", default=0)


class Estimate(CamelRecord):
    resource_costs: list[Cost]
    currency: str = "usd"


def list_all(api: Api, path: str, parent: str = "", *, may_be_empty: bool = False) -> list[Any]:
    params = {"pageSize": "100"} | ({"parentId": parent} if parent else {})
    items: list[Any] = []
    for _ in range(MAX_PAGES):
        reply = api.get(path, params)
        page = reply.parse(Page)
        if not page.items and reply.parse(dict[str, Any]).keys() - {"items", "nextPageToken", "snapshotTime"}:
            raise ScrapeError(f"{reply.label}: the reply has a new shape at items: Field required")
        items += page.items
        if page.next_page_token in ("", params.get("pageToken")):
            break
        params["pageToken"] = page.next_page_token
    if page.next_page_token:
        raise ScrapeError(f"{reply.label}: the pages do not end")
    if not (items or may_be_empty):
        raise ScrapeError(f"{reply.label}: the list is empty")
    return items


def estimate(api: Api, project: str, instance_names: Sequence[str], *, spot: bool) -> dict[str, float]:
    """USD an hour for each `{platform} {preset}` that the calculator prices in the project's region."""
    prices: dict[str, float] = {}
    for start in range(0, len(instance_names), BATCH):
        names = {f"offer-{index}": name for index, name in enumerate(instance_names[start : start + BATCH])}
        body = {
            "currency": "usd",
            "filterAggregationUnit": {"filterAggregationUnitValues": ["FILTER_AGGREGATION_UNIT_HOUR"]},
            "resourceSpecs": [{"spec": _instance(project, label, name, spot)} for label, name in names.items()],
        }
        reply = api.post("/billing/v1/calculator/estimate-batch", json=body)
        answer = reply.parse(Estimate)
        hourly = [cost for cost in answer.resource_costs if cost.unit.lower() == "hour" and cost.label in names]
        if not hourly or answer.currency.lower() != "usd":
            raise ScrapeError(f"{reply.label}: the reply has no hourly cost in USD for what was asked")
        prices |= {names[cost.label]: cost.cost for cost in hourly if cost.cost > 0}
    return prices


def _instance(project: str, label: str, instance_name: str, spot: bool) -> dict[str, Any]:
    platform, _, preset = instance_name.partition(" ")
    return {
        "@type": "type.googleapis.com/nebius.compute.v1.CreateInstanceRequest",
        "metadata": {"parentId": project, "name": label},
        "spec": {"resources": {"platform": platform, "preset": preset}}
        | ({"preemptible": {"onPreemption": "STOP"}} if spot else {}),
    }
