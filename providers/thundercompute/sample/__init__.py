"""Made-up replies of Thunder Compute's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("TNR_API_TOKEN",)


def spec(gpu: str, vram: int, count: int, vcpus: list[int], **more: Any) -> dict[str, Any]:
    return {
        "displayName": gpu,
        "vramGB": vram,
        "gpuCount": count,
        "vcpuOptions": vcpus,
        "ramPerVCPUGiB": 8,
        "storageGB": {"min": 100, "max": 500 * count},
        **more,
    }


_SPECS = {
    "a6000_x1": spec("RTX A6000", 48, 1, [4, 8]),
    "a100xl_x4": spec("NVIDIA A100 (80GB)", 80, 4, [32, 48, 64], ramCapGiB=450),
    "h100_x1": spec("NVIDIA H100", 80, 1, [6, 12]),
    "h100_x8": spec("NVIDIA H100", 80, 8, [112]),
}
_PRICES = {"a6000_x1": 0.4, "a100xl_x4": 5.6, "h100_x1": 2.9, "h100_x8": 24.8}
_OTHER_PRICES = {"h100": 2.9, "h100_native": 3.1, "sandbox_h100": 2.7, "additional_vcpus": 0.05, "disk_gb": 0.0002}


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    status = {name: "available" if level(name, at) > 0.3 else "unavailable" for name in _SPECS}
    bodies = {
        "/v2/pricing": {"pricing": _PRICES | _OTHER_PRICES},
        "/v2/specs": {"specs": _SPECS},
        "/v2/status": {"specs": status},
    }
    return httpx.Response(200, json=bodies[request.url.path])
