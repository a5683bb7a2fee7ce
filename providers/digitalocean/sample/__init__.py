"""Made-up replies of DigitalOcean's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("DIGITALOCEAN_TOKEN",)
_REGIONS = {"nyc2": "New York 2", "tor1": "Toronto 1", "ams3": "Amsterdam 3"}
# Slug -> GPU, count, GB of all, vCPU, GB of RAM, dollars an hour.
_SIZES = {
    "s-2vcpu-4gb": ("", 0, 0, 2, 4, 0.036),
    "gpu-l40sx1-48gb": ("nvidia_l40s", 1, 48, 8, 64, 1.6),
    "gpu-h100x1-80gb": ("nvidia_h100", 1, 80, 20, 240, 4.4),
    "gpu-h100x8-640gb": ("nvidia_h100", 8, 640, 160, 1920, 30.0),
    "gpu-mi350x1-288gb-spot": ("amd_mi350x", 1, 288, 24, 256, 2.5),
}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    sizes = [_size(slug, at) for slug in _SIZES]
    if request.url.path == "/v2/sizes":
        return httpx.Response(200, json={"sizes": sizes, "links": {}, "meta": {"total": len(sizes)}})
    regions = [
        {
            "slug": slug,
            "name": name,
            "available": True,
            "features": ["backups", "storage"],
            "sizes": [size["slug"] for size in sizes if slug in size["regions"]],
        }
        for slug, name in _REGIONS.items()
    ]
    return httpx.Response(200, json={"regions": regions, "links": {}, "meta": {"total": len(regions)}})


def _size(slug: str, at: datetime) -> dict[str, Any]:
    model, count, vram, cpu, ram, price = _SIZES[slug]
    size = {
        "slug": slug,
        "description": "Made up",
        "vcpus": cpu,
        "memory": ram * 1024,
        "disk": 720 if count else 80,
        "disk_info": [{"type": "local", "size": {"amount": 720 if count else 80, "unit": "gib"}}],
        "transfer": 10.0,
        "price_hourly": price,
        "price_monthly": round(price * (744 if count else 672), 2),
        "available": True,
        "regions": [region for region in _REGIONS if not count or level(slug + region, at) > 0.45],
    }
    if count:
        size["gpu_info"] = {"count": count, "model": model, "vram": {"amount": vram, "unit": "gib"}}
    return size
