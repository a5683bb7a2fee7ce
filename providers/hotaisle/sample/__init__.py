"""Made-up replies of Hot Aisle's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("HOTAISLE_API_TOKEN",)


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path == "/api/teams/":
        return httpx.Response(200, json=[{"handle": "made-up-team"}])
    if "/bare_metal/" in request.url.path:
        free = level("hotaisle/bm", at) > 0.5
        return httpx.Response(200, json=[_shape(8, 104, 325, 480)]) if free else httpx.Response(200, text="null")
    larger = [_shape(count, 13 * count, 275, 60) for count in (2, 4) if level("hotaisle/vm", at) > 0.12 * count]
    return httpx.Response(200, json=[_shape(1, 8, 275, 1), _shape(1, 13, 275, 1), *larger])


def _shape(gpus: int, cores: int, cents_per_gpu: int, minutes: int) -> dict[str, Any]:
    return {
        "Quantity": 2,
        "OnDemandPrice": cents_per_gpu * gpus,
        "MinimumReservationMinutes": minutes,
        "Specs": {
            "cpu_cores": cores,
            "ram_capacity": 224 * gpus << 30,
            "disk_capacity": 12 << 40,
            "gpus": [{"count": gpus, "manufacturer": "AMD", "model": "MI300X"}],
        },
    }
