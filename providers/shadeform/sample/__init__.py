"""Made-up replies of Shadeform's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("SHADEFORM_API_KEY",)
_REGIONS = {
    "culpeper-usa-1": "US, Culpeper, VA",
    "desmoines-usa-1": "US, Des Moines, IA",
    "montreal-canada-2": "CA, Montreal",
    "oslo-norway-1": "NO, Oslo",
}
# Cloud, Shadeform's name, the cloud's name, GPU, count, GB of each, cents, regions.
_TYPES = [
    ("crusoe", "A100_80G", "a100-80gb.1x", "A100_80G", 1, 80, 205, ["culpeper-usa-1"]),
    ("crusoe", "A100_sxm4_80Gx8", "a100-80gb-sxm-ib.8x", "A100_80G", 8, 80, 1880, ["culpeper-usa-1"]),
    ("crusoe", "L40S", "l40s-48gb.1x", "L40S", 1, 48, 155, ["culpeper-usa-1"]),
    ("hyperstack", "H100x8", "n3-H100x8", "H100", 8, 80, 2080, ["montreal-canada-2", "oslo-norway-1"]),
    ("hyperstack", "A4000", "n3-RTX-A4000x1", "A4000", 1, 16, 18, ["oslo-norway-1"]),
    ("massedcompute", "A6000x2", "gpu_2x_a6000", "A6000", 2, 48, 118, ["desmoines-usa-1"]),
    ("massedcompute", "CPU_small", "cpu_small", "CPU", 0, 0, 35, ["desmoines-usa-1"]),
]


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path == "/v1/volumes/types":
        terms = {"fixed_size": True, "supports_multi_mount": False, "price_per_gb_per_hour": "0.0001"}
        volumes = [{"cloud": "hyperstack", "region": name} | terms for name in ("montreal-canada-2", "oslo-norway-1")]
        return httpx.Response(200, json={"volume_types": volumes})
    return httpx.Response(200, json={"instance_types": [_type(row, at) for row in _TYPES]})


def _type(row: tuple[str, str, str, str, int, int, int, list[str]], at: datetime) -> dict[str, Any]:
    cloud, name, own_name, gpu, count, vram, cents, regions = row
    rentals = [{"rental_type": "on_demand"}]
    if gpu == "H100":
        rentals.append({"rental_type": "spot", "hourly_price": f"{cents * 0.008:.2f}"})
    return {
        "cloud": cloud,
        "shade_instance_type": name,
        "cloud_instance_type": own_name,
        "hourly_price": cents,
        "deployment_type": "vm",
        "configuration": {
            "num_gpus": count,
            "gpu_type": gpu,
            "gpu_manufacturer": "nvidia" if count else "n/a",
            "vram_per_gpu_in_gb": vram,
            "interconnect": "pcie",
            "vcpus": 12 * max(count, 1),
            "memory_in_gb": 96 * max(count, 1),
            "storage_in_gb": 250 * max(count, 1),
            "os_options": [],
        },
        "availability": [
            {
                "region": region,
                "display_name": _REGIONS[region],
                "available": level(own_name + region + rental["rental_type"], at) > 0.25 + 0.04 * count,
                **rental,
            }
            for region in regions
            for rental in rentals
        ],
    }
