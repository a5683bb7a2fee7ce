"""Made-up replies of Clore.ai's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("CLORE_API_KEY",)
_COIN = "USD-Blockchain"
# GPU, count, its GB, country, dollars a day.
_SERVERS = [
    ("RTX 4090", 1, 24, "PL", 9.5),
    ("RTX 4090", 1, 23, "PL", 10.5),
    ("RTX 4090", 4, 24, "UA", 40),
    ("RTX 3080", 3, 10, "KZ", None),
    ("RTX 5090", 1, 32, "CA", 14),
    ("A100SXM440GB", 2, 40, "US", 36),
]


def _server(number: int, at: datetime) -> dict[str, Any]:
    gpu, count, vram, country, dollars = _SERVERS[number]
    rented = level(f"clore-{number}", at) < 0.35
    shares = {"total_gpus": count, "available_gpus": 0 if rented else count}
    return {
        "id": 100 + number,
        "owner": 900 + number,
        "rented": rented,
        "partial_gpu_rental": shares if count > 1 else False,
        "price": {"on_demand": {_COIN: dollars} if dollars else {"bitcoin": 0.0001}},
        "gpu_array": [gpu] * count,
        "specs": {
            "gpu": f"{count}x NVIDIA {gpu}",
            "gpuram": vram,
            "cpu": "AMD Ryzen 9",
            "cpus": "12/24",
            "ram": 32 * count,
            "disk": "Made-up SSD 1TB 480.25GB",
            "net": {"cc": country},
        },
        "reliability": 0.99,
        "cuda_version": "13.0",
    }


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    if request.url.path.endswith("/renter_fees"):
        fee = {"base": {_COIN: 5}, "extra": {_COIN: 0}}
        return httpx.Response(200, json={"renter_fees": {"on_demand": fee}, "code": 0})
    servers = [_server(number, at) for number in range(len(_SERVERS))]
    return httpx.Response(200, json={"servers": servers, "my_servers": [], "code": 0})
