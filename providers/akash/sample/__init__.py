"""Made-up replies of the Akash Console's API. The hosts and their addresses do not exist."""

from datetime import datetime, timedelta
from statistics import mean, median
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

EVERY_HOURS = 72
# Owner -> country, region, kind of site, storage classes.
_HOSTS = {
    "akash1madeupalder": ("US", "na-us-west", "datacenter", ["beta3", "ram"]),
    "akash1madeupbirch": ("NL", "eu-west", "colo", ["beta2", "beta3", "ram"]),
    "akash1madeupcedar": ("CA", "na-ca-central", "home", []),
}
# Model, memory, interface -> each owner's bid, in USD an hour.
_BIDS = {
    ("h100", "80Gi", "SXM5"): {"akash1madeupalder": 2.45, "akash1madeupbirch": 2.8},
    ("a100", "80Gi", "SXM4"): {"akash1madeupalder": 1.35, "akash1madeupbirch": 1.5},
    ("pro6000se", "96Gi", "PCIe"): {"akash1madeupbirch": 1.75},
    ("rtx4090", "24Gi", "PCIe"): {"akash1madeupalder": 0.48, "akash1madeupcedar": 0.36},
}
_UNDECLARED = """name ipRegion ipRegionCode ipCountry ipLat ipLon uptime1d uptime7d uptime30d lastOnlineDate host
    organization statusPage locationRegion city timezone locationType hostingProvider hardwareCpu
    hardwareCpuArch hardwareGpuVendor hardwareGpuModels hardwareDisk featPersistentStorageType hardwareMemory
    networkProvider tier workloadSupportChiaCapabilities"""
_UNSET = "isAudited featPersistentStorage featEndpointCustomDomain workloadSupportChia featEndpointIp"


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path == "/v1/providers":
        return httpx.Response(200, json=[_host(owner) for owner in _HOSTS])
    if request.url.path == "/v1/gpu":
        owner = request.url.params["provider"]
        rows = [{**_card(card), **_holder(owner, card, at)} for card, bids in _BIDS.items() if owner in bids]
        total = {name: sum(row[name] for row in rows) for name in ("allocatable", "allocated")}
        return httpx.Response(200, json={"gpus": {"total": total, "details": {"nvidia": rows}}})
    models = [_model(card, at) for card in _BIDS]
    totals = {name: sum(model["availability"][name] for model in models) for name in ("total", "available")}
    return httpx.Response(200, json={"availability": totals, "models": models})


def _card(card: tuple[str, str, str]) -> dict[str, str]:
    return dict(zip(("vendor", "model", "ram", "interface"), ("nvidia", *card), strict=True))


def _holder(owner: str, card: tuple[str, str, str], at: datetime) -> dict[str, Any]:
    free = max(int(level(owner + card[0], at) * 8) - 2, 0)
    return {"allocatable": 8, "allocated": 8 - free}


def _bid(price: float, gpus: int, made_at: str) -> dict[str, Any]:
    order = {"resources_offer": [{"count": 1, "resources": {"gpu": {"units": {"val": str(gpus)}}}}]}
    return {"hourlyPrice": price * gpus, "datetime": made_at, "data": order}


def _model(card: tuple[str, str, str], at: datetime) -> dict[str, Any]:
    bids = _BIDS[card]
    holders = {owner: {"owner": owner, **_holder(owner, card, at)} for owner in bids}
    free = {owner: holder["allocatable"] - holder["allocated"] for owner, holder in holders.items()}
    monday = f"{at - timedelta(days=at.weekday()):%Y-%m-%d}T00:00:00.000Z"
    prices = list(bids.values())
    return _card(card) | {
        "availability": {"total": 8 * len(bids), "available": sum(free.values())},
        "providerAvailability": {
            "total": len(bids),
            "available": sum(map(bool, free.values())),
            "providers": list(holders.values()),
        },
        "price": {"currency": "USD", "min": min(prices), "max": max(prices), "med": round(median(prices), 2)}
        | dict.fromkeys(("avg", "weightedAverage"), round(mean(prices), 2)),
        "providersWithBestBid": [
            {"provider": holders[owner], "bestBid": _bid(price, 2 if card[0] == "h100" else 1, monday)}
            for owner, price in bids.items()
        ],
    }


def _host(owner: str) -> dict[str, Any]:
    country, region, site, classes = _HOSTS[owner]
    cards = [card for card, bids in _BIDS.items() if owner in bids]
    attributes = {"location-region": region, "location-type": site, "capabilities/cpu/arch": "x86-64"}
    for slot, name in enumerate(classes, 1):
        attributes[f"capabilities/storage/{slot}/class"] = name
        attributes[f"capabilities/storage/{slot}/persistent"] = "false" if name == "ram" else "true"
    for model, ram, _ in cards:
        attributes[f"capabilities/gpu/vendor/nvidia/model/{model}"] = "true"
        if site == "datacenter":
            attributes[f"capabilities/gpu/vendor/nvidia/model/{model}/ram/{ram}"] = "true"
    return {
        **dict.fromkeys(_UNDECLARED.split()),
        **dict.fromkeys(_UNSET.split(), False),
        **dict.fromkeys(("createdHeight", "networkSpeedDown", "networkSpeedUp"), 1000),
        **dict.fromkeys(("cosmosSdkVersion", "akashVersion"), "v0.0.0"),
        "owner": owner,
        "hostUri": f"https://{owner}.example:8443",
        "isOnline": True,
        "isValidVersion": True,
        "ipCountryCode": country,
        "country": country,
        "gpuModels": [_card(card) for card in cards],
        "attributes": [{"key": key, "value": value, "auditedBy": []} for key, value in attributes.items()],
    }
