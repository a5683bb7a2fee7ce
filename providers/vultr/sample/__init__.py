"""Made-up replies of Vultr's API."""

from datetime import datetime
from typing import Any

import httpx

from gpuhunt_catalog.scrape import level

KEYS = ("VULTR_API_KEY",)
_REGIONS = {"ewr": "US", "fra": "DE", "nrt": "JP"}
_DEDICATED = "vcg-a100-12c-120g-80vram"
_SPOT_ONLY = {"deploy_ondemand": False, "deploy_preemptible": True, "hourly_cost_preemptible": 24.0}
_XEON = {"cpu_model": "Platinum 8480+"}
# Id, type, vCPU, GB of RAM, dollars an hour, other fields.
_CLOUD: list[tuple[str, str, int, int, float, dict[str, Any]]] = [
    ("vc2-4c-8gb", "vc2", 4, 8, 0.055, {"location_cost": {"nrt": {"hourly_cost": 0.06}}}),
    ("vcg-a16-3c-32g-8vram", "vcg", 3, 32, 0.24, {"gpu_type": "NVIDIA_A16", "gpu_vram_gb": 8, "gpu_count": "1/2"}),
    ("vcg-l40s-16c-180g-48vram", "vcg", 16, 180, 1.7, {"gpu_type": "NVIDIA_L40S", "gpu_vram_gb": 48}),
    (_DEDICATED, "vdm", 12, 120, 2.4, {"gpu_brand": "NVIDIA", "locations": []}),
]
_METAL: list[tuple[str, str, int, int, float, dict[str, Any]]] = [
    ("vbm-112c-2048gb-8-h100-gpu", "NVMe", 224, 2048, 24.0, {"gpu_type": "NVIDIA_H100", "gpu_count": 8} | _XEON),
    ("vbm-256c-3072gb-8-b200-gpu", "NVMe", 256, 3072, 66.0, {"gpu_type": "NVIDIA_B200", "gpu_count": 8} | _SPOT_ONLY),
]


def reply(request: httpx.Request, at: datetime) -> httpx.Response:
    items: list[dict[str, Any]]
    match request.url.path.split("/")[2:]:
        case ["regions", region, "availability"]:
            return httpx.Response(200, json={"available_plans": [_DEDICATED] if _free(_DEDICATED, region, at) else []})
        case ["regions"]:
            field = "regions"
            items = [{"id": k, "country": v, "options": ["block_storage_high_perf"]} for k, v in _REGIONS.items()]
        case ["plans"]:
            field, items = "plans", [_plan(row, "vcpu_count", at) for row in _CLOUD]
        case _:
            field, items = "plans_metal", [_plan(row, "cpu_threads", at) for row in _METAL]
    return httpx.Response(200, json={field: items, "meta": {"total": len(items), "links": {"next": "", "prev": ""}}})


def _free(plan: str, region: str, at: datetime) -> bool:
    return plan.startswith("vc2") or level(plan + region, at) > 0.45


def _plan(row: tuple[Any, ...], cpu_field: str, at: datetime) -> dict[str, Any]:
    name, kind, cpu, ram, price, others = row
    return {
        "id": name,
        "type": kind,
        cpu_field: cpu,
        "ram": ram * 1024,
        "disk": cpu * 40,
        "disk_count": 1,
        "bandwidth": 1024 * min(cpu, 15),
        "hourly_cost": price,
        "monthly_cost": round(price * (730 if name.startswith("vcg-") else 672), 2),
        "deploy_ondemand": True,
        "deploy_preemptible": False,
        "locations": [region for region in _REGIONS if _free(name, region, at)],
        **others,
    }
