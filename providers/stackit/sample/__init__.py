"""A made-up price list of STACKIT's."""

from datetime import datetime
from typing import Any

import httpx

# Flavor, hardware, vCPUs, RAM, metro, euros.
_SERVERS = [
    ("n2.14d.g1", "GPU", 14, 50, False, "1.8"),
    ("n1.56d.g4", "GPU", 56, 460, True, "16.5"),
    ("n3.104d.g8", "GPU", 104, 1728, False, "62.0"),
    ("g1a.32d", "AMD", 32, 128, False, "1.6"),
    ("g1a.32d", "AMD", 32, 128, True, "3.2"),
]
_DISK = "Block Storage for disk volumes Premium-Capacity-EU01"


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    rows = []
    for flavor, hardware, vcpus, ram, metro, price in _SERVERS:
        product = "GPU Server" if hardware == "GPU" else "Server"
        attributes = {"flavor": flavor, "hardware": hardware, "vCPU": vcpus, "ram": ram, "metro": metro}
        rows.append(_row(product, f"{product}-{flavor}-EU01", price, "per hour", attributes))
    rows.append(_row("Block Storage", _DISK, "0.0001", "per GB/hour", {"metro": False}))
    rows.append(_row("Block Storage", f"{_DISK}-m", "0.00015", "per GB/hour", {"metro": True}))
    return httpx.Response(200, json={"lastUpdatedAt": "2026-01-02T03:00:00Z", "services": rows})


def _row(product: str, name: str, price: str, unit: str, attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        "product": product,
        "name": name,
        "region": "eu01",
        "price": price,
        "currency": "€",
        "unitBilling": unit,
        "deprecated": "No",
        "priceListVisibility": "Yes",
        "attributes": attributes,
    }
