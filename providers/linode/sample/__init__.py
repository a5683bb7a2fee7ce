"""Made-up replies of Linode's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

_REGIONS = {"us-ord": "us", "de-fra-2": "de", "id-cgk": "id"}
# Id -> GPUs, vCPU, GB of RAM, dollars an hour.
_PLANS = {
    "g6-standard-4": (0, 4, 8, 0.07),
    "g1-gpu-rtx6000-1": (1, 8, 32, 1.5),
    "g2-gpu-rtx4000a1-s": (1, 4, 16, 0.5),
    "g2-gpu-rtx4000a4-s": (4, 32, 128, 3.0),
    "g3-gpu-rtxpro6000-blackwell-1": (1, 16, 176, 2.75),
}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    data: list[dict[str, Any]]
    if request.url.path.endswith("/volumes/types"):
        local = {"id": "id-cgk", "hourly": 0.000198, "monthly": 0.132}
        data = [{"id": "volume", "price": {"hourly": 0.000165, "monthly": 0.11}, "region_prices": [local]}]
    elif request.url.path.endswith("/network-transfer/prices"):
        local = {"id": "id-cgk", "hourly": 0.016, "monthly": None}
        data = [{"id": "network_transfer", "price": {"hourly": 0.006, "monthly": None}, "region_prices": [local]}]
    elif request.url.path.endswith("/types"):
        data = [_plan(name) for name in _PLANS]
    elif request.url.path.endswith("/availability"):
        data = [
            {"region": region, "plan": name, "available": level(name + region, at) > 0.4}
            for name in _PLANS
            for region in _REGIONS
            if "-gpu-" in name
        ]
    else:
        data = [{"id": k, "country": v, "capabilities": ["Linodes", "Block Storage"]} for k, v in _REGIONS.items()]
    return httpx.Response(200, json={"data": data, "page": 1, "pages": 1, "results": len(data)})


def _plan(name: str) -> dict[str, Any]:
    gpus, cpu, ram, price = _PLANS[name]
    return {
        "id": name,
        "class": "gpu" if gpus else "standard",
        "gpus": gpus,
        "vcpus": cpu,
        "memory": ram * 1024,
        "disk": ram * 20 * 1024,
        "transfer": 1000 * min(cpu, 16),
        "network_out": 10_000 if gpus else 5000,
        "price": {"hourly": price, "monthly": None if gpus else round(price * 667)},
        "region_prices": [{"id": "id-cgk", "hourly": round(price * 1.2, 3), "monthly": None}],
    }
