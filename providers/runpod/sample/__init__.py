"""Made-up replies of RunPod's REST API."""

import json
from datetime import datetime
from importlib.resources import files
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("RUNPOD_API_KEY",)
EVERY_HOURS = 1
_FLEET = json.loads((files(__package__) / "fleet.json").read_bytes())


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    query = request.url.params
    if request.url.path == "/v2/catalog/datacenters":
        sites = [
            {"id": site, "name": site, "networkVolumeTypes": ["STANDARD"] if volumes else []}
            for site, volumes in _FLEET["data_centers"].items()
        ]
        return httpx.Response(200, json={"dataCenters": sites})
    if request.url.path == "/v2/catalog/gpus":
        gpus = [_gpu(row, query["cloud"], int(query["count"]), at) for row in _FLEET["gpus"]]
        return httpx.Response(200, json={"gpus": gpus})
    flavor = {
        "id": "cpu5c",
        "vcpu": {"min": 2, "max": 2},
        "ramGbPerVcpu": 2,
        "price": {"securePerVcpu": 0.035},
    }
    stock = {"availability": "HIGH", "dataCenters": [{"id": "EU-RO-1", "availability": "HIGH"}]}
    return httpx.Response(200, json={"cpus": [flavor | stock]})


def _gpu(row: list[Any], cloud: str, count: int, at: datetime) -> dict[str, Any]:
    gpu_id, name, memory, secure, community, most, sites = row
    places = sites if cloud == "SECURE" else ["community"]
    free = [place for place in places if count <= most and level(gpu_id + place, at) > 0.2 + 0.055 * count]
    raised = 0.2 if "H100" in gpu_id and at.toordinal() % 4 < 2 else 0
    gpu = {
        "id": gpu_id,
        "name": name,
        "memory": memory,
        "secure": True,
        "community": bool(community),
        "price": {"secure": secure + raised, "community": community or 0.5},
        "maxCount": {"secure": most, "community": 1},
        "availability": "LOW" if free else "NONE",
    }
    if free:
        gpu |= {"minVcpuCount": 16 * count, "minRam": 120 * count}
    if gpu_id.startswith("NVIDIA"):
        gpu["cudaVersions"] = [{"version": "13.0" if memory >= 80 else "12.8", "available": bool(free)}]
    if free and cloud == "SECURE":
        gpu["dataCenters"] = [{"id": site, "availability": "LOW"} for site in free]
    return gpu
