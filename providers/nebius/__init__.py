"""Nebius AI Cloud: each region's presets, priced by the calculator or the spot list, with the advisor's stock."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from gpuhunt_catalog.scrape import (
    Api,
    CpuArch,
    Gpu,
    HttpError,
    Listing,
    OpenPart,
    Provider,
    Scrape,
    ScrapeError,
    Stock,
    parse_gpu,
)

from . import login
from .api import BASE, Advice, Availability, Container, Platform, Preset, SpotPrice, estimate, list_all

# Nebius's list of regions, November 2026.
COUNTRIES = {
    "eu-north1": "FI",
    "eu-north2": "IS",
    "eu-south1": "ES",
    "eu-west1": "FR",
    "eu-west2": "FR",
    "me-west1": "IL",
    "uk-south1": "GB",
    "uk-south2": "GB",
    "us-central1": "US",
    "us-north1": "US",
}

Machine = tuple[Platform, Preset]


def scrape(scrape: Scrape) -> None:
    api = scrape.api(BASE, headers={"authorization": f"Bearer {login.access_token(scrape)}"})
    tenant = _active(scrape, api, "/iam/v1/tenants")[0].id
    # A project stands for its region in every later call.
    projects = {p.spec_region or p.status_region: p.id for p in _active(scrape, api, "/iam/v1/projects", tenant)}
    if "" in projects:
        raise ScrapeError("the projects have a new shape at spec.region: Field required")
    advice = _advice(scrape, api, tenant)
    market: list[SpotPrice] = []
    market_error = None
    try:
        market = scrape.records(SpotPrice, list_all(scrape.api(BASE), "/billing/v1alpha1/spot-price"), name=None)
    except ScrapeError as error:
        market_error = error

    @cache
    def platforms(region: str) -> list[Any]:
        return list_all(api, "/compute/v1/platforms", projects[region])

    def poll_region(region: str) -> None:
        for spot in (False, True):
            # Sold-out presets stay listed, so one that is absent has been withdrawn.
            with scrape.part(f"{region}/{'spot' if spot else 'on-demand'}", stock_feed=False) as part:
                if spot and market_error:
                    raise market_error
                machines = _machines(part, platforms(region))
                prices = _market_prices(machines, market, region) if spot else {}
                asked = [n for n, (p, _) in machines.items() if n not in prices and (p.allows_spot or not spot)]
                prices |= estimate(api, projects[region], asked, spot=spot)
                for name, machine in machines.items():
                    if name in prices:
                        part.add(_offer(name, machine, region, spot, prices[name], advice, market))
                    elif name in asked:
                        part.skip(name, "the calculator gives no price for it")

    scrape.each(poll_region, projects)
    elsewhere = {price.region for price in market} | {part.split("/")[0] for part in scrape.known_parts}
    if unasked := sorted(elsewhere - projects.keys()):
        scrape.note(f"left out {', '.join(unasked)}: the account has no active project there")


def _active(scrape: Scrape, api: Api, path: str, parent: str = "") -> list[Container]:
    containers = [Container.model_validate(item) for item in list_all(api, path, parent)]
    for container in containers:
        scrape.secret(container.id)
    if active := [each for each in containers if each.state == "ACTIVE" and each.suspension != "SUSPENDED"]:
        return active
    raise ScrapeError(f"none of the account's {path.rpartition('/')[2]} is active")


def _advice(scrape: Scrape, api: Api, tenant: str) -> list[Advice]:
    try:
        items = list_all(api, "/capacity/v1/resource-advice", tenant, may_be_empty=True)
    except HttpError as error:
        if error.status != 403:
            raise
        scrape.note("left out stock and fabrics: they need the viewer role on the tenant")
        return []
    if not items:
        scrape.note("left out stock and fabrics: the capacity advisor lists nothing")
    return scrape.records(Advice, items, name=_advised_name)


def _advised_name(item: Any) -> str:
    instance = item["spec"]["computeInstance"]
    return f"{instance['platform']} {instance['preset']['name']}"


def _machines(part: OpenPart, items: list[Any]) -> dict[str, Machine]:
    machines = {}
    for platform in part.records(Platform, items, name=None):

        def name_of(preset: Any, platform: Platform = platform) -> str:
            return f"{platform.name} {preset['name']}"

        for preset in part.records(Preset, platform.presets, name=name_of):
            if platform.name.startswith("gpu-") and not preset.gpu_count:
                part.skip(f"{platform.name} {preset.name}", "a GPU preset with no count of GPUs")
            else:
                machines[f"{platform.name} {preset.name}"] = platform, preset
    if not machines:
        raise ScrapeError("the platforms have a new shape at spec.presets: none is listed")
    return machines


def _market_prices(machines: dict[str, Machine], market: Sequence[SpotPrice], region: str) -> dict[str, float]:
    per_gpu = {
        price.platform: price.value
        for price in market
        if (price.region, price.currency.lower(), price.unit) == (region, "usd", "GPU hour")
    }
    return {
        name: per_gpu[platform.name] * preset.gpu_count
        for name, (platform, preset) in machines.items()
        if platform.name in per_gpu
    }


def _offer(
    name: str,
    machine: Machine,
    region: str,
    spot: bool,
    price: float,
    advice: Sequence[Advice],
    market: Sequence[SpotPrice],
) -> Listing:
    platform, preset = machine
    own = [each for each in advice if (each.region, each.platform, each.preset) == (region, platform.name, preset.name)]
    return Listing(
        instance_name=name,
        region=region,
        country=COUNTRIES.get(region),
        spot=spot,
        price=price,
        stock=_stock([each.preemptible if spot else each.on_demand for each in own]),
        gpu=_gpu(platform) if preset.gpu_count else None,
        gpu_count=preset.gpu_count,
        cpu=preset.vcpus,
        cpu_arch=_cpu_arch(platform.name),
        memory=preset.memory,
        network_volumes=True,
        shared_memory=True,
        provider_data={
            # The InfiniBand fabrics on which this preset can join a cluster.
            "fabrics": sorted({each.fabric for each in own if each.fabric and preset.allow_gpu_clustering}),
            "is_preemptible_flat_rate": spot and all(each.platform != platform.name for each in market),
        },
    )


def _gpu(platform: Platform) -> Gpu | None:
    # A last letter names the host's CPU. The "rtx6000" is not the Turing card of that name.
    model = re.sub(r"-[a-z]$", "", platform.name).replace("rtx6000", "rtx-pro-6000")
    return parse_gpu(model, platform.gpu_memory)


def _cpu_arch(platform: str) -> CpuArch | None:
    if re.match(r"gpu-g[bh]\d", platform):
        return "arm"
    return "x86" if re.match(r"gpu-|cpu-[de]\d", platform) else None


def _stock(fabrics: Sequence[Availability | None]) -> Stock:
    """Advice is clipped by our own quota, so "none" is news of the market only where the quota had room."""
    fresh = [each for each in fabrics if each and each.data_state == "DATA_STATE_FRESH"]
    if any(each.available for each in fresh):
        return "in_stock"
    empty = [each for each in fresh if each.limit and each.availability_level == "AVAILABILITY_LEVEL_LOW"]
    return "sold_out" if empty and len(empty) == len(fabrics) else "unknown"


PROVIDER = Provider(
    title="Nebius",
    scrape=scrape,
    country_of=COUNTRIES.get,
    reports_stock="yes",
    checked_against="the vendor's schema and published prices; no recorded reply",
    keys=login.KEYS,
    rate=(4, 1),
    private_fields=("labels",),
)
