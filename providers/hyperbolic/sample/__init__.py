"""Made-up replies of Hyperbolic's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level


def option(gpu: str, form: str, count: int, region: str, cents: float, **more: Any) -> dict[str, Any]:
    cpus = "cpuCount" if more.get("machineType") == "bare-metal" else "vcpuCount"
    return {
        "enabled": True,
        "costPerHourCents": cents,
        "region": region,
        "gpuCount": count,
        "gpuType": gpu,
        "gpuFormFactor": form,
        "connectionType": "ethernet",
        "machineType": "virtual-machine",
        "nodes": [{"gpuCount": count, cpus: 16 * count, "ramGb": 200 * count, "storageGb": 900 * count}],
        **more,
    }


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    options = [
        option("h100", "sxm5", 1, "us-east-1", 305, ethernetVariant="normal"),
        option("h100", "pcie", 1, "ca-east-1", 260, totalAvailable=1 + int(5 * level("ca-east-1", at))),
        option("h100", "pcie", 4, "ca-east-1", 1040, totalAvailable=3),
        option("h100", "sxm5", 8, "uk-southeast-3", 2440, machineType="bare-metal", connectionType="infiniband"),
        option("h200", "sxm5", 8, "eu-north-4", 3080, ethernetVariant="rocev2"),
        option("h200", "sxm5", 1, "jp-east-1", 410, enabled=False),
        option("h200", "sxm5", 1, "us-east-2", 410, spotOnly=True),
    ]
    return httpx.Response(200, json=options)
