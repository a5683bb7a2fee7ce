"""Made-up replies of OVHcloud's API."""

from datetime import datetime
from typing import Any

import httpx

# Name, price of an hour, GPU (model, count, GB), vCPUs, RAM, tags.
_FLAVORS: dict[str, list[tuple[str, float, tuple[str, int, int] | None, int, int, list[str]]]] = {
    "FR": [
        ("h100-760", 5.4, ("H100", 2, 80), 60, 760, ["active"]),
        ("l4-90", 0.8, ("L4", 1, 24), 22, 90, ["active", "coming_soon"]),
        ("win-l4-90", 1.5, ("L4", 1, 24), 22, 90, ["active"]),
        ("g3-30", 1.1, ("GeForce GTX 1080 Ti", 1, 11), 8, 30, ["legacy"]),
        ("b3-8", 0.05, None, 2, 8, ["active"]),
    ],
    "US": [
        ("l4-90", 1.05, ("L4", 1, 24), 22, 90, ["active"]),
        ("t2-45", 0.9, ("Tesla V100S", 1, 32), 15, 45, ["active"]),
    ],
}


def _addon(code: str, product: str, price: float, blobs: Any = None) -> dict[str, Any]:
    return {"planCode": code, "product": product, "pricings": [{"price": round(price * 10**8)}], "blobs": blobs}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    subsidiary = request.url.params["ovhSubsidiary"]
    addons = [_addon("volume.classic.consumption", "made-up-volume", 0.00006)]
    for name, price, gpu, vcpus, ram, tags in _FLAVORS[subsidiary]:
        technical: dict[str, Any] = {
            "os": {"family": "windows" if name.startswith("win-") else "linux"},
            "cpu": {"cores": vcpus},
            "memory": {"size": ram},
            "storage": {"disks": [{"capacity": 200, "number": 2} if gpu else {"capacity": 50}]},
        }
        if gpu:
            technical["gpu"] = {"model": gpu[0], "number": gpu[1], "memory": {"size": gpu[2]}}
        blobs = {"tags": tags, "technical": technical, "commercial": {"brick": "gpu" if gpu else "general"}}
        disk = f"instance.local-storage-{'free' if gpu else 'gen3'}-gb.hour.consumption"
        hourly = _addon(f"{name}.consumption", "publiccloud-instance", price, blobs)
        hourly["consumptionConfiguration"] = {"prorataUnit": "second", "pingEndPolicy": "prorata"}
        hourly["addonFamilies"] = [{"name": "local-storage", "addons": [disk]}]
        addons += [hourly, _addon(f"{name}.monthly.postpaid", "publiccloud-instance", price * 680, blobs)]
    locale = {"currencyCode": "USD" if subsidiary == "US" else "EUR", "subsidiary": subsidiary}
    return httpx.Response(200, json={"locale": locale, "addons": addons})
