"""Made-up replies of Prime Intellect's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("PRIME_API_KEY",)
# Cloud, its name for the type, GPU, socket, data center, country, price for one GPU, currency.
_FLEET = (
    ("hyperstack", "n3-H100x{}", "H100_80GB", "PCIe", "NORWAY-1", "NO", 2.35, "USD"),
    ("lambdalabs", "gpu_{}x_h100_sxm5", "H100_80GB", "SXM5", "us-south-2", "US", 3.2, "USD"),
    ("datacrunch", "{}H200.141S", "H200_141GB", "SXM5", "FIN-02", "FI", 2.9, "EUR"),
    ("runpod", "NVIDIA GeForce RTX 4090", "RTX4090_24GB", "PCIe", None, None, 0.38, "USD"),
)
_MORE_DISK = {"maxCount": 8000, "pricePerUnit": 0.00012, "defaultIncludedInPrice": True}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    items: list[dict[str, Any]]
    if request.url.path.endswith("/disks"):
        place = {"provider": "hyperstack", "dataCenter": "NORWAY-1", "security": "secure_cloud"}
        items = [place | {"stockStatus": "High", "spec": {"pricePerUnit": 0.0001}}]
    else:
        items = [
            _machine(row, count)
            for row in _FLEET
            for count in (1, 2, 8)
            if level(f"primeintellect/{row[0]}", at) >= 0.08 * (count - 1)
        ]
        items.append(_machine(_FLEET[2], 1) | {"isSpot": True, "prices": {"onDemand": 1.45, "currency": "EUR"}})
    return httpx.Response(200, json={"items": items, "totalCount": len(items)})


def _machine(row: tuple[Any, ...], count: int) -> dict[str, Any]:
    cloud, name, gpu, socket, site, country, price, currency = row
    return {
        "provider": cloud,
        "cloudId": name.format(count),
        "gpuType": gpu,
        "socket": socket,
        "dataCenter": site,
        "country": country,
        "region": "united_states" if country == "US" else "eu_north",
        "isSpot": None,
        "gpuCount": count,
        "gpuMemory": int(gpu.split("_")[1].removesuffix("GB")) * count,
        "vcpu": {"defaultCount": 20 * count},
        "memory": {"defaultCount": 160 * count},
        "disk": {"defaultCount": 500} | ({} if cloud == "lambdalabs" else _MORE_DISK),
        "prepaidTime": 4 if cloud == "datacrunch" and count == 8 else None,
        "stockStatus": "Available",
        "security": "secure_cloud" if site else "community_cloud",
        "prices": {"onDemand" if site else "communityPrice": price * count, "currency": currency},
        "images": ["ubuntu_22_cuda_12"],
    }
