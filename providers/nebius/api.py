"""The calls of Nebius's REST gateway. Its JSON is protobuf's: false, 0 and empty are left out."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AliasPath, Field

from gpuhunt_catalog.scrape import Api, CamelRecord, Detail, Reply, ScrapeError

BASE = "https://api.nebius.cloud"
MAX_PAGES = 100
BATCH = 20  # The calculator's limit is not published.


Count = Annotated[int, Field(strict=True, ge=0, lt=2**32)]
# Text that is sent back in a request. Any limit on it makes pydantic refuse half an emoji, which cannot be sent.
Name = Annotated[str, Field(max_length=10_000)]


def _at(*path: str, default: Any = ...) -> Any:
    """A field that lies deeper in the record."""
    return Field(default, validation_alias=AliasPath(*path))


class Page(CamelRecord):
    items: list[Any] = Field(default_factory=list)
    next_page_token: Name = ""


class Container(CamelRecord):
    """A tenant or a project."""

    id: Name = _at("metadata", "id")
    spec_region: Detail[Name] = _at("spec", "region", default=None)
    status_region: Detail[Name] = _at("status", "region", default=None)
    state: Detail[str] = _at("status", "containerState", default=None)
    suspension: Detail[str] = _at("status", "suspensionState", default=None)

    @property
    def region(self) -> str | None:
        return self.spec_region or self.status_region

    @property
    def is_active(self) -> bool:
        """Unless it says otherwise. A call on one that is not fails by itself."""
        return self.state in ("ACTIVE", None) and self.suspension != "SUSPENDED"


class PlatformStatus(CamelRecord):
    allowed_for_preemptibles: bool = False


class Platform(CamelRecord):
    name: Name = _at("metadata", "name")
    gpu_memory: Detail[Count] = _at("spec", "gpuMemoryGigabytes", default=None)
    presets: list[Any] = _at("spec", "presets")
    status: Detail[PlatformStatus] = PlatformStatus()

    @property
    def allows_spot(self) -> bool | None:
        return self.status.allowed_for_preemptibles if self.status else None


class Preset(CamelRecord):
    name: Name
    vcpus: Detail[Count] = _at("resources", "vcpuCount", default=None)
    memory: Detail[Count] = _at("resources", "memoryGibibytes", default=None)
    gpu_count: Count = _at("resources", "gpuCount", default=0)
    allow_gpu_clustering: Detail[bool] = False


class Price(CamelRecord):
    value: float
    currency: Literal["usd", "USD"]
    unit_title: Literal["GPU hour"]


class SpotPrice(CamelRecord):
    region: str
    platform: str = _at("computeInstance", "platform")
    price: Price


class Availability(CamelRecord):
    available: Count = 0  # Instances: the lesser of what is free and what our quota allows.
    limit: Count = 0
    availability_level: str = ""
    data_state: str = ""


class Advice(CamelRecord):
    region: str = _at("spec", "region")
    fabric: Detail[str] = _at("spec", "fabric", default=None)
    platform: str = _at("spec", "computeInstance", "platform")
    preset: str = _at("spec", "computeInstance", "preset", "name")
    on_demand: Detail[Availability] = _at("status", "onDemand", default=None)
    preemptible: Detail[Availability] = _at("status", "preemptible", default=None)


class Total(CamelRecord):
    cost: float


class Cost(CamelRecord):
    label: str = _at("metadata", "name")
    unit: str = _at("aggregationUnit", "unit")
    total: Total = _at("general", "total")


class Estimate(CamelRecord):
    resource_costs: list[Detail[Cost]]
    currency: str = "usd"  # As asked for.


def list_all(api: Api, path: str, parent: str = "", *, may_be_empty: bool = False) -> list[Any]:
    params = {"pageSize": "100"} | ({"parentId": parent} if parent else {})
    items: list[Any] = []
    for reply in api.pages(path, params, following=_following, most=MAX_PAGES):
        page = reply.parse(Page)
        if not page.items and reply.parse(dict[str, Any]).keys() - {"items", "nextPageToken", "snapshotTime"}:
            raise ScrapeError(f"{reply.label}: the reply has a new shape at items: Field required")
        items += page.items
    if not (items or may_be_empty):
        raise ScrapeError(f"{reply.label}: the list is empty")
    return items


def _following(reply: Reply) -> dict[str, str] | None:
    token = reply.parse(Page).next_page_token
    return {"pageToken": token} if token else None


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
        hourly = [
            cost for cost in answer.resource_costs if cost and cost.unit.lower() == "hour" and cost.label in names
        ]
        if not hourly or answer.currency.lower() != "usd":
            raise ScrapeError(f"{reply.label}: the reply has no hourly cost in USD for what was asked")
        prices |= {names[cost.label]: cost.total.cost for cost in hourly if cost.total.cost > 0}
    return prices


def _instance(project: str, label: str, instance_name: str, spot: bool) -> dict[str, Any]:
    platform, _, preset = instance_name.partition(" ")
    return {
        "@type": "type.googleapis.com/nebius.compute.v1.CreateInstanceRequest",
        "metadata": {"parentId": project, "name": label},
        "spec": {"resources": {"platform": platform, "preset": preset}}
        | ({"preemptible": {"onPreemption": "STOP"}} if spot else {}),
    }
