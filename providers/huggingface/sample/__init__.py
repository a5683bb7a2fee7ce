"""Made-up replies of Hugging Face's two APIs."""

from datetime import datetime
from typing import Any

import httpx

# Name, GPU, count, all its GB, vCPUs, RAM, disk, micro-dollars a minute.
_FLAVORS = [
    ("cpu-upgrade", None, 0, 0, 8, 32, 50, 667),
    ("a10g-small", "A10G", 1, 24, 4, 15, 110, 18_333),
    ("a100x4", "A100", 4, 320, 48, 568, 4000, 175_000),
]
# By cloud and region: type, accelerator, count, its name, all its GB, vCPUs, RAM, dollars, status.
_COMPUTES: dict[tuple[str, str], list[tuple[Any, ...]]] = {
    ("aws", "us-east-1"): [
        ("nvidia-a100", "gpu", 2, "Nvidia A100", 160, 22, 290, 5.2, "available"),
        ("nvidia-h200", "gpu", 1, "Nvidia H200", 141, 23, 256, 4.8, "deprecated"),
        ("inf2", "neuron", 1, "AWS Inferentia 2", 32, 31, 124, 1.9, "available"),
        ("intel-spr", "cpu", 4, "Intel Sapphire Rapids", None, None, 8, 0.14, "available"),
    ],
    ("gcp", "us-east4"): [
        ("nvidia-t4", "gpu", 1, "Nvidia T4", 16, 3, 15, 0.55, "not_available"),
        ("nvidia-l4", "gpu", 1, "Nvidia L4", 24, 7, 30, 0.75, "available"),
    ],
}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    return httpx.Response(200, json=_jobs() if request.url.path.endswith("/jobs/hardware") else _endpoints())


def _jobs() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "cpu": f"{vcpus} vCPU",
            "ram": f"{ram} GB",
            "ephemeralStorage": f"{disk} GB",
            "accelerator": gpu
            and {"type": "gpu", "model": gpu, "quantity": str(count), "vram": f"{vram} GB", "manufacturer": "Nvidia"},
            "unitCostMicroUSD": cost,
            "unitCostUSD": cost / 1e6,
            "unitLabel": "minute",
        }
        for name, gpu, count, vram, vcpus, ram, disk, cost in _FLAVORS
    ]


def _endpoints() -> dict[str, Any]:
    vendors = []
    for (cloud, region), rows in _COMPUTES.items():
        computes = [
            {
                "id": f"{cloud}-{region}-{kind}-x{count}",
                "instanceType": kind,
                "instanceSize": f"x{count}",
                "accelerator": accelerator,
                "numAccelerators": count,
                "architecture": architecture,
                "gpuMemoryGb": vram,
                **({"numCpus": vcpus} if vcpus else {}),
                "memoryGb": ram,
                "pricePerHour": price,
                "status": status,
            }
            for kind, accelerator, count, architecture, vram, vcpus, ram, price, status in rows
        ]
        regions = [{"name": region, "status": "available", "computes": computes}]
        vendors.append({"name": cloud, "status": "available", "regions": regions})
    return {"vendors": vendors}
