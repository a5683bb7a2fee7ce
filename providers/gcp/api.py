"""The calls: Compute Engine's SKUs, and a project's machine and accelerator types by zone."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from gpuhunt_catalog.scrape import Api, CamelRecord, Reply, ScrapeError, complaint

SKUS = "https://cloudbilling.googleapis.com/v1/services/6F81-5844-456A/skus"
PROJECTS = "https://compute.googleapis.com/compute/v1/projects"
MAX_PAGES = 1000

Count = Annotated[int, Field(ge=0, lt=2**31)]  # An int32.


class Page(CamelRecord):
    # Any limit makes pydantic refuse half an emoji, which cannot be sent back.
    next_page_token: str = Field("", max_length=10_000)


class SkuPage(Page):
    skus: list[Any]


class ScopeWarning(CamelRecord):
    code: str


class Scope(CamelRecord):
    """A zone's list, or a warning that says why it has none."""

    machine_types: list[Any] | None = None
    accelerator_types: list[Any] | None = None
    warning: ScopeWarning | None = None


class TypesPage(Page):
    items: dict[str, Any]
    unreachables: list[str] = Field(default_factory=list)


class Deprecation(CamelRecord):
    state: str


class Type(CamelRecord):
    name: str
    deprecated: Deprecation | None = None

    @property
    def on_sale(self) -> bool:
        return self.deprecated is None or self.deprecated.state == "ACTIVE"


class AcceleratorType(Type):
    maximum_cards_per_instance: Count


class Accelerator(CamelRecord):
    guest_accelerator_type: str
    guest_accelerator_count: Count = Field(gt=0)


class LocalSsds(CamelRecord):
    partition_count: Count


class MachineType(Type):
    guest_cpus: Count = Field(gt=0)
    memory_mb: Count = Field(gt=0)
    architecture: Any = None  # A detail: whatever is not a known name counts as unsaid.
    accelerators: tuple[Accelerator, ...] = ()
    bundled_local_ssds: LocalSsds | None = None


@dataclass
class Inventory:
    """Records by zone, not yet read."""

    machines: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    accelerators: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    faults: dict[str, str] = field(default_factory=dict)  # By region: why its lists are not whole.


P = TypeVar("P", bound=Page)


def list_skus(api: Api) -> Iterator[Any]:
    for page in _pages(api, "", {"pageSize": "5000", "currencyCode": "USD"}, SkuPage):
        yield from page.skus


def list_types(api: Api) -> Inventory:
    found = Inventory()
    for path in ("/aggregated/acceleratorTypes", "/aggregated/machineTypes"):
        for page in _pages(api, path, {"maxResults": "500", "returnPartialSuccess": "true"}, TypesPage):
            for name in page.unreachables:
                found.faults[region_of(name)] = f"Google could not reach {name.rpartition('/')[2]}"
            for name, scope in page.items.items():
                zone = name.removeprefix("zones/")
                try:
                    _add_scope(found, zone, scope)
                except ScrapeError as error:
                    found.faults[region_of(zone)] = str(error)
    if not (found.machines and found.accelerators):
        kind = "accelerator" if found.machines else "machine"
        raise ScrapeError(next(iter(found.faults.values()), f"the project lists no {kind} types"))
    return found


def _add_scope(found: Inventory, zone: str, item: Any) -> None:
    try:
        scope = Scope.model_validate(item)
    except ValidationError as error:
        raise ScrapeError(f"the list of {zone} has a new shape at {complaint(error, Scope)}") from None
    if scope.warning and scope.warning.code == "UNREACHABLE":
        raise ScrapeError(f"Google could not reach {zone}")
    if not scope.warning and scope.machine_types is None and scope.accelerator_types is None:
        raise ScrapeError(f"the list of {zone} has a new shape: no machineTypes, acceleratorTypes or warning")
    if scope.machine_types:
        found.machines[zone] += scope.machine_types
    if scope.accelerator_types:
        found.accelerators[zone] += scope.accelerator_types


def region_of(place: str) -> str:
    """Of a zone or a region, also one that ends a path."""
    if region := re.match(r"[a-z]+-[a-z]+\d+", place.rpartition("/")[2]):
        return region[0]
    raise ScrapeError(f'the reply names "{place}", which is no zone')


def _pages(api: Api, path: str, params: dict[str, str], shape: type[P]) -> Iterator[P]:
    for reply in api.pages(path, params, following=_following, most=MAX_PAGES):
        yield reply.parse(shape)


def _following(reply: Reply) -> dict[str, str] | None:
    token = reply.parse(Page).next_page_token
    return {"pageToken": token} if token else None
