"""The calls: Compute Engine's SKUs, and a project's machine and accelerator types by zone."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import AliasPath, Field

from gpuhunt_catalog.scrape import Api, CamelRecord, ScrapeError

SKUS = "https://cloudbilling.googleapis.com/v1/services/6F81-5844-456A/skus"
PROJECTS = "https://compute.googleapis.com/compute/v1/projects"
MAX_PAGES = 1000


class Page(CamelRecord):
    next_page_token: str = ""


class SkuPage(Page):
    skus: list[Any]


class Scope(CamelRecord):
    machine_types: list[Any] = Field(default_factory=list)
    accelerator_types: list[Any] = Field(default_factory=list)
    warning: str = Field("", validation_alias=AliasPath("warning", "code"))


class TypesPage(Page):
    items: dict[str, Scope]
    unreachables: list[str] = Field(default_factory=list)


class Type(CamelRecord):
    name: str
    state: str = Field("ACTIVE", validation_alias=AliasPath("deprecated", "state"))


class AcceleratorType(Type):
    maximum_cards_per_instance: int


class Accelerator(CamelRecord):
    guest_accelerator_type: str
    guest_accelerator_count: int


class MachineType(Type):
    guest_cpus: int
    memory_mb: int
    architecture: str = ""
    accelerators: tuple[Accelerator, ...] = ()
    ssd_partitions: int = Field(0, validation_alias=AliasPath("bundledLocalSsds", "partitionCount"))


@dataclass
class Inventory:
    """Records by zone, not yet read."""

    machines: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    accelerators: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    unreachable: set[str] = field(default_factory=set)  # Regions.


P = TypeVar("P", bound=Page)


def list_skus(api: Api) -> Iterator[Any]:
    for page in _pages(api, "", {"pageSize": "5000", "currencyCode": "USD"}, SkuPage):
        yield from page.skus


def list_types(api: Api) -> Inventory:
    found = Inventory()
    for path in ("/aggregated/acceleratorTypes", "/aggregated/machineTypes"):
        for page in _pages(api, path, {"maxResults": "500", "returnPartialSuccess": "true"}, TypesPage):
            lost = [name for name, scope in page.items.items() if scope.warning == "UNREACHABLE"]
            found.unreachable.update(map(region_of, lost + page.unreachables))
            for name, scope in page.items.items():
                if scope.machine_types:
                    found.machines[name.removeprefix("zones/")] += scope.machine_types
                if scope.accelerator_types:
                    found.accelerators[name.removeprefix("zones/")] += scope.accelerator_types
    if not (found.machines and found.accelerators):
        raise ScrapeError(f"the project lists no {'accelerator' if found.machines else 'machine'} types")
    return found


def region_of(place: str) -> str:
    """Of a zone or a region, also one that ends a path."""
    if region := re.match(r"[a-z]+-[a-z]+\d+", place.rpartition("/")[2]):
        return region[0]
    raise ScrapeError(f'the reply names "{place}", which is no zone')


def _pages(api: Api, path: str, params: dict[str, str], shape: type[P]) -> Iterator[P]:
    tokens: set[str] = set()
    while True:
        reply = api.get(path, params)
        yield (page := reply.parse(shape))
        if not page.next_page_token:
            return
        if page.next_page_token in tokens or len(tokens) >= MAX_PAGES:
            raise ScrapeError(f"{reply.label}: the pages do not end")
        tokens.add(page.next_page_token)
        params = params | {"pageToken": page.next_page_token}
