"""Made-up replies of Hyperstack's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("HYPERSTACK_API_KEY",)
_REGIONS = {"CANADA-1": ("CA", True), "CANADA-2": ("CA", False), "NORWAY-1": ("NO", True)}
# GPU, flavor family, region, USD for one GPU, counts.
_FLEET = (
    ("A100-80G-PCIe", "n3-A100", "CANADA-1", 1.4, (1, 2, 8)),
    ("A100-80G-PCIe-spot", "n3-A100", "CANADA-1", 1.1, (1,)),
    ("H100-80G-PCIe", "n3-H100", "NORWAY-1", 2.3, (1, 4, 8)),
    ("H200-141G-SXM5", "n3-H200-SXM5", "CANADA-2", 3.7, (8,)),
    ("RTX-A4000", "n3-RTX-A4000", "NORWAY-1", 0.17, (1, 2)),
)


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path == "/v1/pricebook":
        prices = [{"name": gpu, "value": f"{usd:.9f}", "original_value": f"{usd:.9f}"} for gpu, _, _, usd, _ in _FLEET]
        prices.append({"name": "Cloud-SSD", "value": "0.000100000", "original_value": "0.000100000"})
        return httpx.Response(200, json=prices)
    if request.url.path == "/v1/core/regions":
        regions = [
            {"name": name, "country": country, "features": {"volumes": volumes}}
            for name, (country, volumes) in _REGIONS.items()
        ]
        return httpx.Response(200, json={"status": True, "regions": regions})
    if request.url.path == "/v1/core/stocks":
        stocks = [
            {
                "region": name,
                "models": [_stock(gpu, counts, at) for gpu, _, region, _, counts in _FLEET if region == name],
            }
            for name in _REGIONS
        ]
        return httpx.Response(200, json={"stocks": stocks})
    groups = [
        {"gpu": gpu, "region_name": region, "flavors": [_flavor(gpu, family, region, n, at) for n in counts]}
        for gpu, family, region, _, counts in _FLEET
    ]
    return httpx.Response(200, json={"status": True, "data": groups})


def _is_free(gpu: str, count: int, at: datetime) -> bool:
    return level(f"hyperstack/{gpu}", at) > 0.15 + 0.06 * count


def _stock(gpu: str, counts: tuple[int, ...], at: datetime) -> dict[str, Any]:
    return {"model": gpu, "configurations": {f"{n}x": 16 // n if _is_free(gpu, n, at) else 0 for n in counts}}


def _flavor(gpu: str, family: str, region: str, count: int, at: datetime) -> dict[str, Any]:
    spot = gpu.endswith("-spot")
    return {
        "name": f"{family}x{count}{'-spot' if spot else ''}",
        "region_name": region,
        "gpu": gpu,
        "gpu_count": count,
        "cpu": 24 * count,
        "ram": 120.0 * count,
        "disk": 100,
        "ephemeral": 700 * count,
        "stock_available": _is_free(gpu, count, at),
        "features": {"local_storage_only": spot},
    }
