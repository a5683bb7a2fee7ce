"""Made-up replies of Lambda's API."""

from datetime import datetime

import httpx

from gpuhunt_catalog.scrape import level

EVERY_HOURS = 12
KEYS = ("LAMBDA_API_KEY",)
_REGIONS = {"us-east-1": "Virginia, USA", "us-west-3": "Utah, USA", "europe-central-1": "Germany"}
# Name, GPU, count, cents, vCPUs, RAM, disk, regions.
_TYPES = [
    ("gpu_8x_b200_sxm6", "B200 (180 GB SXM6)", 8, 5200, 208, 2900, 22528, []),
    ("gpu_8x_h100_sxm5", "H100 (80 GB SXM5)", 8, 3120, 208, 1800, 22528, ["us-west-3", "europe-central-1"]),
    ("gpu_1x_h100_pcie", "H100 (80 GB PCIe)", 1, 319, 26, 200, 1024, ["us-west-3"]),
    ("gpu_1x_gh200", "GH200 (96 GB)", 1, 219, 64, 432, 4096, ["us-east-1"]),
    ("gpu_1x_a100_sxm4", "A100 (40 GB SXM4)", 1, 189, 30, 200, 512, list(_REGIONS)),
    ("gpu_1x_a10", "A10 (24 GB PCIe)", 1, 119, 30, 200, 1400, ["us-east-1", "europe-central-1"]),
    ("cpu_4x_general", "N/A", 0, 20, 4, 16, 100, ["us-east-1"]),
]


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    data = {
        name: {
            "instance_type": {
                "name": name,
                "description": f"{count}x {gpu}" if count else "General CPU",
                "gpu_description": gpu,
                "price_cents_per_hour": cents,
                "specs": {"gpus": count, "vcpus": vcpus, "memory_gib": ram, "storage_gib": disk},
                "architecture": "arm64" if "gh200" in name else "x86_64",
            },
            "regions_with_capacity_available": [
                {"name": region, "description": _REGIONS[region]}
                for region in regions
                if level(name + region, at) > 0.3 + 0.04 * count
            ],
        }
        for name, gpu, count, cents, vcpus, ram, disk, regions in _TYPES
    }
    return httpx.Response(200, json={"data": data})
