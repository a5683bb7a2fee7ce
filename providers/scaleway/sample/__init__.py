"""Made-up replies of Scaleway's Instance API and product catalog."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

from .. import ZONES

EVERY_HOURS = 72
# Name -> GPU, count, GB of each, vCPU, GB of RAM, euros an hour.
_TYPES = {
    "PRO2-XS": ("", 0, 0, 4, 16, 0.12),
    "L4-1-24G": ("L4", 1, 24, 8, 48, 0.8),
    "L40S-2-48G": ("L40S", 2, 48, 16, 192, 2.9),
    "H100-1-80G": ("H100-PCIe", 1, 80, 24, 240, 2.9),
    "H100-SXM-8-80G": ("H100-SXM", 8, 80, 128, 960, 25.0),
}
_SOLD_IN = {"fr-par-1": 2, "fr-par-2": 5, "pl-waw-2": 4}  # How many of the types above. Elsewhere, one.


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path.startswith("/product-catalog/"):
        price = {"retail_price": {"currency_code": "EUR", "units": 0, "nanos": 125_000}}
        products = [{"sku": f"/storage/block/volume-low-latency-5k/{zone}", "price": price} for zone in ZONES]
        return httpx.Response(200, json={"products": products, "total_count": len(products)})
    zone = request.url.path.split("/")[4]
    names = list(_TYPES)[: _SOLD_IN.get(zone, 1)]
    stock = request.url.path.endswith("/availability")
    servers = {name: _stock(name, zone, at) if stock else _server(name) for name in names}
    return httpx.Response(200, json={"servers": servers}, headers={"X-Total-Count": str(len(servers))})


def _stock(name: str, zone: str, at: datetime) -> dict[str, str]:
    supply = level(zone + name, at) if _TYPES[name][1] else 1
    return {"availability": "shortage" if supply < 0.35 else "scarce" if supply < 0.5 else "available"}


def _server(name: str) -> dict[str, Any]:
    model, count, memory, cpu, ram, price = _TYPES[name]
    return {
        "arch": "x86_64",
        "ncpus": cpu,
        "ram": ram << 30,
        "gpu": count,
        "gpu_info": {"gpu_manufacturer": "NVIDIA", "gpu_name": model, "gpu_memory": memory << 30} if count else None,
        "hourly_price": price,
        "capabilities": {"block_storage": True},
        "network": {"sum_internal_bandwidth": 2_500_000_000 * max(count, 1)},
        "end_of_service": False,
    }
