"""Made-up replies of Daytona's rate card and API."""

from datetime import datetime

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("DAYTONA_API_KEY",)
_RATES = {"H100": (4.0, 2.3), "RTX-4090": (1.0, 0.6)}  # On demand and spot.
_RESOURCES = {
    "onDemand": {"vcpuPerHour": 0.05, "memoryGiBPerHour": 0.016, "diskGiBPerHour": 0.0001},
    "spot": {"vcpuPerHour": 0.03, "memoryGiBPerHour": 0.009, "diskGiBPerHour": 0.00006},
}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path == "/gpu-pricing":
        gpus = [{"type": k, "onDemandPricePerHour": v[0], "spotPricePerHour": v[1]} for k, v in _RATES.items()]
        return httpx.Response(200, json={"gpus": gpus, "resources": _RESOURCES})
    if request.url.path == "/api/api-keys/current":
        return httpx.Response(200, json={"organizationId": "made-up-organization"})
    free = {name: int(level(f"daytona/{name}", at) * 12) for name in _RATES}
    capacity = [{"gpuType": name, "availableOnDemand": n, "availableSpot": n // 2} for name, n in free.items()]
    return httpx.Response(200, json={"capacity": capacity, "observedAt": at.isoformat()})
