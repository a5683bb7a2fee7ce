"""Made-up replies of Koyeb's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

# Id, GPU, count, all its GB, vCPUs, RAM, disk, dollars, regions.
_TYPES = [
    ("gpu-nvidia-rtx-a6000", "gpu-nvidia-rtx-a6000", 1, 48, 6, "64GB", "160GB", "0.80", ["na"]),
    ("gpu-nvidia-rtx-4000-sff-ada", "gpu-nvidia-rtx-4000-sff-ada", 1, 20, 6, "44GB", "240GB", "0.55", ["fra", "eu"]),
    ("8-gpu-nvidia-h100", "gpu-nvidia-h100", 8, 640, 120, "1440GB", "2560GB", "21.0", []),
    ("micro", None, 0, 0, 0.5, "512MB", "5GB", "0.008", ["fra", "sin"]),
    ("2-gpu-nvidia-a100-sxm", "gpu-nvidia-a100-sxm", 2, 160, 30, "360GB", "640GB", "4.4", ["na"]),
]


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path.endswith("/usage"):
        usage = {name: _usage(name, regions, at) for name, *_, regions in _TYPES}
        return httpx.Response(200, json={"usage": {"instances": usage}})
    instances = [
        {
            "id": name,
            "type": "gpu" if gpu else "standard",
            "status": "AVAILABLE" if regions else "RESTRICTED",
            "price_hourly": price,
            "regions": regions,
            **({"gpu": {"count": count, "brand": "nvidia", "memory": f"{vram}GB", "name": gpu}} if gpu else {}),
            "vcpu_shares": vcpus,
            "memory": ram,
            "disk": disk,
            "volumes_enabled": "sff" not in name,
        }
        for name, gpu, count, vram, vcpus, ram, disk, price, regions in _TYPES
    ]
    return httpx.Response(200, json={"instances": instances, "limit": 100, "offset": 0, "count": len(instances)})


def _usage(name: str, regions: list[str], at: datetime) -> dict[str, Any]:
    word = "HIGH" if "a6000" in name or level(name, at) > 0.6 else "LOW"
    return {"availability": word, "regions": {region: {"availability": word} for region in regions}}
