"""Made-up replies of UpCloud's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("UPCLOUD_TOKEN",)
_ZONES = {"fi-hel2": "yes", "uk-lon1": "yes", "uk-tst1": "no"}
# Name, cents, vCPUs, GB of RAM, GPU, count.
_PLANS = [
    ("GPU-8xCPU-64GB-1xL40S", 115, 8, 64, "NVIDIA L40S", 1),
    ("GPU-SPOT-8xCPU-64GB-1xL40S", 80, 8, 64, "NVIDIA L40S", 1),
    ("GPU-48xCPU-480GB-2xB200", 1000, 48, 480, "NVIDIA B200", 2),
    ("2xCPU-4GB", 3.1, 2, 4, None, 0),
]
_FEES = {"storage_maxiops": 0.03, "public_ipv4_bandwidth_out": 1, "public_ipv4_bandwidth_in": 0}


def _plans() -> list[dict[str, Any]]:
    plans = []
    for name, _, vcpus, ram, gpu, count in _PLANS:
        plan = {"name": name, "core_number": vcpus, "memory_amount": ram * 1024, "current_offering": "yes"}
        plans.append(
            plan | ({"storage_size": 0, "gpu_amount": count, "gpu_model": gpu} if gpu else {"storage_size": 80})
        )
    return plans


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    cents = _FEES | {f"server_plan_{name}": price for name, price, *_ in _PLANS}
    items = {item: {"amount": 1, "price": price} for item, price in cents.items()}
    on_demand = [name for name, *_ in _PLANS if name.startswith("GPU-") and "SPOT" not in name]
    free = {name: {"amount": int(level(name, at) * 4)} for name in on_demand}
    bodies = {
        "/1.3/zone": {"zones": {"zone": [{"id": zone, "public": public} for zone, public in _ZONES.items()]}},
        "/1.3/price": {"prices": {"currency": "EUR", "zone": [{"name": zone, **items} for zone in _ZONES]}},
        "/1.3/plan": {"plans": {"plan": _plans()}},
        "/1.3/device/availability": {"fi-hel2": {"gpu_plans": free}},
    }
    return httpx.Response(200, json=bodies[request.url.path])
